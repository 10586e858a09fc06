import { posix } from "node:path";
import { isObject, type Json, type JsonObject } from "../../lib/json";

/** Fields whose entries are files, folders with a kustomization, or remote bases. Kustomize ignores letter case. */
const BASE_FIELDS = /^(resources|bases|components|transformers|generators|validators)$/i;
/** The fields among them whose entries configure plugins. */
export const PLUGIN_FIELDS: readonly string[] = ["transformers", "generators", "validators"];
/** Fields, at any depth, that name a file. */
export const FILE_FIELDS = /^(paths?|files|envs?|crds|configurations|patchesStrategicMerge|targetFilePath)$/i;

/** A place where a kustomization, or a transformer's configuration, names a file or a folder. */
export interface Reference {
  /** The field that holds it, in lower case. */
  readonly field: string;
  /** As it is written, without the `key=` of a generator's file. */
  readonly target: string;
  /** Whether the target may be a folder. */
  readonly isBase: boolean;
}

/** A copy of `content` with each reference replaced by what `replace` returns. `undefined` removes a list's entry. */
export function mapReferences(content: JsonObject, replace: (reference: Reference) => string | undefined): JsonObject {
  const visit = (value: Json | undefined, field: string, depth: number): Json | undefined => {
    if (Array.isArray(value))
      return value.map((item) => visit(item, field, depth)).filter((item) => item !== undefined);
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, visit(member, key, depth + 1)]));
    }
    const isBase = depth === 1 && BASE_FIELDS.test(field);
    // Text of several lines is an inline patch or configuration.
    if (typeof value !== "string" || value.includes("\n") || !(isBase || FILE_FIELDS.test(field))) return value;
    const key = field.toLowerCase() === "files" ? (/^[^=]*=/.exec(value)?.[0] ?? "") : "";
    const target = replace({ field: field.toLowerCase(), target: value.slice(key.length), isBase });
    return target === undefined ? undefined : key + target;
  };
  return visit(content, "", 0) as JsonObject;
}

export function referencesIn(content: JsonObject): Reference[] {
  const references: Reference[] = [];
  mapReferences(content, (reference) => {
    references.push(reference);
    return reference.target;
  });
  return references;
}

/** The path from the root of the source that `target` names in `folder`. It starts with `..` if it leaves the source. */
export function resolveReference(folder: string, target: string): string {
  return posix.join(folder, target, "/").slice(0, -1).replace(/^\.$/, "");
}
