export {
  type DestroyArgs,
  type FluxBootstrapArgs,
  type BeforeFluxArgs,
  type KeepArgs,
  KeepKind,
  type WaitForArgs,
  WaitForKind,
} from "./args/types/flux-bootstrap";
export type {
  DecryptionArgs,
  MultitenancyArgs,
  PatchArgs,
  PatchTargetArgs,
  ProxyArgs,
  RegistryCredentialsArgs,
  ResourcesArgs,
  TolerationArgs,
} from "./args/types/customization";
export type {
  GitArgs,
  GitHubAppArgs,
  HttpArgs,
  RefArgs,
  SigningArgs,
  SshArgs,
  SyncArgs,
  VerifyArgs,
} from "./sources/git/types";
export type { OciArgs, OciVerifyArgs, OidcIdentityArgs } from "./sources/oci/types";
export { Platform, type ShardingArgs, Size, type StorageArgs } from "./profiles/types";
export type { VariablesArgs } from "./variables/types";
export type { GiteaArgs, GitHubArgs, GitLabArgs } from "./forges/types";
export type { CommitStatusArgs, WebhookArgs } from "./notifications/types";
export { FluxBootstrap } from "./component/flux-bootstrap";
export { renderFiles } from "./component/render-files";
export { Consent } from "./args/consent";
