import type { BuildLocation, Comparison, ComparisonRequest, InputsResult } from "../../flux/build/compare";
import { filesToBuild, PLACEHOLDER_NAMESPACE } from "../../flux/build/generate";
import type { BuildInputs } from "../../flux/build/inputs";
import type { BuildFiles } from "../../flux/build/load-restriction";
import { substitute } from "../../flux/build/substitute";
import type { Variables, VariablesObject } from "../../flux/model/variables";
import { idOf, type Manifest, type ObjectRef } from "../../kube/object";
import { cached } from "../../lib/batch";
import { InvalidValue } from "../../lib/invalid-value";
import { canonicalJson } from "../../lib/json";
import { hasUnknown, orUnknown } from "../../lib/unknown";
import type { BuildSettings } from "./cluster-model";

/** All the reading that the prune proof needs. The component runs steps and kustomize for it. */
export interface ProofReader {
  compare(request: ComparisonRequest): Promise<Comparison>;
  /** The contents of a file that `compare` has named. */
  contents(id: string): Buffer;
  variables(ref: ObjectRef): Promise<VariablesObject>;
  kustomize(files: BuildFiles, folder: string): Promise<{ objects?: readonly Manifest[]; error?: string }>;
}

/** The objects as kustomize has built them, and the variables that Flux then substitutes in them. */
export interface Substitution {
  readonly objects: readonly Manifest[];
  readonly variables: Variables;
  /** Set when there are further variables, whose values we do not know. */
  readonly unknownVariables?: string;
}

export type Build = { readonly substitution?: Substitution } & (
  | { readonly objects: readonly Manifest[]; readonly inputs: BuildInputs; readonly error?: undefined }
  | { readonly objects?: undefined; readonly inputs?: BuildInputs; readonly error: string }
);

export function locationOf({ artifact, spec }: BuildSettings): BuildLocation | undefined {
  return artifact && { artifact, path: spec.path ?? "", components: spec.components ?? [] };
}

/** Builds as kustomize-controller does. Gives `undefined` where Flux finds no artifact or no path. */
export function builder(
  reader: ProofReader,
): (settings: BuildSettings, result: InputsResult) => Promise<Build | undefined> {
  const builds = new Map<string, ReturnType<ProofReader["kustomize"]>>();

  return async (settings, { inputs, error }) => {
    if (!inputs) return error === undefined ? undefined : { error };
    const { spec } = settings;
    const transformer = inputs.unreadable.find(({ transforms }) => transforms);
    if (transformer) return { inputs, error: transformer.reason };
    let substitution: Substitution | undefined;
    try {
      const key = canonicalJson([inputs, { ...spec, postBuild: undefined, prune: undefined, sourceRef: undefined }]);
      const built = await cached(builds, key, () => {
        const files = Object.entries(inputs.ids).map(([path, id]) => [path, reader.contents(id)] as const);
        return reader.kustomize(filesToBuild(spec, inputs, Object.fromEntries(files)), spec.path ?? "");
      });
      if (!built.objects)
        return { inputs, error: `its path would not build: ${built.error ?? "kustomize did not run"}` };
      if (built.objects.some(({ metadata }) => metadata.namespace === PLACEHOLDER_NAMESPACE))
        return { inputs, error: "its path has no manifests, so Flux cannot apply the objects of its components" };
      substitution = await substitutionOf(built.objects, settings, reader);
      return { inputs, substitution, objects: substitution ? substituted(substitution) : built.objects };
    } catch (thrown) {
      if (!(thrown instanceof InvalidValue)) throw thrown;
      return { inputs, substitution, error: `its path would not build: ${thrown.message}` };
    }
  };
}

async function substitutionOf(
  objects: readonly Manifest[],
  { spec: { postBuild }, namespace, variables: versions }: BuildSettings,
  reader: ProofReader,
): Promise<Substitution | undefined> {
  if (!postBuild) return undefined;
  const sources = (postBuild.substituteFrom ?? []).map(async ({ kind, name, optional }, index) => {
    const ref = { apiVersion: "v1", kind, name, namespace };
    const version = versions[index] ?? "live";
    return { ref, optional, found: version === "live" ? await reader.variables(ref) : version };
  });
  let variables: Variables = {};
  let unknownVariables: string | undefined;
  for (const { ref, optional, found } of await Promise.all(sources)) {
    if (found === "missing" && optional) continue;
    // An object that we cannot read may override any variable before it.
    variables = typeof found === "object" ? { ...variables, ...found } : {};
    if (typeof found !== "object") unknownVariables = idOf(ref);
  }
  variables = { ...variables, ...postBuild.substitute };
  if (hasUnknown(variables)) unknownVariables ??= "its parent";
  const isSkipped =
    Object.keys(variables).length === 0 && !unknownVariables && postBuild.substituteStrategy !== "Always";
  return isSkipped ? undefined : { objects, variables, unknownVariables };
}

function substituted({ objects, variables, unknownVariables }: Substitution): Manifest[] {
  // Before Flux 2.9 an unset variable is empty, and can rename an object. Later, Flux fails and prunes nothing.
  const options = { strict: false, unset: unknownVariables && orUnknown(undefined) };
  return objects.map((object) => {
    try {
      return substitute(object, variables, options);
    } catch (error) {
      throw error instanceof InvalidValue ? new InvalidValue(`${idOf(object)} ${error.message}`) : error;
    }
  });
}
