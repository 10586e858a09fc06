package main

import (
	"github.com/pulumi-gitops/pulumi-flux-bootstrap/sdk/go/fluxbootstrap"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		conf := config.New(ctx, "")
		size := fluxbootstrap.SizeSmall
		args := &fluxbootstrap.FluxBootstrapArgs{
			Version: pulumi.StringRef("v2.8.8"),
			Context: pulumi.String(conf.Require("context")),
			Gitea: &fluxbootstrap.GiteaArgs{
				BaseUrl:    pulumi.String(conf.Require("baseUrl")),
				Repository: pulumi.String(conf.Require("repository")),
				Token:      conf.RequireSecret("token"),
			},
			Path: pulumi.String("clusters/" + ctx.Stack()),
			Variables: &fluxbootstrap.VariablesArgs{
				Values:  map[string]pulumi.Input{"cluster_name": pulumi.String(ctx.Stack())},
				Secrets: map[string]pulumi.Input{"db_password": conf.RequireSecret("dbPassword")},
			},
			Size: &size,
		}
		if generation, err := conf.TryFloat64("keyGeneration"); err == nil {
			args.KeyGeneration = &generation
		}

		flux, err := fluxbootstrap.NewFluxBootstrap(ctx, "flux", args)
		if err != nil {
			return err
		}
		ctx.Export("revision", flux.Revision)
		return nil
	})
}
