import type { KubeClient } from "../../kube/client";
import { annotation, type LiveObject, mergeFields } from "../../kube/live";
import { type Manifest, type ObjectRef, refOf } from "../../kube/object";
import type { InstallRef } from "../model/install-ref";
import type { FluxObject } from "../model/kinds";
import { FIELD_MANAGER, FLUX_FIELD_MANAGER, isAppliedAs, PAUSED, RECONCILE } from "../model/metadata";
import { samePath } from "../model/paths";
import { commitOf } from "../model/revision";

export interface PauseRequest {
  readonly install: InstallRef;
  /** The path that the root is about to get. */
  readonly path: string;
  /** The controllers and the two sync objects, as they are about to be applied. */
  readonly objects: readonly Manifest[];
}

/**
 * Stops Flux from reconciling its own objects. Until Flux has fetched our commit, it would revert what we apply to what
 * the previous commit holds. After a change of branch, Flux would then never fetch our commit at all. Returns whether it has
 * suspended the root.
 */
export async function pauseSelfManagement(
  cluster: KubeClient,
  { install, path, objects }: PauseRequest,
  expected: string,
): Promise<boolean> {
  const root = await cluster.get<FluxObject>(install.root);
  if (!root) return false;
  const isBehind = commitOf(root.status?.lastAppliedRevision) !== commitOf(expected);
  const pairs = await Promise.all(
    objects.map(async (planned) => ({ planned, live: await cluster.get(refOf(planned)) })),
  );
  const changed = pairs.filter(({ planned, live }) => live && !isAppliedAs(live, planned));
  // The sync gate runs, and so resumes Flux, whenever an object is applied.
  if (isBehind && changed.length > 0) for (const { live } of pairs) if (live) await pause(cluster, live);
  for (const { planned } of changed) await takeOverManagedFields(cluster, refOf(planned));
  // In the old artifact, the new path lacks Flux's folder. If the root built that, Flux would prune itself.
  if (samePath(root.spec?.path, path) || root.spec?.suspend) return false;
  await cluster.patch(root, { metadata: { annotations: { [PAUSED]: "suspended" } }, spec: { suspend: true } });
  return true;
}

async function pause(cluster: KubeClient, live: LiveObject): Promise<void> {
  if (annotation(live, RECONCILE) !== undefined) return;
  await cluster.annotate(live, { [RECONCILE]: "disabled", [PAUSED]: "held" });
}

export function suspendedByUs(live: LiveObject | undefined): boolean {
  return annotation(live, PAUSED) === "suspended";
}

export function resumeRoot(cluster: KubeClient, root: LiveObject): Promise<void> {
  return cluster.patch(root, { metadata: { annotations: { [PAUSED]: "held" } }, spec: { suspend: null } });
}

/** Undoes `pauseSelfManagement` on these objects. Returns whether any of them was paused. */
export async function resumeSelfManagement(
  cluster: KubeClient,
  objects: readonly (LiveObject | undefined)[],
): Promise<boolean> {
  const paused = objects.filter((live): live is LiveObject => annotation(live, PAUSED) !== undefined);
  await Promise.all(paused.map((live) => cluster.annotate(live, { [RECONCILE]: null, [PAUSED]: null })));
  return paused.length > 0;
}

/**
 * Moves kustomize-controller's managedFields for `spec` to our field manager. A field stays while any manager owns it,
 * so without this our apply could not remove a field, such as a wrong node selector that keeps Flux from running.
 */
async function takeOverManagedFields(cluster: KubeClient, ref: ObjectRef): Promise<void> {
  const { metadata } = (await cluster.get(ref)) ?? {};
  const entries = metadata?.managedFields ?? [];
  const [ours, theirs] = [FIELD_MANAGER, FLUX_FIELD_MANAGER].map((name) =>
    entries.find(({ manager, operation }) => manager === name && operation === "Apply"),
  );
  const { "f:spec": spec, ...rest } = theirs?.fieldsV1 ?? {};
  if (!ours || !spec) return;
  const managedFields = entries.map((entry) => {
    if (entry === ours) return { ...entry, fieldsV1: mergeFields(entry.fieldsV1 ?? {}, { "f:spec": spec }) };
    return entry === theirs ? { ...entry, fieldsV1: rest } : entry;
  });
  await cluster.patch(ref, { metadata: { resourceVersion: metadata?.resourceVersion, managedFields } });
}
