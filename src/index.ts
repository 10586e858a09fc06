// Pulumi names the types of other languages after the interfaces, and adds "Args" itself.
export {
  type Destroy as DestroyArgs,
  type FluxBootstrapArgs,
  type BeforeFlux as BeforeFluxArgs,
  type Keep as KeepArgs,
  KeepKind,
  type WaitFor as WaitForArgs,
  WaitForKind,
} from "./args/types/flux-bootstrap";
export type {
  Decryption as DecryptionArgs,
  Multitenancy as MultitenancyArgs,
  Patch as PatchArgs,
  PatchTarget as PatchTargetArgs,
  Proxy as ProxyArgs,
  RegistryCredentials as RegistryCredentialsArgs,
  Resources as ResourcesArgs,
  Toleration as TolerationArgs,
} from "./args/types/customization";
export type {
  Git as GitArgs,
  GitHubApp as GitHubAppArgs,
  Http as HttpArgs,
  Ref as RefArgs,
  Signing as SigningArgs,
  Ssh as SshArgs,
  Sync as SyncArgs,
  Verify as VerifyArgs,
} from "./sources/git/types";
export type { Oci as OciArgs, OciVerify as OciVerifyArgs, OidcIdentity as OidcIdentityArgs } from "./sources/oci/types";
export { Platform, type Sharding as ShardingArgs, Size, type Storage as StorageArgs } from "./profiles/types";
export type { Variables as VariablesArgs } from "./variables/types";
export type { Gitea as GiteaArgs, GitHub as GitHubArgs, GitLab as GitLabArgs } from "./forges/types";
export type { CommitStatus as CommitStatusArgs, Webhook as WebhookArgs } from "./notifications/types";
export { FluxBootstrap } from "./component/flux-bootstrap";
export { renderFiles } from "./component/render-files";
export { Consent } from "./args/consent";
