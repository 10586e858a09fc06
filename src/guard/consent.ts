import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { FORCE, pruneOptOut } from "../flux/model/metadata";
import { LiveObjects } from "../flux/operations/live-objects";
import { deletesInventory } from "../flux/operations/read-deletions";
import type { KubeClient } from "../kube/client";
import { annotation, type Crd, kindDefinedBy, KINDS, label, type LiveObject } from "../kube/live";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import type { FluxObjects } from "./flux-objects";
import type { GuardRecord } from "./record";

const OWNER_KINDS: readonly string[] = [FLUX_KINDS.kustomization.kind, FLUX_KINDS.helmRelease.kind];

/** Flux's `force` deletes an object to change an immutable field. That is how these kinds are run again. */
export const isRunOnce = ({ kind }: { kind: string }): boolean => kind === "Job" || kind === "Pod";

/**
 * The objects that the guard lets Flux delete: what the `entries` of `allowPrune` cover, and what `force` runs again. An
 * entry for a Kustomization covers what would go with it, and what those under it prune that are in `pruning`.
 */
export async function allowedObjects(
  cluster: KubeClient,
  objects: FluxObjects,
  entries: readonly string[],
  { inventories, moved }: Pick<GuardRecord, "inventories" | "moved">,
  pruning: readonly string[],
): Promise<LiveObject[]> {
  const live = new LiveObjects(cluster);
  const inventoryOf = (owner: FluxObject): readonly ObjectRef[] => inventories[idOf(owner)] ?? inventoryEntries(owner);
  const owners = objects.all.filter(({ kind }) => OWNER_KINDS.includes(kind));
  const isNamed = (ref: ObjectRef): boolean =>
    entries.includes(idOf(ref)) || entries.includes(`Namespace/${ref.namespace ?? ""}`);

  const named = await live.getAll([...owners.map(refOf), ...owners.flatMap(inventoryOf)].filter(isNamed));
  const allowed = new Map(named.map((object) => [idOf(object), object]));
  const mayGo = new Map(owners.filter((owner) => entries.includes(idOf(owner))).map((owner) => [owner, true]));
  for (const [owner, goes] of mayGo) {
    const takesInventory = goes && deletesInventory(owner);
    const isCovered = takesInventory || pruning.includes(idOf(owner));
    for (const object of await live.appliedBy(owner, inventoryOf(owner))) {
      if (moved.includes(idOf(object))) continue;
      if (isCovered) allowed.set(idOf(object), object);
      const child = OWNER_KINDS.includes(object.kind) && objects.get(idOf(object));
      if (child && !mayGo.has(child)) mayGo.set(child, takesInventory && !pruneOptOut(object));
    }
  }

  // The API server deletes a CRD's objects without asking any policy.
  for (const crd of named.filter(({ kind }) => kind === KINDS.crd.kind)) {
    const definition = await cluster.get<Crd>(refOf(crd));
    const instances = definition ? await cluster.list(kindDefinedBy(definition), { metadataOnly: true }) : [];
    if (!instances.every((one) => isNamed(refOf(one)) || allowed.has(idOf(one)))) allowed.delete(idOf(crd));
  }

  const forced = objects.kustomizations.map(async (owner) => {
    const runOnce = await live.appliedBy(owner, inventoryEntries(owner).filter(isRunOnce));
    return runOnce.filter(
      (one) => owner.spec?.force ?? [label(one, FORCE), annotation(one, FORCE)].includes("enabled"),
    );
  });
  return [...allowed.values(), ...(await Promise.all(forced)).flat()];
}
