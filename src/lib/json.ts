export type Json = string | number | boolean | null | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Returns `undefined` when `text` is not JSON. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** The objects at `path`. Where the path meets a list, it continues in every item. */
export function objectsAt(value: Json | undefined, ...path: string[]): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap((item) => objectsAt(item, ...path));
  if (!isObject(value)) return [];
  const [key, ...rest] = path;
  return key === undefined ? [value] : objectsAt(value[key], ...rest);
}

/** A deep copy without the members that are `undefined`. */
export function withoutUndefined<T extends Json>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

/** A deep copy without the members of objects that are `null`. */
export function withoutNulls<T extends Json>(value: T): T {
  // In a list, `stringify` writes null for undefined.
  return JSON.parse(JSON.stringify(value, (_key, item: unknown) => item ?? undefined)) as T;
}

export function valueAt(value: unknown, path: readonly string[]): Json | undefined {
  return path.reduce((found, key) => (isObject(found) ? found[key] : undefined), value as Json | undefined);
}

/** Every string among the values, at any depth. */
export function stringsIn(value: Json | undefined): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The values, at any depth, whose keys match `key`. */
export function valuesUnder(value: unknown, key: RegExp): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value as Record<string, unknown>).flatMap(([name, member]) =>
    key.test(name) ? [member] : valuesUnder(member, key),
  );
}

/** The string at `path`, or an empty one. */
export function textAt(value: unknown, ...path: string[]): string {
  const found = valueAt(value, path);
  return typeof found === "string" ? found : "";
}
