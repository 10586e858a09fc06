import { envsubst } from "../flux/build/envsubst";
import { usesVariables } from "../flux/build/substitute";
import type { Variables } from "../flux/model/variables";
import type { Manifest } from "../kube/object";
import { InvalidValue } from "../lib/invalid-value";
import { isObject, type Json } from "../lib/json";
import { emitYaml } from "../lib/yaml/emit";
import { parseYaml } from "../lib/yaml/parse";

// Flux substitutes in an object's YAML text, which has lost the quotes of the file, and parses the text again.

/** A field in which a variable would not arrive as it was given. */
export interface ChangedField {
  readonly field: string;
  readonly names: readonly string[];
  /** What to write in the field so that the variables arrive whole. */
  readonly spelling?: string;
}

/** The fields that the API server takes only as text. */
const TEXT_FIELDS =
  /^(data|stringData)\.|(^|\.)metadata\.(labels|annotations)\.|\.env\[\d+\]\.value$|\.(args|command)\[\d+\]$/;

/** A default that Flux expands, and that is not there yet when kustomize chooses the quotes. */
const QUOTE = "${quote:='}";

/** The variables that the object uses without a default, and that are not set. */
export function unsetVariables(object: Manifest, variables: Variables): string[] {
  const used = usesOf(object);
  const unset = used.filter(({ name, hasDefault }) => !hasDefault && !Object.hasOwn(variables, name));
  return [...new Set(unset.map(({ name }) => name))];
}

/** Those of `variables` that the object uses. */
export function usedVariables(object: Manifest, variables: Variables): string[] {
  const used = usesOf(object);
  return Object.keys(variables).filter((name) => used.some((use) => use.name === name));
}

/** The fields of the object in which one of the variables `names` would not arrive whole. */
export function changedFields(object: Manifest, variables: Variables, names: readonly string[]): ChangedField[] {
  return (usesVariables(object) ? stringsOf(object, "") : []).flatMap(([field, template]) => {
    const used = names.filter((name) => usesIn(template).some((use) => use.name === name));
    const arrivesWhole = (text: string): boolean => isWhole(field, text, variables, used);
    if (used.length === 0 || arrivesWhole(template)) return [];
    const escaped = template.replaceAll("'", "''").replace(/(?<!\$)\$\{(\w+)\}/g, "${$1//'/''}");
    const spelling = `${QUOTE}${escaped}${QUOTE}`;
    return [{ field, names: used, spelling: arrivesWhole(spelling) ? spelling : undefined }];
  });
}

function isWhole(field: string, template: string, variables: Variables, names: readonly string[]): boolean {
  const expand = (text: string): string =>
    envsubst(text, (name) => (Object.hasOwn(variables, name) && variables[name]) || "");
  const meant = expand(template);
  const arrived = parsed(expand(emitYaml(field.endsWith("]") ? { value: [template] } : { value: template })), field);
  // The second case is a template that adds quotes.
  if (typeof arrived === "string")
    return arrived === meant || names.every((name) => arrived.includes(variables[name] ?? ""));
  if (arrived === undefined || arrived === null) return meant === "";
  if (TEXT_FIELDS.test(field)) return false;
  return typeof arrived === "object" ? /^[[{]/.test(meant) : String(arrived) === meant;
}

function parsed(text: string, field: string): Json | undefined {
  try {
    const [{ value: document } = {}] = parseYaml(text, (fault) => new InvalidValue(fault));
    const value = isObject(document) ? document.value : undefined;
    return field.endsWith("]") && Array.isArray(value) ? value[0] : value;
  } catch (error) {
    if (error instanceof InvalidValue) return undefined;
    throw error;
  }
}

function usesOf(object: Manifest): ReturnType<typeof usesIn> {
  return usesVariables(object) ? usesIn(emitYaml(object)) : [];
}

/** Gives none for a text that Flux cannot parse. The build reports that. */
function usesIn(template: string): { name: string; hasDefault: boolean }[] {
  const uses: ReturnType<typeof usesIn> = [];
  try {
    envsubst(template, (name, hasDefault) => {
      uses.push({ name, hasDefault });
      return "";
    });
    return uses;
  } catch (error) {
    if (error instanceof InvalidValue) return [];
    throw error;
  }
}

function stringsOf(value: Json | undefined, field: string): [field: string, text: string][] {
  if (typeof value === "string") return value.includes("${") ? [[field, value]] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => stringsOf(item, `${field}[${index}]`));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => stringsOf(item, field === "" ? key : `${field}.${key}`));
}
