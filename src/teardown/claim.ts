import type { InstallRef } from "../flux/model/install-ref";
import { appliedByUs, instanceSelector, PART_OF_FLUX, PAUSED } from "../flux/model/metadata";
import {
  type Claim,
  patchStored,
  readStored,
  stateConfigMapRef,
  type Stored,
  storedData,
  storedIn,
} from "../flux/model/stored";
import type { KubeClient } from "../kube/client";
import { annotation, KINDS, type LiveObject } from "../kube/live";
import { manifestFor, refOf } from "../kube/object";
import { Failure } from "../lib/failure";

/**
 * Writes the claim with compare-and-swap, so that only one of two stacks can succeed. Fails if another stack has the
 * claim, unless that is `takeOverFrom`.
 */
export async function writeClaim(
  cluster: KubeClient,
  namespace: string,
  claim: Claim,
  takeOverFrom?: string,
): Promise<void> {
  const ref = stateConfigMapRef(namespace);
  const live = await cluster.get(ref);
  const stored = storedIn(live);
  if (stored.owner !== takeOverFrom) refuseOtherOwner(stored, claim.owner);
  const isAdoption = !live && (await controllersIn(cluster, namespace)).length > 0;
  const changes = { ...claim, formerClaim: isAdoption ? {} : claimToGiveBack(stored, claim) };
  await (live
    ? replaceClaim(cluster, live, changes)
    : cluster.create({ ...manifestFor(ref), data: storedData(changes) }));
}

/** The last claim that an update has made good, unless that is ours. */
function claimToGiveBack(stored: Stored, ours: Claim): Partial<Claim> | undefined {
  const { owner = ours.owner, holder, claim, claimStamp } = stored;
  const former = stored.formerClaim ?? { owner, holder, claim, claimStamp };
  // A stack keeps its random claim when it is renamed.
  return former.owner === ours.owner || former.claim === ours.claim ? undefined : former;
}

async function replaceClaim(cluster: KubeClient, configMap: LiveObject, claim: Stored): Promise<void> {
  const manifest = manifestFor(refOf(configMap));
  const { resourceVersion } = configMap.metadata;
  await cluster.apply({ ...manifest, metadata: { ...manifest.metadata, resourceVersion }, data: storedData(claim) });
}

/** Ends an update that has succeeded. From then on, a destroy removes a Flux that we have taken over or adopted. */
export async function finishTakeover(cluster: KubeClient, namespace: string): Promise<void> {
  const live = await cluster.get(stateConfigMapRef(namespace));
  if (storedIn(live).formerClaim)
    await patchStored(cluster, namespace, { formerClaim: undefined }, live?.metadata.resourceVersion);
}

/** If we have claimed somebody's Flux and no update has succeeded since, gives up the claim, and returns the former one. */
export async function undoTakeover(cluster: KubeClient, install: InstallRef): Promise<Partial<Claim> | undefined> {
  const live = await cluster.get(stateConfigMapRef(install.namespace));
  const former = storedIn(live).formerClaim ?? ((await isClaimedButNotAdopted(cluster, install)) ? {} : undefined);
  if (live && former) await (former.owner === undefined ? cluster.delete(live) : replaceClaim(cluster, live, former));
  return former;
}

function controllersIn(cluster: KubeClient, namespace: string): Promise<LiveObject[]> {
  return cluster.list(KINDS.deployment, { namespace, labelSelector: PART_OF_FLUX, metadataOnly: true });
}

/** Fails if another stack has taken the claim since we wrote it. */
export async function checkOwner(cluster: KubeClient, namespace: string, owner: string): Promise<void> {
  refuseOtherOwner(await readStored(cluster, namespace), owner);
}

function refuseOtherOwner({ owner: liveOwner }: Stored, owner: string): void {
  if (liveOwner === undefined || liveOwner === owner) return;
  throw new Failure({
    code: "other-owner",
    cause: `this Flux belongs to the stack ${liveOwner}, which claimed it during this run`,
    remedy: 'Check kubeconfig and context. To take Flux over, add "other-owner" to allow and run `pulumi up` again.',
  });
}

/** Whether the install in the cluster is the one that `claim` was written for. */
export async function isClaimedBy(cluster: KubeClient, namespace: string, claim: string): Promise<boolean> {
  const { claim: liveClaim } = await readStored(cluster, namespace);
  if (liveClaim !== undefined) return liveClaim === claim;
  // The claim was deleted with its namespace. What is left is ours if we applied it and nobody has installed Flux since.
  const selection = { labelSelector: instanceSelector(namespace), metadataOnly: true };
  const [crds, roles, controllers] = await Promise.all([
    cluster.list(KINDS.crd, selection),
    cluster.list(KINDS.clusterRole, selection),
    cluster.list(KINDS.deployment, selection),
  ]);
  return [...crds, ...roles].some(appliedByUs) && (controllers.length === 0 || controllers.some(appliedByUs));
}

/** Whether the cluster holds somebody's Flux that we have claimed but not changed, as after a refused push. */
async function isClaimedButNotAdopted(cluster: KubeClient, { namespace, root }: InstallRef): Promise<boolean> {
  const [crds, controllers, ...others] = await Promise.all([
    cluster.list(KINDS.crd, { labelSelector: PART_OF_FLUX, metadataOnly: true }),
    controllersIn(cluster, namespace),
    ...[{ ...KINDS.namespace, name: namespace }, stateConfigMapRef(namespace), root].map((ref) => cluster.get(ref)),
  ]);
  const flux = [...crds, ...controllers];
  const changedByUs = (live: LiveObject | undefined): boolean =>
    appliedByUs(live) || annotation(live, PAUSED) !== undefined;
  return flux.length > 0 && ![...flux, ...others].some(changedByUs);
}
