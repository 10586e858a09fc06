import type { InstallRef } from "../flux/model/install-ref";
import type { ForgeAccess, ForgeKind } from "../forges/api/rest-api";
import type { ClusterAccess } from "../kube/kubeconfig";
import type { ObjectRef } from "../kube/object";
import type { Arguments } from "./schema";
import type { SecretNames, Settings } from "./settings";
import type { SourceConfig } from "./source";

type SourceArgument = "git" | ForgeKind | "oci" | "branch" | "sync" | "secretName";
type KeyArgument = "sshKeyAlgorithm" | "sshEcdsaCurve" | "sshRsaBits" | "keyGeneration";
/** Arguments that `Config` holds in another form. Other modules must read that form. */
type Regrouped =
  | SourceArgument
  | KeyArgument
  | "kubeconfig"
  | "context"
  | "componentsExtra"
  | "waitFor"
  | "beforeFlux"
  | "destroy"
  | "webhook";

/** The valid arguments, with every default filled in. */
export interface Config extends Omit<Settings, Regrouped> {
  readonly cluster: ClusterAccess;
  readonly install: InstallRef;
  readonly source: SourceConfig;
  /** The members of `sync` that apply to any kind of source. */
  readonly sync: Pick<NonNullable<Arguments["sync"]>, "rootInterval" | "retryInterval" | "ignore" | "proxy">;
  readonly forge?: { readonly access: ForgeAccess; readonly providerAddress: string };
  readonly webhook?: { readonly url: string; readonly generation: number };
  readonly secretNames: SecretNames;
  readonly waitFor: readonly ObjectRef[];
  readonly beforeFlux: readonly ObjectRef[];
  readonly destroy: {
    readonly keepNamespace: boolean;
    readonly deleteGitFiles: boolean;
    readonly forgetUnreachable: boolean;
    readonly drain?: { readonly timeoutSeconds: number; readonly keep: readonly ObjectRef[] };
  };
  readonly timeoutSeconds: number;
  /** The values, other than credentials, that the caller marked secret. They serve only to hide them. */
  readonly secretValues: Set<string>;
}
