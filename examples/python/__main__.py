import pulumi
import pulumi_gitops_flux_bootstrap as flux_bootstrap

config = pulumi.Config()
stack = pulumi.get_stack()

flux = flux_bootstrap.FluxBootstrap(
    "flux",
    version="v2.8.8",
    context=config.require("context"),
    gitea=flux_bootstrap.GiteaArgs(
        base_url=config.require("baseUrl"),
        repository=config.require("repository"),
        token=config.require_secret("token"),
    ),
    path=f"clusters/{stack}",
    variables=flux_bootstrap.VariablesArgs(
        values={"cluster_name": stack},
        secrets={"db_password": config.require_secret("dbPassword")},
    ),
    size=flux_bootstrap.Size.SMALL,
    key_generation=config.get_int("keyGeneration"),
)

pulumi.export("revision", flux.revision)
