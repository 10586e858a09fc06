import { KINDS } from "../../kube/live";
import { idOf, type Manifest } from "../../kube/object";
import { Failure } from "../../lib/failure";
import { InvalidValue } from "../../lib/invalid-value";
import { type JsonObject, stringsIn } from "../../lib/json";
import { orUnknown } from "../../lib/unknown";
import { substitute, usesVariables } from "../build/substitute";
import { SUBSTITUTE } from "../model/metadata";
import { stringifiedEntries, variableSources, type VariablesObject } from "../model/variables";
import { annotationsPatch, type Patch } from "./patch";

/** The root's `postBuild` variables. */
export interface RootVariables {
  readonly values: Readonly<Record<string, string>>;
  readonly secretNames: ReadonlySet<string>;
  /** False when an object that `substituteFrom` requires does not exist yet, or could not be read. */
  readonly complete: boolean;
}

/** `found` has an entry for each source, by `idOf`. Later sources win over earlier ones, and `substitute` wins over all. */
export function rootVariables(
  postBuild: JsonObject,
  namespace: string,
  found: ReadonlyMap<string, VariablesObject | undefined>,
): RootVariables {
  const values: Record<string, string> = {};
  const secretNames = new Set<string>();
  let complete = true;
  for (const ref of variableSources(postBuild, namespace)) {
    const variables = found.get(idOf(ref)) ?? "missing";
    if (typeof variables !== "object") {
      complete &&= variables === "missing" && ref.optional;
      continue;
    }
    Object.assign(values, variables);
    if (ref.kind === "Secret") for (const name of Object.keys(variables)) secretNames.add(name);
  }
  return {
    values: { ...values, ...Object.fromEntries(stringifiedEntries(postBuild.substitute)) },
    secretNames,
    complete,
  };
}

/** For a preview that could not read the sources: every variable in `objects` is unknown, apart from the inline ones. */
export function unknownVariables(postBuild: JsonObject, objects: readonly Manifest[]): RootVariables {
  const unknown = objects.flatMap(variableNames).map((name) => [name, orUnknown(undefined)] as const);
  const values = Object.fromEntries([...unknown, ...stringifiedEntries(postBuild.substitute)]);
  return { values, secretNames: new Set(), complete: false };
}

/** The object as the root applies it, and the strings in it that may hold a variable from a Secret. */
export function withVariables(
  object: Manifest,
  { values, secretNames }: RootVariables,
  strict: boolean,
): { object: Manifest; secretStrings: string[] } {
  try {
    const substituted = substitute(object, values, { strict });
    if (!variableNames(object).some((name) => secretNames.has(name))) return { object: substituted, secretStrings: [] };
    const before = new Set(["", ...stringsIn(object)]);
    return { object: substituted, secretStrings: stringsIn(substituted).filter((text) => !before.has(text)) };
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure({
      code: "patch-failed",
      cause: `the root Kustomization has postBuild, and ${idOf(object)} ${error.message}`,
      remedy:
        "Set the variable in variables or postBuild, give it a default as in ${name:=value}, or write $${ for a literal ${.",
    });
  }
}

/**
 * Before Flux 2.9.1, the Kustomization CRD has `${var}` in a description and does not opt out of substitution. A root
 * with variables then rewrites that CRD, or fails on it in strict mode. Gives the objects and the patches that opt out.
 */
export function withoutCrdSubstitution(objects: readonly Manifest[]): { objects: Manifest[]; patches: Patch[] } {
  const optOut = { [SUBSTITUTE]: "disabled" };
  const crds = objects.filter((object) => object.kind === KINDS.crd.kind && usesVariables(object));
  return {
    objects: objects.map((object) => {
      if (!crds.includes(object)) return object;
      return {
        ...object,
        metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...optOut } },
      };
    }),
    patches: crds.map(({ metadata }) => annotationsPatch({ ...KINDS.crd, name: metadata.name }, optOut)),
  };
}

function variableNames(object: Manifest): string[] {
  return [...JSON.stringify(object).matchAll(/\$\{#?(\w+)/g)].map(([, name = ""]) => name);
}
