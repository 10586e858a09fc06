import { type KubeClient, withFallback } from "../../kube/client";
import { annotation, type Crd, kindDefinedBy, KINDS, label, type LiveObject, type ObjectKind } from "../../kube/live";
import { groupOf, idOf, type ObjectRef, refOf } from "../../kube/object";
import type { Deletion } from "../model/deletion";
import { inventoryEntries } from "../model/inventory";
import { FLUX_KINDS, type FluxObject } from "../model/kinds";
import { INSTANCE, isPartOfFlux, PRUNE, RECONCILE, SSA } from "../model/metadata";
import { LiveObjects } from "./live-objects";
import { namespaceContents } from "./namespace";

/** Flux 2.7 prunes an object that has `ssa: Ignore`, and later releases do not. */
export function optsOutOfPruning(live: LiveObject, { prunesIgnored = false } = {}): boolean {
  const has = (key: string, value: string): boolean =>
    [label(live, key), annotation(live, key)].some((found) => found?.toLowerCase() === value);
  return has(PRUNE, "disabled") || has(RECONCILE, "disabled") || (!prunesIgnored && has(SSA, "ignore"));
}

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
    return live && !optsOutOfPruning(live, options) ? deleted(live, above) : null;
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
    const is = (kind: ObjectKind): boolean =>
      ref.kind === kind.kind && groupOf(ref.apiVersion) === groupOf(kind.apiVersion);
    const all = async (contents: readonly LiveObject[]): Promise<{ dependents: Deletion[] }> => ({
      dependents: await Promise.all(contents.map((live) => deleted(live, above))),
    });
    if (is(KINDS.namespace)) return all(await namespaceContents(cluster, ref.name));
    if (is(KINDS.crd)) {
      const crd = await cluster.get<Crd>(ref);
      return all(crd ? await cluster.list(kindDefinedBy(crd), { metadataOnly: true }) : []);
    }
    const owner = (is(FLUX_KINDS.kustomization) || is(FLUX_KINDS.helmRelease)) && (await cluster.get<FluxObject>(ref));
    if (!owner || !deletesInventory(owner)) return { dependents: [] };

    const inventory = inventoryEntries(owner);
    const asListed = inventory.map((entry) => ({ ref: entry, dependents: [] }));
    if (is(FLUX_KINDS.helmRelease)) return { dependents: asListed, note: "whose Helm release would be uninstalled" };
    if (owner.spec?.kubeConfig) return { dependents: asListed, note: "which applies to another cluster" };
    return {
      dependents: (await Promise.all(inventory.map((entry) => pruned(entry, above)))).filter((found) => found !== null),
    };
  }

  return Promise.all(refs.map((ref) => pruned(ref, [])));
}
