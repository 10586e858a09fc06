import { readPolicy } from "../../guard/record";
import { type GuardedRun, guardedRunsOf, guardRef } from "../../guard/runs";
import { type KubeClient } from "../../kube/client";
import { annotation, type Crd, type Deployment, kindDefinedBy, KINDS, label, type LiveObject } from "../../kube/live";
import { idOf, type ObjectRef } from "../../kube/object";
import { deniedRights } from "../../kube/rights";
import { withoutSecretValues } from "../../kube/secret-values";
import { withFallback } from "../../lib/failure";
import { type CrdVersions, droppedVersions } from "../model/crd-versions";
import type { InstallRef } from "../model/install-ref";
import { FLUX_KINDS, REMOVABLE_KINDS } from "../model/kinds";
import { COMPONENT, PART_OF_FLUX, SHARD_KEY, SHARD_ROLE } from "../model/metadata";
import { listRemovable, listSyncInputs, readersOf } from "./leftovers";

export interface ClusterStateRequest {
  readonly install: InstallRef;
  readonly refs: readonly ObjectRef[];
  readonly components: readonly string[];
  /** Set when the objects on the API versions that these CRDs drop are to be counted. */
  readonly crdVersions?: CrdVersions;
  /** Set when this run is going to write. */
  readonly checkRights: boolean;
}

export interface ClusterState {
  readonly server: string;
  /** The name of the kubeconfig context that was used. */
  readonly context: string;
  readonly kubernetesVersion: string;
  /** By `idOf`. A missing object has no entry. The values of Secrets are replaced by their SHA-256. */
  readonly objects: Partial<Record<string, LiveObject>>;
  /** The objects that we may not read. They may or may not exist. */
  readonly unreadable: readonly string[];
  /** Flux's controllers in every namespace. */
  readonly controllers: readonly Deployment[];
  /** The Kustomizations in Flux's namespace, without their bodies. */
  readonly kustomizations: readonly LiveObject[];
  /** Whether any namespace has a Kustomization. */
  readonly hasKustomizations: boolean;
  /** Whether the cluster has the API for the guard. */
  readonly servesPolicies: boolean;
  /** Set when an earlier update has left the guard. */
  readonly guardedRuns?: readonly GuardedRun[];
  /** For each running controller that the arguments leave out, some of the objects that it serves. */
  readonly omittedComponents: Record<string, readonly string[]>;
  /** For each of our shards that the arguments leave out, some of the objects that name the shard. */
  readonly omittedShards: Record<string, readonly string[]>;
  /** For each Secret, ConfigMap and source that the arguments leave out, the Kustomizations that still read it. */
  readonly readers: Partial<Record<string, readonly string[]>>;
  /** The objects that we have applied, and that we remove if the program no longer holds them. */
  readonly removable: readonly ObjectRef[];
  /** How many objects use each API version that the release drops, by the CRD's name and the version. */
  readonly objectsByDroppedVersion?: Partial<Record<string, Partial<Record<string, number>>>>;
  /** The rights that an update needs and that the user lacks. */
  readonly denied: readonly string[];
}

