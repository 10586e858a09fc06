import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { pruneOptOut } from "../flux/model/metadata";
import { LiveObjects } from "../flux/operations/live-objects";
import { deletesInventory } from "../flux/operations/read-deletions";
import type { KubeClient } from "../kube/client";
import type { LiveObject } from "../kube/live";
import { idOf, type ObjectRef } from "../kube/object";
import type { FluxObjects } from "./flux-objects";
import type { GuardRecord } from "./record";
import { guardRef } from "./runs";

/** An object that Flux has tried to delete, and that still exists. */
export interface Denial {
  readonly owner: FluxObject;
  readonly object: LiveObject;
  /**
   * - `prune`: the Kustomization tries again.
   * - `forgotten`: before Flux 2.9, a Kustomization drops the object from its inventory and never tries again.
   * - `force`: the Kustomization would create the object again, to change an immutable field.
   * - `uninstall`: the Kustomization would change the HelmRelease so that its release is uninstalled.
   * - `helm`: the HelmRelease itself, whose upgrade or uninstall would delete some of its objects.
   * - `finalizer`: the owner is being deleted.
   */
  readonly how: "prune" | "forgotten" | "force" | "uninstall" | "helm" | "finalizer";
}

/** What the object's status says about the guard. Helm leaves the cause out of a failed uninstall's message. */
export function denialMessage({ status }: FluxObject, namespace: string): string | undefined {
  const denied = `ValidatingAdmissionPolicy '${guardRef(namespace).name}'`;
  return status?.conditions?.find(({ reason, message }) => reason === "UninstallFailed" || message?.includes(denied))
    ?.message;
}

/** For each Kustomization that prunes, the objects that it had under the guard and that are in no inventory now. */
export function forgottenEntries(objects: FluxObjects, { inventories }: GuardRecord): Map<string, ObjectRef[]> {
  const applied = new Set(objects.kustomizations.flatMap(inventoryEntries).map(idOf));
  const entries = objects.kustomizations
    .filter(({ spec }) => spec?.prune)
    .map((live) => [idOf(live), (inventories[idOf(live)] ?? []).filter((ref) => !applied.has(idOf(ref)))] as const);
  return new Map(entries.filter(([, refs]) => refs.length > 0));
}

/** `messages` has the `denialMessage` of each object's last attempt, which the status hides during the next one. */
export async function readDenials(
  cluster: KubeClient,
  objects: FluxObjects,
  record: GuardRecord,
  messages: ReadonlyMap<string, string | undefined>,
): Promise<Denial[]> {
  const live = new LiveObjects(cluster);
  const forgotten = forgottenEntries(objects, record);

  async function denialsOf(owner: FluxObject): Promise<Denial[]> {
    const denials = (how: Denial["how"], found: readonly LiveObject[]): Denial[] =>
      found.filter(({ metadata }) => !metadata.deletionTimestamp).map((object) => ({ owner, object, how }));
    const pruned = async (refs?: readonly ObjectRef[]): Promise<LiveObject[]> =>
      (await live.appliedBy(owner, refs)).filter((object) => !pruneOptOut(object));
    const message = messages.get(idOf(owner)) ?? "";

    if (owner.metadata.deletionTimestamp) return deletesInventory(owner) ? denials("finalizer", await pruned()) : [];
    if (owner.kind === FLUX_KINDS.helmRelease.kind) return denials("helm", message ? [owner] : []);
    const named = (words: string): ObjectRef[] =>
      inventoryEntries(owner).filter((ref) => ` ${message}`.replaceAll(";", " ").includes(` ${idOf(ref)} ${words}`));
    return [
      ...denials("prune", await pruned(named("delete failed"))),
      ...denials("forgotten", await pruned(forgotten.get(idOf(owner)) ?? [])),
      ...denials("force", await live.getAll(named("immutable field detected"))),
      ...denials("uninstall", await live.getAll(named("dry-run failed"))),
    ];
  }

  const owners = objects.all.filter(({ kind }) => kind === "Kustomization" || kind === "HelmRelease");
  return (await Promise.all(owners.map(denialsOf))).flat();
}
