import type { ObjectRef } from "../../kube/object";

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
