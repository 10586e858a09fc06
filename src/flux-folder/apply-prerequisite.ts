import { FLUX_FIELD_MANAGER, hasPolicy, RECONCILE, SSA } from "../flux/model/metadata";
import { isEncrypted } from "../flux/model/variables";
import type { KubeClient } from "../kube/client";
import { idOf, type Manifest, type ObjectRef, refOf } from "../kube/object";
import { Failure, problemIn, reasonOf } from "../lib/failure";

/** Flux starts without an update to these. Until it has fetched our commit, it would also revert a shard's update. */
const ONLY_CREATED = ["Deployment", "Service", "PersistentVolumeClaim", "PersistentVolume", "StorageClass"];

/**
 * Applies an object from Git as the `root` would. The object gets none of our annotations, so we never delete it.
 * Returns a warning when the object is left to Flux.
 */
export async function applyPrerequisite(
  cluster: KubeClient,
  root: ObjectRef,
  object: Manifest,
): Promise<string | undefined> {
  const { metadata } = object;
  if ((await cluster.pathOf(refOf(object))) === undefined) return `The cluster has no API for ${idOf(object)}.`;
  const live = await cluster.get(refOf(object));
  const has = (key: string, value: string): boolean => [object, live].some((one) => hasPolicy(one, key, value));
  if (has(RECONCILE, "disabled") || has(SSA, "ignore")) return undefined;
  if (live && (ONLY_CREATED.includes(object.kind) || has(SSA, "ifnotpresent") || isEncrypted(object))) return undefined;
  if (isEncrypted(object)) {
    return `${idOf(object)} is encrypted, so only Flux can apply it. If Flux cannot start without it, create it yourself.`;
  }

  const owner = {
    "kustomize.toolkit.fluxcd.io/name": root.name,
    "kustomize.toolkit.fluxcd.io/namespace": root.namespace ?? "",
  };
  const labels = { ...metadata.labels, ...owner };
  try {
    // Under any other field manager, a field that somebody later removes from Git would stay in the cluster.
    await cluster.apply({ ...object, metadata: { ...metadata, labels } }, FLUX_FIELD_MANAGER);
    return undefined;
  } catch (error) {
    const problem = problemIn(error, ["admission-refused"]);
    // Flux may be set to replace an object whose immutable fields have changed.
    if (live) return `The update of ${idOf(object)} is left to Flux: ${reasonOf(problem)}`;
    throw new Failure({ ...problem, remedy: `Correct ${idOf(object)} in Flux's folder in Git.` });
  }
}
