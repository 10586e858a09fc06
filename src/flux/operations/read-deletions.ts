import { type KubeClient } from "../../kube/client";
import { annotation, type Crd, isKind, kindDefinedBy, KINDS, label, type LiveObject } from "../../kube/live";
import { idOf, type ObjectRef, refOf } from "../../kube/object";
import { atMost, withFallback } from "../../lib/failure";
import type { Deletion } from "../model/deletion";
import { RESOURCE_POLICY } from "../model/helm-release";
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
  const reader = new DeletionReader(cluster, options);
  return Promise.all(refs.map((ref) => reader.pruned(ref, [])));
}

/** What would go if helm-controller uninstalled the release. */
export function readUninstall(cluster: KubeClient, release: FluxObject): Promise<Deletion[]> {
  return new DeletionReader(cluster, {}).uninstalled(release, [idOf(release)]);
}

type Contents = Pick<Deletion, "dependents" | "note">;
type StatefulSet = LiveObject<{ persistentVolumeClaimRetentionPolicy: { whenDeleted?: string } }>;

/** `above` are the objects that an object goes with. A Kustomization can be in a namespace that it applies. */
class DeletionReader {
  private readonly objects: LiveObjects;

  constructor(
    private readonly cluster: KubeClient,
    private readonly options: { prunesIgnored?: boolean },
  ) {
    this.objects = new LiveObjects(cluster);
  }

  pruned(ref: ObjectRef, above: readonly string[]): Promise<Deletion | null> {
    return this.unless((live) => pruneOptOut(live, this.options) !== undefined, ref, above);
  }

  async uninstalled(release: FluxObject, above: readonly string[]): Promise<Deletion[]> {
    // The inventory also has the chart's `crds` folder, which is not part of the release.
    const stays = (live: LiveObject): boolean =>
      annotation(live, RESOURCE_POLICY) !== undefined ||
      (isKind(KINDS.crd, live) && annotation(live, "meta.helm.sh/release-name") === undefined);
    const refs = release.status?.inventory
      ? inventoryEntries(release)
      : (await this.objects.appliedBy(release)).map(refOf);
    return (await Promise.all(refs.map((ref) => this.unless(stays, ref, above)))).filter((found) => found !== null);
  }

  private async unless(
    stays: (live: LiveObject) => boolean,
    ref: ObjectRef,
    above: readonly string[],
  ): Promise<Deletion | null> {
    const live = await withFallback(this.objects.get(ref), "unreadable" as const, ["missing-rights"]);
    if (live === "unreadable") return { ref, dependents: [], note: "which may not be read" };
    return live && !stays(live) ? this.deleted(live, above) : null;
  }

  private async deleted(live: LiveObject, above: readonly string[]): Promise<Deletion> {
    const ref = refOf(live);
    const fluxInstance = isPartOfFlux(live) ? label(live, INSTANCE) : undefined;
    const contents = above.includes(idOf(ref)) ? { dependents: [] } : this.contentsOf(ref, [...above, idOf(ref)]);
    const unlisted = { dependents: [], note: "whose contents could not be listed" };
    const createdAt = live.metadata.creationTimestamp;
    return { ref, createdAt, fluxInstance, ...(await withFallback(Promise.resolve(contents), unlisted)) };
  }

  private async contentsOf(ref: ObjectRef, above: readonly string[]): Promise<Contents> {
    const { cluster } = this;
    const all = (contents: readonly LiveObject[]): Promise<Deletion[]> =>
      Promise.all(contents.map((live) => this.deleted(live, above)));
    if (isKind(KINDS.namespace, ref)) {
      const denied: string[] = [];
      const dependents = await all(await namespaceContents(cluster, ref.name, (kind) => denied.push(kind)));
      const kinds = atMost(3, denied).join(", ");
      return { dependents, note: kinds ? `in which these kinds may not be listed: ${kinds}` : undefined };
    }
    if (isKind(KINDS.crd, ref)) {
      const crd = await cluster.get<Crd>(ref);
      return { dependents: await all(crd ? await cluster.list(kindDefinedBy(crd), { metadataOnly: true }) : []) };
    }
    if (isKind({ apiVersion: "apps/v1", kind: "StatefulSet" }, ref)) {
      const policy = (await cluster.get<StatefulSet>(ref))?.spec?.persistentVolumeClaimRetentionPolicy;
      return { dependents: [], note: policy?.whenDeleted === "Delete" ? "whose claims go with it" : undefined };
    }
    const owner = (isKustomization(ref) || isHelmRelease(ref)) && (await cluster.get<FluxObject>(ref));
    if (!owner || !deletesInventory(owner)) return { dependents: [] };

    const inventory = inventoryEntries(owner);
    const note = isHelmRelease(ref) ? "whose Helm release would be uninstalled" : undefined;
    if (owner.spec?.kubeConfig) {
      const dependents = inventory.map((entry) => ({ ref: entry, dependents: [] }));
      return { dependents, note: note ?? "which applies to another cluster" };
    }
    if (note) return { dependents: await withFallback(this.uninstalled(owner, above), []), note };
    const found = await Promise.all(inventory.map((entry) => this.pruned(entry, above)));
    return { dependents: found.filter((deletion) => deletion !== null) };
  }
}
