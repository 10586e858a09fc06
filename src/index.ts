export {
  type DestroyArgs,
  type FluxBootstrapArgs,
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
  GitHubArgs,
  HttpArgs,
  RefArgs,
  SigningArgs,
  SshArgs,
  SyncArgs,
  VerifyArgs,
} from "./args/types/git";
export type { OciArgs, OciVerifyArgs, OidcIdentityArgs } from "./args/types/oci";
export { Platform, type ShardingArgs, Size, type StorageArgs } from "./args/types/profiles";
export type { VariablesArgs } from "./args/types/variables";
export { FluxBootstrap } from "./component/flux-bootstrap";
export { renderFiles } from "./component/render-files";
export { Consent } from "./args/consent";
