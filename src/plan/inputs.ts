import type { Config } from "../args/config";
import type { BuiltEntries } from "../before-flux/entry";
import type { FluxObject } from "../flux/model/kinds";
import { stateConfigMapRef, type Stored, storedIn } from "../flux/model/stored";
import type { ClusterState } from "../flux/operations/read-cluster";
import type { RenderedInstall } from "../flux/render/install";
import { type Crd, KINDS } from "../kube/live";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import type { ContextRef } from "../kube/pinned-context";
import type { Problem } from "../lib/failure";
import type { PruneProof } from "../prune/proof";
import type { SourceState } from "../sources/source";

// The two inputs of `plan`.

/** What the program asks for. */
export interface Desired {
  readonly config: Config;
  readonly rendered: RenderedInstall;
  readonly secrets: readonly Manifest[];
  /** The stack as `organization/project/stack`, and the component's URN. */
  readonly owner: { readonly stack: string; readonly urn: string };
  /** Whether the component has been given a Kubernetes provider, or inherits one. */
  readonly hasProvider?: boolean;
  /** A value that no state holds yet. It becomes every token that has to change in this run. */
  readonly newToken: string;
}

/**
 * The result of a read. Only a preview goes on without `state`: with `problem` if the read failed, and without either if
 * the address or the credentials are unknown.
 */
export interface ReadResult<State> {
  readonly state?: State;
  readonly problem?: Problem;
}

/** What the cluster and the source hold before the first write. */
export interface Observed {
  readonly cluster: ReadResult<ClusterState>;
  readonly source: ReadResult<SourceState>;
  /** The rendered objects with every patch applied. Absent when a preview cannot build them. */
  readonly patchedObjects?: readonly Manifest[];
  /** The objects that Flux's folder adds and that Flux cannot start without. */
  readonly prerequisites?: readonly Manifest[];
  /** The strings in `patchedObjects` that hold a `postBuild` variable from a Secret. */
  readonly secretStrings?: readonly string[];
  /** Absent when a preview cannot run the proof. */
  readonly pruneProof?: PruneProof;
  /** What the change would break in the builds of Kustomizations, apart from what it would prune. */
  readonly brokenBuilds?: readonly Problem[];
  /** The entries of `beforeFlux` that Flux does not manage yet. Absent when a preview cannot build them. */
  readonly beforeFlux?: BuiltEntries;
  /** The fields of Flux's objects that a move to a tag or an artifact would reset. */
  readonly setOnlyInGit?: readonly string[];
  /** Set when the arguments leave the choice of context to a kubeconfig file. */
  readonly pinnedContext?: ContextRef;
  /** The server that this stack has used, if that still answers and the same kubeconfig file now leads elsewhere. */
  readonly formerServer?: string;
  /** Set when the forge lacks the webhook. */
  readonly webhookFault?: string;
  /** The name of another component of this program that has the same cluster and namespace. */
  readonly otherComponent?: string;
}

/** The live object, unless it is missing or its namespace is being deleted. */
export function liveObject(cluster: ClusterState, ref: ObjectRef): FluxObject | undefined {
  const namespace = ref.kind === "Namespace" ? ref.name : ref.namespace;
  const terminating = cluster.objects[`Namespace/${namespace ?? ""}`]?.metadata.deletionTimestamp !== undefined;
  return terminating ? undefined : cluster.objects[idOf(ref)];
}

export function liveCrds(cluster: ClusterState): Crd[] {
  return Object.values(cluster.objects).filter((live): live is Crd => live?.kind === KINDS.crd.kind);
}

export function storedOf(cluster: ClusterState | undefined, { namespace }: Pick<Config, "namespace">): Stored {
  return storedIn(cluster && liveObject(cluster, stateConfigMapRef(namespace)));
}
