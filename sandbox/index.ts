export { startCluster, type Cluster, type ClusterOptions, type Identity } from "./cluster";
export { ApiError } from "./cluster/client";
export type { KubeObject } from "./cluster/objects";
export { startGitServer, type GitServer } from "./git";
export type { KeyOptions, KeyPair } from "./git/keys";
export type { Commit, DeployKey, Files, Repository } from "./git/repository";
export { Child, run, type Result } from "./host/child";
export type { Undo } from "./host/fault";
export { waitFor } from "./host/wait";
export { install, program, PROGRAM_GROUPS, type ProgramName } from "./programs";
export {
  DEFAULT_CLI,
  type RunningCommand,
  type RunOptions,
  SKIP_CHECKPOINTS,
  type Stack,
  type StackOptions,
} from "./pulumi/stack";
export { startSandbox, type ProgramOptions, type ProgramStack, type Sandbox } from "./sandbox";
export { startGitHubApp, type GitHubApp } from "./servers/github-app";
export { startOciRegistry, type OciRegistry } from "./servers/oci-registry";
export { startProxy, type HttpProxy, type ProxyRequest } from "./servers/proxy";
