import { type KubeClient } from "../../kube/client";
import { type Crd, isKind, kindDefinedBy, KINDS, label, type LiveObject } from "../../kube/live";
import { idOf, type ObjectRef, refOf } from "../../kube/object";
import { withFallback } from "../../lib/failure";
import type { Deletion } from "../model/deletion";
import { inventoryEntries } from "../model/inventory";
import { FLUX_KINDS, type FluxObject, isHelmRelease, isKustomization } from "../model/kinds";
import { INSTANCE, isPartOfFlux, pruneOptOut } from "../model/metadata";
import { LiveObjects } from "./live-objects";
import { namespaceContents } from "./namespace";

/** Whether what a Kustomization or a HelmRelease has applied goes when it is deleted. */
export function deletesInventory({ kind, spec = {} }: FluxObject): boolean {
  const { suspend, deletionPolicy = "MirrorPrune", prune = false } = spec;
  if (suspend) return false;
  return (
    kind === FLUX_KINDS.helmRelease.kind || (deletionPolicy === "MirrorPrune" ? prune : deletionPolicy !== "Orphan")
  );
}

/**
 * What would go if Flux pruned each object: `null` for an object that is gone or that opts out of pruning. An object that
 * we may not read counts as going.
 */
export function readDeletions(
  cluster: KubeClient,
  refs: readonly ObjectRef[],
  options: { prunesIgnored?: boolean } = {},
): Promise<(Deletion | null)[]> {
  const objects = new LiveObjects(cluster);

  async function pruned(ref: ObjectRef, above: readonly string[]): Promise<Deletion | null> {
    const live = await withFallback(objects.get(ref), "unreadable" as const, ["missing-rights"]);
    if (live === "unreadable") return { ref, dependents: [], note: "which may not be read" };
    return live && !pruneOptOut(live, options) ? deleted(live, above) : null;
  }

  async function deleted(live: LiveObject, above: readonly string[]): Promise<Deletion> {
    const ref = refOf(live);
    const fluxInstance = isPartOfFlux(live) ? label(live, INSTANCE) : undefined;
    const contents = above.includes(idOf(ref)) ? { dependents: [] } : contentsOf(ref, [...above, idOf(ref)]);
    const unlisted = { dependents: [], note: "whose contents could not be listed" };
    const createdAt = live.metadata.creationTimestamp;
    return { ref, createdAt, fluxInstance, ...(await withFallback(Promise.resolve(contents), unlisted)) };
  }

  async function contentsOf(ref: ObjectRef, above: readonly string[]): Promise<Pick<Deletion, "dependents" | "note">> {
    const all = async (contents: readonly LiveObject[]): Promise<{ dependents: Deletion[] }> => ({
      dependents: await Promise.all(contents.map((live) => deleted(live, above))),
    });
    if (isKind(KINDS.namespace, ref)) return all(await namespaceContents(cluster, ref.name));
    if (isKind(KINDS.crd, ref)) {
      const crd = await cluster.get<Crd>(ref);
      return all(crd ? await cluster.list(kindDefinedBy(crd), { metadataOnly: true }) : []);
    }
    const owner = (isKustomization(ref) || isHelmRelease(ref)) && (await cluster.get<FluxObject>(ref));
    if (!owner || !deletesInventory(owner)) return { dependents: [] };

    const inventory = inventoryEntries(owner);
    const asListed = inventory.map((entry) => ({ ref: entry, dependents: [] }));
    if (isHelmRelease(ref)) return { dependents: asListed, note: "whose Helm release would be uninstalled" };
    if (owner.spec?.kubeConfig) return { dependents: asListed, note: "which applies to another cluster" };
    return {
      dependents: (await Promise.all(inventory.map((entry) => pruned(entry, above)))).filter((found) => found !== null),
    };
  }

  return Promise.all(refs.map((ref) => pruned(ref, [])));
}
