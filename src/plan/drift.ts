import { FIELD_MANAGER } from "../flux/model/metadata";
import { type LiveObject, mergeFields } from "../kube/live";
import type { Manifest } from "../kube/object";
import { sha256 } from "../lib/digest";
import { canonicalJson, isObject, type Json, type JsonObject, valueAt } from "../lib/json";

/** A field whose live value is not the wanted one. */
export interface Difference {
  /** A key for each map on the way to the field, and the wanted item with its index for each list. */
  readonly path: readonly (string | { readonly index: number; readonly item: Json })[];
  readonly wanted: unknown;
  readonly live: unknown;
}

/**
 * The first field that we set and that somebody else has changed or removed.
 *
 * A write takes a field away from its field manager. So a field that differs but that we still own was changed during
 * our own apply, by defaulting or a mutating webhook. Such a field is not drift. The same goes for every manager in
 * `managers`, each of which must apply what we apply.
 */
export function driftedField(wanted: Manifest, live: LiveObject, managers = [FIELD_MANAGER]): Difference | undefined {
  return firstDifference({ ...wanted, data: undefined, status: undefined }, live, ownedFields(live, managers), []);
}

function ownedFields(live: LiveObject, managers: readonly string[]): JsonObject | undefined {
  const entries = (live.metadata.managedFields ?? []).filter(
    ({ manager, operation }) => managers.includes(manager) && operation === "Apply",
  );
  return entries.length > 0 ? entries.map(({ fieldsV1 = {} }) => fieldsV1).reduce(mergeFields) : undefined;
}

/** The field managers that own the field. Nobody owns a field that was removed, or replicas that were scaled to zero. */
export function managersOf(live: LiveObject, { path }: Difference): string[] {
  const owns = (fields: Json | undefined, [step, ...rest]: Difference["path"]): boolean => {
    if (!isObject(fields) || step === undefined) return fields !== undefined;
    if (isEmpty(fields)) return true;
    return owns(typeof step === "string" ? fields[`f:${step}`] : mergeKeyOf(step.item, fields)?.[1], rest);
  };
  const entries = (live.metadata.managedFields ?? []).filter(
    ({ fieldsV1 = {} }) => !isEmpty(fieldsV1) && owns(fieldsV1, path),
  );
  return [...new Set(entries.map(({ manager }) => manager))];
}

/** Whether applying `wanted` sets, changes or removes anything under the field at `keys`. */
export function changesField(wanted: Manifest, live: LiveObject, ...keys: readonly string[]): boolean {
  const [before, after] = [valueAt(live, keys), valueAt(wanted, keys)];
  const owned = valueAt(
    ownedFields(live, [FIELD_MANAGER]),
    keys.map((key) => `f:${key}`),
  );
  return firstDifference(after, before, undefined, []) !== undefined || dropsField(after, before, owned);
}

function dropsField(wanted: Json | undefined, live: Json | undefined, owned: Json | undefined): boolean {
  if (!isObject(owned) || live === undefined) return false;
  if (Array.isArray(wanted) && Array.isArray(live)) {
    return wanted.some((item, index) => dropsField(item, live[index], mergeKeyOf(item, owned)?.[1]));
  }
  if (!isObject(live)) return wanted === undefined;
  const members = isObject(wanted) ? wanted : {};
  return Object.keys(live).some((key) => {
    // A node selector is owned whole, and has no defaults.
    if (key === "nodeSelector" && owned["f:nodeSelector"])
      return canonicalJson(members[key] ?? {}) !== canonicalJson(live[key]);
    return dropsField(members[key], live[key], owned[`f:${key}`]);
  });
}

/** Whether the live `spec` differs from the wanted one when lists are compared by position, as the provider does. */
export function specDiffers(wanted: Manifest, live: LiveObject): boolean {
  return firstDifference(wanted.spec, live.spec, undefined, []) !== undefined;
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
  path: Difference["path"],
): Difference | undefined {
  // The server leaves out what is empty.
  if (wanted === undefined || wanted === null || (live === undefined && isEmpty(wanted))) return undefined;
  const ownedWhole = isObject(owned) && Object.keys(owned).length === 0;
  if (ownedWhole || wanted === live) return undefined;
  const fields = isObject(owned) ? owned : {};

  if (isObject(wanted) && isObject(live)) {
    return Object.keys(wanted)
      .map((key) => firstDifference(wanted[key], live[key], fields[`f:${key}`], [...path, key]))
      .find(Boolean);
  }
  if (!Array.isArray(wanted) || !Array.isArray(live)) return { path, wanted, live };
  const items: unknown[] = live;
  // Others may add to a list that merges by key, such as a sidecar to the containers.
  if (Object.keys(fields).some((key) => key.startsWith("k:"))) {
    const differences = wanted.map((item, index) => {
      const byName = isObject(item) && item.name ? { name: item.name } : item;
      const [key, itemFields] = mergeKeyOf(item, fields) ?? [byName, undefined];
      const liveItem = items.find((candidate) => firstDifference(key, candidate, undefined, []) === undefined);
      return firstDifference(item, liveItem, itemFields, [...path, { index, item }]);
    });
    return differences.find(Boolean);
  }
  if (wanted.length !== items.length) return { path, wanted, live };
  return wanted
    .map((item, index) => firstDifference(item, items[index], undefined, [...path, { index, item }]))
    .find(Boolean);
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
