import { releaseNameOf, type ReleaseTarget } from "../flux/model/helm-release";
import { isHelmRelease } from "../flux/model/kinds";
import { secretValues } from "../flux/model/variables";
import { kindsDefinedIn, type ServedKind } from "../kube/discovery";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { valueAt } from "../lib/json";
import { type BuiltEntry, entryFailure } from "./entry";
import { type HelmTools, type RenderedRelease, renderRelease } from "./helm/release";
import { Inputs, type Origins } from "./inputs";
import { kustomizationObjects } from "./kustomization";
import { withNeeds } from "./needs";

export interface BuildRequest {
  readonly origins: Origins;
  /** Flux's own objects. */
  readonly fluxObjects: readonly Manifest[];
  readonly kinds: readonly ServedKind[];
  readonly helmTools: (inputs: Inputs) => HelmTools;
  readonly hasRelease: (name: string, storageNamespace: string) => Promise<boolean>;
}

/** Builds the entries in order, each for the cluster as the earlier ones will leave it. */
export async function buildEntries(refs: readonly ObjectRef[], request: BuildRequest): Promise<BuiltEntry[]> {
  const { origins, fluxObjects } = request;
  origins.secrets.push(...origins.declared.secrets);
  const entries: BuiltEntry[] = [];
  for (const ref of refs) {
    const inputs = new Inputs(ref, origins);
    const earlier = [...fluxObjects, ...entries.flatMap(({ objects }) => objects.map(({ manifest }) => manifest))];
    const kinds = [...request.kinds, ...kindsDefinedIn(earlier)];
    const { createdNamespace, ...entry } = await buildEntry(inputs, kinds, request);
    const surroundings = { kinds, earlier: new Set(earlier.map(idOf)), createdNamespace };
    const objects = await withNeeds(entry.objects, inputs, surroundings);
    origins.secrets.push(...objects.flatMap(({ manifest }) => secretValues(manifest)));
    const late = objects.filter(({ lacksCrd }) => lacksCrd).map(({ manifest }) => idOf(manifest));
    const notes =
      late.length > 0 ? [`left to Flux, unless an operator registers their CRDs first: ${late.join(", ")}`] : [];
    entries.push({ ...entry, ref, objects, notes: [...entry.notes, ...notes] });
  }
  return entries;
}

async function buildEntry(
  inputs: Inputs,
  kinds: readonly ServedKind[],
  { helmTools, hasRelease }: BuildRequest,
): Promise<RenderedRelease> {
  const { entry } = inputs;
  const definition = inputs.definition();
  for (const field of ["suspend", "kubeConfig"].filter((name) => valueAt(definition, ["spec", name]))) {
    const fault = `has spec.${field}, so Flux would not adopt it in this cluster`;
    throw entryFailure(entry, "entry-invalid", fault, "Remove that field in Git, or remove the entry.");
  }
  if (!isHelmRelease(entry))
    return { objects: kustomizationObjects(definition, inputs), mustBeReady: false, notes: [] };

  // A release outlives a destroy. Its chart may have generated keys that another render would replace.
  const spec = (definition.spec ?? {}) as ReleaseTarget;
  if (await hasRelease(releaseNameOf(entry.name, spec), spec.storageNamespace ?? entry.namespace ?? ""))
    return { objects: [], mustBeReady: false, notes: ["its Helm release exists, and is left for Flux to upgrade"] };
  return renderRelease(definition, inputs, kinds, helmTools(inputs));
}
