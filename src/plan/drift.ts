import { FIELD_MANAGER } from "../flux/model/metadata";
import { type LiveObject, mergeFields } from "../kube/live";
import type { Manifest } from "../kube/object";
import { sha256 } from "../lib/digest";
import { isObject, type Json, type JsonObject } from "../lib/json";

/**
 * The path of the first field that we set and that somebody else has changed or removed.
 *
 * A write takes a field away from its field manager. So a field that differs but that we still own was changed during
 * our own apply, by defaulting or a mutating webhook. Such a field is not drift. The same goes for every manager in
 * `managers`, each of which must apply what we apply.
 */
export function driftedField(wanted: Manifest, live: LiveObject, managers = [FIELD_MANAGER]): string | undefined {
  const entries = (live.metadata.managedFields ?? []).filter(
    ({ manager, operation }) => managers.includes(manager) && operation === "Apply",
  );
  const owned = entries.length > 0 ? entries.map(({ fieldsV1 = {} }) => fieldsV1).reduce(mergeFields) : undefined;
  return firstDifference({ ...wanted, data: undefined, status: undefined }, live, owned, "");
}

/** Whether the live `spec` differs from the wanted one when lists are compared by position, as the provider does. */
export function specDiffers(wanted: Manifest, live: LiveObject): boolean {
  return firstDifference(wanted.spec, live.spec, undefined, "spec") !== undefined;
}

/** The first key of a Secret or a ConfigMap that does not hold what the arguments say. */
export function driftedDataKey(wanted: Manifest, live: LiveObject): string | undefined {
  const entries = Object.entries(isObject(wanted.data) ? wanted.data : {});
  const asRead = (value: string): string => (wanted.kind === "Secret" ? sha256(value) : value);
  return entries.find(([key, value]) => typeof value !== "string" || asRead(value) !== live.data?.[key])?.[0];
}

function firstDifference(
  wanted: Json | undefined,
  live: unknown,
  owned: Json | undefined,
  path: string,
): string | undefined {
  // The server leaves out what is empty.
  if (wanted === undefined || wanted === null || (live === undefined && isEmpty(wanted))) return undefined;
  const ownedWhole = isObject(owned) && Object.keys(owned).length === 0;
  if (ownedWhole || wanted === live) return undefined;
  const fields = isObject(owned) ? owned : {};

  if (isObject(wanted) && isObject(live)) {
    return findFirst(Object.keys(wanted), (key) =>
      firstDifference(wanted[key], live[key], fields[`f:${key}`], path === "" ? key : `${path}.${key}`),
    );
  }
  if (!Array.isArray(wanted) || !Array.isArray(live)) return path;
  const items: unknown[] = live;
  const names = wanted.map((item) => (isObject(item) ? item.name : undefined));
  // Others may add to a list that merges by key, such as a sidecar to the containers.
  if (Object.keys(fields).some((key) => key.startsWith("k:"))) {
    return findFirst(wanted, (item, index) => {
      const [key, itemFields] = mergeKeyOf(item, fields) ?? [
        isObject(item) && names[index] ? { name: item.name } : item,
        undefined,
      ];
      const liveItem = items.find((candidate) => firstDifference(key, candidate, undefined, "") === undefined);
      return firstDifference(item, liveItem, itemFields, `${path}[${index}]`);
    });
  }
  if (wanted.length !== items.length) return path;
  return findFirst(wanted, (item, index) => firstDifference(item, items[index], undefined, `${path}[${index}]`));
}

/** Managed fields name a list's item as `k:{"name":"manager"}`. */
function mergeKeyOf(item: Json, fields: JsonObject): [key: Json, fields: Json | undefined] | undefined {
  const keyed = Object.entries(fields).filter(([name]) => name.startsWith("k:"));
  return keyed
    .map(([name, value]): [Json, Json | undefined] => [JSON.parse(name.slice(2)) as Json, value])
    .find(
      ([key]) =>
        isObject(key) &&
        isObject(item) &&
        Object.entries(key).every(([field, value]) => (item[field] ?? value) === value),
    );
}

function isEmpty(value: Json): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length === 0 : !value;
}

function findFirst<T>(items: readonly T[], find: (item: T, index: number) => string | undefined): string | undefined {
  for (const [index, item] of items.entries()) {
    const found = find(item, index);
    if (found !== undefined) return found;
  }
  return undefined;
}
