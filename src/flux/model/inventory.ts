import { idOf, type ObjectRef } from "../../kube/object";

/** The objects that the program manages in this run. */
export interface Inventory {
  readonly namespace: string;
  readonly refs: readonly ObjectRef[];
  /** Secrets that the arguments name but give no contents for. A Secret that we made becomes the user's in this way. */
  readonly userProvidedSecrets: readonly string[];
}

/** Those of our objects that the program no longer holds, and has not handed over to the user. */
export function leftoversIn(ours: readonly ObjectRef[], { refs, userProvidedSecrets }: Inventory): ObjectRef[] {
  const inInventory = new Set(refs.map(idOf));
  const handedOver = ({ kind, name }: ObjectRef): boolean => kind === "Secret" && userProvidedSecrets.includes(name);
  return ours.filter((ref) => !inInventory.has(idOf(ref)) && !handedOver(ref));
}

/** An object that a Kustomization or a HelmRelease has applied, as its `status.inventory` lists the object. */
export interface InventoryEntry {
  /** `<namespace>_<name>_<group>_<kind>`, where a colon in the name is written as two underscores. */
  readonly id: string;
  /** The API version. */
  readonly v: string;
}

/** The objects that a Kustomization or a HelmRelease has applied. */
export function inventoryEntries(
  object: { status?: { inventory?: { entries?: readonly InventoryEntry[] } } } | undefined,
): ObjectRef[] {
  return (object?.status?.inventory?.entries ?? []).map(refOfEntry);
}

function refOfEntry({ id, v }: InventoryEntry): ObjectRef {
  const [, namespace = "", name = "", group = "", kind = ""] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(id) ?? [];
  return {
    apiVersion: group ? `${group}/${v}` : v,
    kind,
    name: name.replaceAll("__", ":"),
    namespace: namespace || undefined,
  };
}
