import { isObject, type Json, type JsonObject } from "../../lib/json";

/**
 * The Go type of a field. For `text`, and for the values of a `textMap`, Flux turns a number or a boolean into a string.
 * It does not in a field of an embedded struct, so that is `any` here, like each field that is no string.
 */
type Shape = "text" | "textMap" | "any" | readonly [Shape] | Fields;

interface Fields {
  readonly [name: string]: Shape;
}

const all = (shape: Shape, ...names: string[]): Fields => Object.fromEntries(names.map((name) => [name, shape]));

const GVK = all("any", "group", "version", "kind");
const RESOURCE_ID = { ...GVK, ...all("any", "name", "namespace") };
const SELECTOR = { ...RESOURCE_ID, ...all("text", "annotationSelector", "labelSelector") };
const PATCH = {
  ...all("text", "path", "patch"),
  target: SELECTOR,
  options: all("any", "allowNameChange", "allowKindChange"),
};
const IMAGE = all("text", "name", "newName", "tagSuffix", "newTag", "digest");
const GENERATOR_OPTIONS = all("any", "labels", "annotations", "disableNameSuffixHash", "immutable");
const GENERATOR = {
  ...all("any", "namespace", "name", "behavior", "literals", "files", "envs", "env"),
  options: GENERATOR_OPTIONS,
};
const FIELD_OPTIONS = all("any", "delimiter", "index", "encoding", "create");
const REPLACED = { ...RESOURCE_ID, ...all("any", "annotationSelector", "labelSelector") };

const KUSTOMIZATION: Fields = {
  ...all("any", "apiVersion", "kind", "helmGlobals", "helmCharts", "helmChartInflationGenerator"),
  ...all("text", "namePrefix", "nameSuffix", "namespace"),
  ...all("textMap", "openapi", "commonLabels", "commonAnnotations"),
  ...all(["text"], "resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge"),
  ...all(["text"], "generators", "transformers", "validators", "buildMetadata"),
  ...all([PATCH], "patches", "patchesJson6902"),
  ...all([IMAGE], "images", "imageTags"),
  metadata: { ...all("text", "name", "namespace"), ...all("textMap", "labels", "annotations") },
  labels: [
    {
      pairs: "textMap",
      ...all("any", "includeSelectors", "includeTemplates"),
      fields: [{ ...GVK, path: "text", create: "any" }],
    },
  ],
  replacements: [
    {
      path: "text",
      source: { ...RESOURCE_ID, fieldPath: "any", options: FIELD_OPTIONS },
      sourceValue: "any",
      targets: [{ select: REPLACED, reject: [REPLACED], fieldPaths: "any", options: FIELD_OPTIONS }],
    },
  ],
  replicas: [{ name: "text", count: "any" }],
  vars: [
    {
      name: "text",
      objref: { ...GVK, ...all("text", "apiVersion", "name", "namespace") },
      fieldref: { fieldPath: "text" },
    },
  ],
  sortOptions: { order: "text", legacySortOptions: all(["text"], "orderFirst", "orderLast") },
  configMapGenerator: [GENERATOR],
  secretGenerator: [{ ...GENERATOR, type: "text" }],
  generatorOptions: { ...GENERATOR_OPTIONS, ...all("textMap", "labels", "annotations") },
};

/** Kustomize reads a key in any letter case. This gives each key that it knows the usual spelling. */
export function withKustomizeKeys(content: JsonObject): JsonObject {
  return respelled(content, KUSTOMIZATION) as JsonObject;
}

function respelled(value: Json, shape: Shape | undefined): Json {
  if (isList(shape)) return Array.isArray(value) ? value.map((item) => respelled(item, shape[0])) : value;
  if (typeof shape !== "object" || !isObject(value)) return value;
  const fold = (key: string): string => key.toUpperCase().toLowerCase();
  const names = new Map(Object.keys(shape).map((name) => [fold(name), name]));
  const members = new Map<string, Json>();
  // Go decodes several spellings of one key into the same field, in this order.
  for (const key of Object.keys(value).sort()) {
    const name = names.get(fold(key));
    const member = respelled(value[key] ?? null, name === undefined ? undefined : shape[name]);
    members.set(name ?? key, decodedOver(members.get(name ?? key), member));
  }
  return Object.fromEntries(members);
}

/** Go keeps the members that the later value lacks, also in the items of a list. */
function decodedOver(earlier: Json | undefined, later: Json): Json {
  if (Array.isArray(earlier) && Array.isArray(later))
    return later.map((item, index) => decodedOver(earlier[index], item));
  if (!isObject(earlier) || !isObject(later)) return typeof earlier === "object" ? later : (later ?? earlier ?? null);
  const members = Object.entries(later).map(
    ([key, member = null]) => [key, decodedOver(earlier[key], member)] as const,
  );
  return { ...earlier, ...Object.fromEntries(members) };
}

/**
 * kustomize-controller reads and rewrites the kustomization at a Kustomization's own path, and is more lenient than
 * kustomize: it drops unknown keys, and takes `newTag: 1.25` for text. A base gets no such help.
 */
export function asFluxRewrites(content: JsonObject): JsonObject {
  return rewritten(content, KUSTOMIZATION) as JsonObject;
}

function rewritten(value: Json, shape: Shape): Json {
  if (shape === "text") return typeof value === "number" || typeof value === "boolean" ? textOf(value) : value;
  if (isList(shape)) return Array.isArray(value) ? value.map((item) => rewritten(item, shape[0])) : value;
  if (shape === "any" || !isObject(value)) return value;
  const members = Object.entries(value).flatMap(([key, member = null]) => {
    const inner = shape === "textMap" ? "text" : Object.hasOwn(shape, key) ? shape[key] : undefined;
    return inner === undefined ? [] : [[key, rewritten(member, inner)] as const];
  });
  return Object.fromEntries(members);
}

/** Flux writes a fraction with the fewest digits that give the same 32-bit float. */
function textOf(value: number | boolean): string {
  if (typeof value === "boolean" || Number.isInteger(value)) return String(value);
  const rounded = Array.from({ length: 9 }, (_, index) => Number(Math.fround(value).toPrecision(index + 1)));
  return String(rounded.find((number) => Math.fround(number) === Math.fround(value)));
}

function isList(shape: Shape | undefined): shape is readonly [Shape] {
  return Array.isArray(shape);
}
