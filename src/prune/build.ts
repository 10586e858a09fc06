import type { BuildLocation, Comparison, ComparisonRequest, InputsResult } from "../flux/build/compare";
import { filesToBuild, type Kustomize, type KustomizeResult, PLACEHOLDER_NAMESPACE } from "../flux/build/generate";
import type { BuildInputs } from "../flux/build/inputs";
import { mergeVariables } from "../flux/build/merge-variables";
import { substitute } from "../flux/build/substitute";
import type { Variables, VariablesObject } from "../flux/model/variables";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { cached } from "../lib/batch";
import { InvalidValue } from "../lib/invalid-value";
import { canonicalJson, type JsonObject } from "../lib/json";
import { hasUnknown, orUnknown } from "../lib/unknown";
import type { BuildSettings } from "./cluster-model";

/** All the reading that the prune proof needs. The component does it. */
export interface ProofReader {
  compare(request: ComparisonRequest): Promise<Comparison>;
  variables(ref: ObjectRef): Promise<VariablesObject>;
  readonly kustomize: Kustomize;
  /** Replaces the values that the build must not see. */
  readonly mask?: (variables: Variables, secretNames: ReadonlySet<string>) => Variables;
  /** Throws an `InvalidValue` for objects that Flux could not apply. */
  readonly validate?: (objects: readonly Manifest[]) => void;
}

/** The objects as kustomize has built them, and the variables that Flux then substitutes in them. */
export interface Substitution {
  readonly objects: readonly Manifest[];
  readonly variables: Variables;
  /** Set when there are further variables, whose values we do not know. */
  readonly unknownVariables?: string;
}

export type Build = Pick<InputsResult, "files"> & { readonly substitution?: Substitution } & (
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
  const builds = new Map<string, Promise<KustomizeResult>>();

  return async (settings, { inputs, files = {}, error }) => {
    if (!inputs) return error === undefined ? undefined : { error };
    const { spec } = settings;
    const transformer = inputs.unreadable.find(({ transforms }) => transforms);
    if (transformer) return { inputs, error: transformer.reason };
    let substitution: Substitution | undefined;
    try {
      const key = canonicalJson([inputs, { ...spec, postBuild: undefined, prune: undefined, sourceRef: undefined }]);
      const built = await cached(builds, key, () =>
        reader.kustomize(filesToBuild(spec, inputs, files), spec.path ?? ""),
      );
      if (!built.objects)
        return { inputs, files, error: `its path would not build: ${built.error ?? "kustomize did not run"}` };
      if (built.objects.some(({ metadata }) => metadata.namespace === PLACEHOLDER_NAMESPACE))
        return { inputs, error: "its path has no manifests, so Flux cannot apply the objects of its components" };
      substitution = await substitutionOf(built.objects, settings, reader);
      const objects = substitution ? substituted(substitution) : built.objects;
      reader.validate?.(objects);
      return { inputs, files, substitution, objects };
    } catch (thrown) {
      if (!(thrown instanceof InvalidValue)) throw thrown;
      return { inputs, files, substitution, error: `its path would not build: ${thrown.message}` };
    }
  };
}

async function substitutionOf(
  objects: readonly Manifest[],
  { spec: { postBuild }, namespace, variables: versions }: BuildSettings,
  reader: ProofReader,
): Promise<Substitution | undefined> {
  if (!postBuild) return undefined;
  const { certain, secretNames, unreadSource, isSkipped } = await mergeVariables(
    postBuild as JsonObject,
    namespace,
    (ref, index) => {
      const version = versions[index] ?? "live";
      return version === "live" ? reader.variables(ref) : version;
    },
  );
  const unknownVariables = unreadSource ?? (hasUnknown(certain) ? "its parent" : undefined);
  const variables = reader.mask?.(certain, secretNames) ?? certain;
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
