import { InvalidValue } from "../../lib/invalid-value";
import { isObject, type JsonObject, stringsIn } from "../../lib/json";
import { parseYaml } from "../../lib/yaml/parse";
import { invalidEntry } from "../entry";
import type { Inputs } from "../inputs";
import { parseSetValue, setAt } from "./set-value";

export interface ValuesSpec {
  readonly values?: JsonObject;
  readonly valuesFrom?: readonly {
    readonly kind: string;
    readonly name: string;
    readonly valuesKey?: string;
    readonly targetPath?: string;
    readonly optional?: boolean;
    readonly literal?: boolean;
  }[];
}

/** As helm-controller merges them: `valuesFrom` in order, and then `values`. */
export async function composeValues(spec: ValuesSpec, inputs: Inputs): Promise<JsonObject> {
  const { entry, origins } = inputs;
  const inline = structuredClone(spec.values ?? {});
  let result: JsonObject = {};
  for (const { kind, name, valuesKey = "values.yaml", targetPath, optional, literal } of spec.valuesFrom ?? []) {
    const ref = { apiVersion: "v1", kind, name, namespace: entry.namespace };
    const text = (await inputs.data(ref, [valuesKey], optional))[valuesKey];
    const where = `the key ${valuesKey} of the ${kind} ${name}`;
    if (text === undefined && optional) continue;
    if (text === undefined) throw inputs.missing(where);
    try {
      const added = targetPath ? parseSetValue(text, literal) : readValues(text);
      if (kind === "Secret") origins.secrets.push(...stringsIn(added));
      // As in the controller, a targetPath overrides `values` only inside the maps that the merge shares with them.
      if (targetPath) setAt((result = mergeValues(result, inline)), targetPath, added);
      else result = mergeValues(result, added as JsonObject);
    } catch (error) {
      throw error instanceof InvalidValue ? invalidEntry(entry, `reads ${where}, which ${error.message}`) : error;
    }
  }
  return mergeValues(result, inline);
}

export function mergeValues(base: JsonObject, added: JsonObject): JsonObject {
  const merged = Object.entries(added).map(([key, value]) => {
    const other = base[key];
    return [key, isObject(value) && isObject(other) ? mergeValues(other, value) : value] as const;
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** Helm reads only the first document. Throws an `InvalidValue`, whose message holds no value. */
export function readValues(text: string): JsonObject {
  const value = parseYaml(text, (fault) => new InvalidValue(`is not valid YAML: ${fault}`))[0]?.value ?? {};
  if (isObject(value)) return value;
  throw new InvalidValue("is not a YAML mapping");
}

/** Helm does not look into lists for these. */
export function withoutNullValues(values: JsonObject): JsonObject {
  const kept = Object.entries(values).filter(([, value]) => value !== null);
  return Object.fromEntries(kept.map(([key, value]) => [key, isObject(value) ? withoutNullValues(value) : value]));
}