export async function readCluster(cluster: KubeClient, request: ClusterStateRequest): Promise<ClusterState> {
  const { namespace } = request.install;
  const ifAllowed = <T>(listing: Promise<T[]>): Promise<T[]> => withFallback(listing, [], ["missing-rights"]);
  const version = await cluster.call<{ gitVersion: string }>("GET", "/version");
  // The rights come first. A role that arrived between the reads and this check would hide that a read was refused.
  const denied = request.checkRights ? await deniedRights(cluster, request.refs, namespace) : [];
  const [found, controllers, kustomizations, anywhere, policy, policyPath, removable] = await Promise.all([
    Promise.all(request.refs.map((ref) => withFallback(cluster.get(ref), idOf(ref), ["missing-rights"]))),
    ifAllowed(cluster.list<Deployment>(KINDS.deployment, { labelSelector: PART_OF_FLUX, metadataOnly: true })),
    ifAllowed(cluster.list(FLUX_KINDS.kustomization, { namespace, metadataOnly: true })),
    ifAllowed(cluster.list(FLUX_KINDS.kustomization, { metadataOnly: true, limit: 1 })),
    readPolicy(cluster, namespace),
    cluster.pathOf(guardRef(namespace)),
    Promise.all([
      ifAllowed(listSyncInputs(cluster, namespace)),
      ...REMOVABLE_KINDS.map((kind) => ifAllowed(listRemovable(cluster, namespace, kind))),
    ]),
  ]);

  const omittedComponents: Record<string, string[]> = {};
  for (const { metadata } of controllers.filter((live) => label(live, COMPONENT) === live.metadata.name)) {
    if (metadata.namespace === namespace && !request.components.includes(metadata.name)) {
      omittedComponents[metadata.name] = await ifAllowed(objectsServedBy(cluster, `${COMPONENT}=${metadata.name}`));
    }
  }
  const wanted = new Set(request.refs.map(idOf));
  const leftovers = removable.flat().filter((ref) => !wanted.has(idOf(ref)));
  const omittedShards: Record<string, string[]> = {};
  for (const shard of shardsAmong(controllers, leftovers)) {
    omittedShards[shard] = await ifAllowed(objectsServedBy(cluster, COMPONENT, `${SHARD_KEY}=${shard}`));
  }
  const formerInputs = removable[0].filter((ref) => !wanted.has(idOf(ref)));
  const readers = await withFallback(readersOf(cluster, formerInputs), {}, ["missing-rights"]);
  const objects = found.filter((live) => typeof live === "object").map(withoutSecretValues);
  const objectsByDroppedVersion: Record<string, Record<string, number>> = {};
  for (const crd of objects.filter((live): live is Crd => live.kind === KINDS.crd.kind)) {
    const counting = countByVersion(cluster, crd, droppedVersions(crd, request.crdVersions ?? {}));
    objectsByDroppedVersion[crd.metadata.name] = await withFallback(counting, {}, ["missing-rights"]);
  }
  return {
    objectsByDroppedVersion,
    server: cluster.connection.server,
    context: cluster.connection.context,
    kubernetesVersion: version?.gitVersion ?? "",
    objects: Object.fromEntries(objects.map((live) => [idOf(live), live])),
    unreadable: found.filter((live) => typeof live === "string"),
    controllers,
    kustomizations,
    hasKustomizations: kustomizations.length + anywhere.length > 0,
    servesPolicies: policyPath !== undefined,
    guardedRuns: policy && guardedRunsOf(policy),
    omittedComponents,
    omittedShards,
    readers,
    removable: removable.flat(),
    denied,
  };
}

/** An object uses a version if it was applied with that version, or may still be stored in it. */
async function countByVersion(
  cluster: KubeClient,
  crd: Crd,
  versions: readonly string[],
): Promise<Record<string, number>> {
  const objects = versions.length > 0 ? await cluster.list(kindDefinedBy(crd), { metadataOnly: true }) : [];
  const uses = (version: string, { metadata }: LiveObject): boolean =>
    (crd.status?.storedVersions ?? []).includes(version) ||
    (metadata.managedFields ?? []).some(({ apiVersion }) => apiVersion.endsWith(`/${version}`));
  return Object.fromEntries(versions.map((version) => [version, objects.filter((live) => uses(version, live)).length]));
}

function shardsAmong(controllers: readonly Deployment[], refs: readonly ObjectRef[]): Set<string> {
  const shards = controllers.filter(
    (live) => annotation(live, SHARD_ROLE) !== undefined && refs.some((ref) => idOf(ref) === idOf(live)),
  );
  return new Set(shards.map((live) => live.metadata.name.replace(`${label(live, COMPONENT) ?? ""}-`, "")));
}

/** Up to ten objects of each of Flux's CRDs that `crdSelector` selects. */
async function objectsServedBy(cluster: KubeClient, crdSelector: string, labelSelector?: string): Promise<string[]> {
  const crds = await cluster.list<Crd>(KINDS.crd, { labelSelector: `${PART_OF_FLUX},${crdSelector}` });
  const lists = await Promise.all(
    crds.map((crd) => cluster.list(kindDefinedBy(crd), { labelSelector, metadataOnly: true, limit: 10 })),
  );
  return lists.flat().map(idOf);
}
