import { RECONCILE, SSA } from "../flux/model/metadata";
import { variablesIn } from "../flux/model/variables";
import { groupOf, idOf, type Manifest, type ObjectRef, refOf } from "../kube/object";
import { cached } from "../lib/batch";

/** The suffix that kustomize derives from the contents of a generated ConfigMap or Secret. */
export const HASH_SUFFIX = /-[2456789bcdfghkmt]{10}$/;

const keyOf = ({ apiVersion, kind, name }: ObjectRef): string => `${groupOf(apiVersion)} ${kind} ${name}`;

/** Finds the built object that an inventory entry stands for. */
export function finderIn(objects: readonly Manifest[]): (entry: ObjectRef) => Manifest | undefined {
  const byKey = new Map<string, Manifest[]>();
  for (const object of objects) cached(byKey, keyOf(refOf(object)), () => []).push(object);
  // Kustomize gives a namespace to cluster-scoped kinds that it does not know, and the inventory has none for those.
  return (entry) =>
    byKey.get(keyOf(entry))?.find(({ metadata }) => !entry.namespace || metadata.namespace === entry.namespace);
}

export interface InventoryMatch {
  /** Each entry with the built object that it stands for, if the build has one. */
  readonly entries: readonly { readonly entry: ObjectRef; readonly object?: Manifest }[];
  /** Built objects that the inventory lacks. */
  readonly extra: readonly Manifest[];
}

export function matchInventory(inventory: readonly ObjectRef[], objects: readonly Manifest[]): InventoryMatch {
  const find = finderIn(objects);
  // Flux hashes a generator's input after decrypting it, and we hash it encrypted. Such objects match by name without the hash.
  const encrypted = objects.filter(
    (object) => HASH_SUFFIX.test(object.metadata.name) && variablesIn(object) === "unknown",
  );
  const stem = (ref: ObjectRef): string => idOf(ref).replace(HASH_SUFFIX, "-");
  const entries = inventory.map((entry) => ({
    entry,
    object: find(entry) ?? encrypted.find((object) => stem(refOf(object)) === stem(entry)),
  }));
  const matched = new Set(entries.map(({ object }) => object));
  return { entries, extra: objects.filter((object) => !matched.has(object) && !isSkippedByFlux(object)) };
}

export function isSkippedByFlux({ apiVersion, metadata: { annotations = {} } }: Manifest): boolean {
  const skipped = annotations[RECONCILE] === "disabled" || annotations[SSA]?.toLowerCase() === "ignore";
  return skipped || groupOf(apiVersion) === "kustomize.config.k8s.io";
}
