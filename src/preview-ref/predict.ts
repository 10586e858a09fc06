import type { OpenCheckout } from "../flux/build/artifact";
import { inputsComparer } from "../flux/build/compare";
import type { Kustomize } from "../flux/build/generate";
import type { InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { variablesIn, type VariablesObject, variableSourcesOf } from "../flux/model/variables";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { cached } from "../lib/batch";
import type { Build, ProofReader } from "../prune/build";
import { Checker } from "../prune/check";
import { withDeletedKustomizations, withMoves, withPendingTip } from "./between-kustomizations";
import { walkToMasked, walkToMerge, walkToTip } from "./builds";
import { confined } from "./confine";
import type { Effect } from "./effect";
import { effectOf, type EffectsInput } from "./effects";
import { requireValidSpecs } from "./faults";
import { Masks } from "./masks";

export interface PredictionInput extends Pick<EffectsInput, "readDeletion" | "readUninstall"> {
  readonly install: InstallRef;
  /** Every Kustomization, source and HelmRelease in the cluster. */
  readonly objects: readonly FluxObject[];
  /** The ConfigMap and the Secret of `variables`, as the program has them. */
  readonly ownVariables: readonly Manifest[];
  /** Flux's CRDs. */
  readonly crds: readonly Manifest[];
  readonly tip: string;
  /** With `afterOurCommit`, this gives the files of the merge. */
  readonly open: OpenCheckout;
  readonly kustomize: Kustomize;
  readonly readVariables: (ref: ObjectRef) => Promise<VariablesObject>;
}

/** What Flux would do after the merge that it would not do without it. Only `masks` knows what to hide in that. */
export async function predict(input: PredictionInput): Promise<{ effects: Effect[]; masks: Masks }> {
  const { install, objects, open, kustomize } = input;
  const own = new Map(input.ownVariables.map((object) => [idOf(object), variablesIn(object)]));
  const read = new Map<string, Promise<VariablesObject>>();
  const inCluster = async (ref: ObjectRef): Promise<VariablesObject> =>
    own.get(idOf(ref)) ?? cached(read, idOf(ref), () => input.readVariables(ref));
  const compare = inputsComparer((checkout) => open({ ...checkout, afterOurCommit: false }));
  const atTip = await walkToTip(objects, install, input.tip, { compare, kustomize, variables: inCluster });

  const reviewed: ProofReader = {
    compare,
    kustomize,
    variables: async (ref) => atTip.model.variables.get(idOf(ref)) ?? inCluster(ref),
  };
  const sources = [...objects, ...atTip.model.kustomizations].flatMap(variableSourcesOf);
  const secrets = new Map(sources.filter(({ kind }) => kind === "Secret").map((ref) => [idOf(ref), ref]));
  const values = await Promise.all([...secrets.values()].flatMap((ref) => [inCluster(ref), reviewed.variables(ref)]));
  const masks = new Masks(
    [...new Set(values.flatMap((found) => (typeof found === "object" ? Object.values(found) : [])))].filter(
      (value) => value !== undefined,
    ),
  );
  const maskedModel = await walkToMasked(atTip, { ...reviewed, mask: masks.apply }, masks);
  const unreviewed: ProofReader = {
    compare: inputsComparer(open),
    kustomize: confined(kustomize),
    mask: masks.apply,
    validate: (built) => {
      requireValidSpecs(built, input.crds, masks);
    },
    async variables(ref) {
      // A request cannot make us read a Secret that no Kustomization reads today.
      if (ref.kind === "Secret" && !secrets.has(idOf(ref)) && !own.has(idOf(ref))) return "unknown";
      return maskedModel.model.variables.get(idOf(ref)) ?? reviewed.variables(ref);
    },
  };
  const merged = await walkToMerge(maskedModel, unreviewed, masks);

  const live = new Map(objects.map((object) => [idOf(object), object]));
  const checker = new Checker(reviewed);
  const buildUnmasked = async (id: string): Promise<Build | undefined> => {
    const object = atTip.model.final.get(id);
    return object && checker.readAndBuild(atTip.model.finalSettings(object));
  };
  const context = { ...input, live, merged, masks, buildUnmasked };
  const effects = await Promise.all(
    merged.model.kustomizations.map((final) => effectOf(final, merged.results.get(idOf(final)) ?? {}, context)),
  );
  const remaining = withDeletedKustomizations(effects, live).map((effect) => withPendingTip(effect, atTip));
  return { effects: withMoves(remaining, atTip), masks };
}
