import type { MergedVariables } from "../flux/build/merge-variables";
import { substitute, type SubstituteOptions, usesVariables } from "../flux/build/substitute";
import { SUBSTITUTE } from "../flux/model/metadata";
import { SET_VARIABLE } from "../flux/model/variables";
import { annotationsPatch, type Patch } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import { idOf, type Manifest } from "../kube/object";
import { Failure } from "../lib/failure";
import { InvalidValue } from "../lib/invalid-value";
import { stringsIn } from "../lib/json";

/** The object as the root applies it, and the strings in it that may hold a variable from a Secret. */
export function withVariables(
  object: Manifest,
  { values, secretNames }: Pick<MergedVariables, "values" | "secretNames">,
  options: SubstituteOptions,
): { object: Manifest; secretStrings: string[] } {
  try {
    const substituted = substitute(object, values, options);
    if (!variableNames(object).some((name) => secretNames.has(name))) return { object: substituted, secretStrings: [] };
    const before = new Set(["", ...stringsIn(object)]);
    return { object: substituted, secretStrings: stringsIn(substituted).filter((text) => !before.has(text)) };
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure({
      code: "patch-failed",
      cause: `the root Kustomization has postBuild, and ${idOf(object)} ${error.message}`,
      remedy: SET_VARIABLE,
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
