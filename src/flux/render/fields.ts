import type { Manifest } from "../../kube/object";
import { isObject, type Json } from "../../lib/json";

export interface Field {
  /** Such as `spec.template.spec.containers[manager].args[--concurrent]`. */
  readonly name: string;
  readonly value: string | number | boolean;
}

/** Each value in `value` that is neither a list nor a mapping. */
export function fieldsIn(value: Json | undefined, name = ""): Field[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => fieldsIn(item, `${name}[${keyOf(item) ?? index}]`));
  if (!isObject(value)) return value === undefined || value === null ? [] : [{ name, value }];
  return Object.entries(value).flatMap(([key, member]) => fieldsIn(member, name === "" ? key : `${name}.${key}`));
}

/** Names an item of a list without its value, which may be a credential. */
export function keyOf(item: Json): string | undefined {
  if (typeof item === "string") return /^--[\w-]+/.exec(item)?.[0];
  return isObject(item) && typeof item.name === "string" ? item.name : undefined;
}

/** Those of `fields` that `object` lacks, or holds with another value. */
export function missingFrom(object: Manifest, fields: readonly Field[]): Field[] {
  const present = new Set(fieldsIn(object).map(({ name, value }) => JSON.stringify([name, value])));
  return fields.filter(({ name, value }) => !present.has(JSON.stringify([name, value])));
}

export function differingFields(a: Manifest, b: Manifest): Field[] {
  return [...missingFrom(a, fieldsIn(b)), ...missingFrom(b, fieldsIn(a))];
}

/** The values that take effect, by name. The last of two flags wins, and feature gates add up. */
export function effectiveFields(object: Manifest): Map<string, Json> {
  const entries = fieldsIn(object).flatMap(({ name, value }): [string, Json][] => {
    if (typeof value !== "string") return [[name, value]];
    if (name.endsWith("[--feature-gates]")) {
      const gates = value.replace("--feature-gates=", "").split(",");
      return gates.map((gate) => [`${name} ${gate.replace(/=.*/, "")}`, gate]);
    }
    if (!name.endsWith("].image")) return [[name, value]];
    // One argument chooses the registry, which leaves the tag to a patch.
    const slash = value.lastIndexOf("/");
    return [
      [`${name} registry`, value.slice(0, slash)],
      [name, value.slice(slash)],
    ];
  });
  return new Map(entries);
}
