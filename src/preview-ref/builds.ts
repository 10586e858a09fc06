import { comparableSourceSpec, kustomizationSpec } from "../flux/build/specs";
import { buildsFrom, type InstallRef } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import { type FluxObject, isKustomization } from "../flux/model/kinds";
import { commitOf } from "../flux/model/revision";
import { variableSourcesOf } from "../flux/model/variables";
import { groupOf, idOf, type Manifest, manifestFor, type ObjectRef, refOf } from "../kube/object";
import { canonicalJson, isObject, type JsonObject } from "../lib/json";
import { orUnknown } from "../lib/unknown";
import type { Build, ProofReader } from "../prune/build";
import { Checker, hasSameSettings } from "../prune/check";
import type { BuildSettings, ClusterModel, ObjectChange, OwnChange } from "../prune/cluster-model";
import { settle } from "../prune/walk";
import type { Masks } from "./masks";

// Three walks lead from the live cluster to the merge. Each starts from the model in which the one before has ended.

/** What one Kustomization builds without a change and with it. All is unset when the change does not reach it. */
export interface Builds {
  readonly present?: BuildSettings;
  readonly before?: Build;
  /** Unset where Flux finds no such path. */
  readonly after?: Build;
  /** What Flux builds if the new files reach the Kustomization before its new spec and variables do. */
  readonly between?: Build;
  readonly changes?: readonly ObjectChange[];
  readonly isReached?: boolean;
  readonly hasNewSettings?: boolean;
  readonly notChecked?: string;
}

export interface Walked {
  readonly model: ClusterModel;
  /** By the Kustomization's `idOf`. */
  readonly results: ReadonlyMap<string, Builds>;
}

const TOO_DEEP: Builds = { notChecked: "its variables or its parents keep changing each other" };

/** What Flux is going to make of the tip, where it has not applied that yet. A request is not to blame for that. */
export function walkToTip(
  objects: readonly FluxObject[],
  install: InstallRef,
  tip: string,
  reader: ProofReader,
): Promise<Walked> {
  const checker = new Checker(reader);
  const check = async (model: ClusterModel, object: FluxObject): Promise<Builds> => {
    const live = model.live.get(idOf(object));
    const applied = live && buildsFrom(live, install.source) ? live.status?.lastAppliedRevision : undefined;
    if (object.spec?.suspend) return {};
    const present = live && model.presentSettings(live, commitOf(applied) === tip ? undefined : applied);
    return compare(checker, present, model.finalSettings(object));
  };
  return settle(objects, ownSource(objects, install, false), check, TOO_DEEP);
}

/**
 * A parent may have substituted a Secret's value into a child's spec, or into a ConfigMap of variables. This builds such
 * parents with masks, and puts the results in place of the live objects.
 */
export function walkToMasked({ model: atTip, results }: Walked, reader: ProofReader, masks: Masks): Promise<Walked> {
  const objects = remainingIn(atTip);
  const checker = new Checker(reader);
  const variableIds = new Set(objects.flatMap(variableSourcesOf).map(idOf));
  const isInput = (ref: ObjectRef): boolean =>
    isKustomization(ref) || (ref.kind === "ConfigMap" && variableIds.has(idOf(ref)));

  const check = async (model: ClusterModel, object: FluxObject): Promise<Builds> => {
    const settings = model.finalSettings(object);
    const { id, variables } = settings;
    const readsSecrets = variableSourcesOf(object).some(({ kind }) => kind === "Secret");
    if (!readsSecrets && !masks.hides(settings) && !variables.includes("unknown")) return {};
    const applied = results.get(id)?.after?.objects?.map(refOf) ?? inventoryEntries(atTip.live.get(id));
    const inputs = applied.filter(isInput);
    const built = inputs.length > 0 ? (await checker.readAndBuild(settings))?.objects : [];
    const changes = inputs.flatMap((ref): ObjectChange[] => {
      const masked = built?.find((one) => idOf(one) === idOf(ref));
      if (!masked) return [[undefined, unknownObject(ref)]];
      return masks.hides(masked) ? [[undefined, withLiveLocation(masked, masked, model)]] : [];
    });
    return { changes };
  };
  return settle(objects, ownSource(objects, atTip.own.install, false), check, TOO_DEEP);
}

/** What the merge changes in a cluster that has applied the tip. */
export function walkToMerge({ model: masked }: Walked, reader: ProofReader, masks: Masks): Promise<Walked> {
  const objects = remainingIn(masked);
  const checker = new Checker(reader);
  const check = async (model: ClusterModel, object: FluxObject): Promise<Builds> => {
    if (masks.hides(locationOf(object)))
      return { notChecked: "its path, its source or its parent's build is not known" };
    const atTip = model.live.get(idOf(object));
    const [present, final] = [atTip && model.presentSettings(atTip), model.finalSettings(object)];
    const { changes = [], ...builds } = await compare(checker, present, final);
    const located = changes.map(([before, after]): ObjectChange => [
      before && withLiveLocation(before, before, model),
      after && withLiveLocation(after, before, model),
    ]);
    if (!atTip || !present || hasSameSettings(present, final)) return { ...builds, changes: located };
    const early = await checker.buildBoth(present, { ...model.finalSettings(atTip), variables: present.variables });
    return {
      ...builds,
      changes: located,
      hasNewSettings: true,
      between: early === "unchanged" ? undefined : early.after,
    };
  };
  return settle(objects, ownSource(objects, masked.own.install, true), check, TOO_DEEP);
}

function remainingIn({ final, dropped }: ClusterModel): FluxObject[] {
  return [...final.values()].filter((object) => !dropped.has(idOf(object)));
}

function ownSource(objects: readonly FluxObject[], install: InstallRef, isMerged: boolean): OwnChange {
  const [source, root] = [install.source, install.root].map((ref) => objects.find((one) => idOf(one) === idOf(ref)));
  const before = { kind: install.source.kind, spec: comparableSourceSpec(source?.spec) };
  const after = isMerged ? { ...before, afterOurCommit: true } : before;
  return { install, before, after, rootSpec: kustomizationSpec(root?.spec), managesItself: true };
}

/** The fields of a Kustomization that say which files it builds. */
function locationOf({ spec }: Manifest | FluxObject): JsonObject {
  const { sourceRef, path, components } = isObject(spec) ? spec : ({} as JsonObject);
  return { sourceRef, path, components };
}

/** A mask leads to no folder. So a Kustomization keeps its live location, unless that differs from the one `before`. */
function withLiveLocation(object: Manifest, before: Manifest | undefined, model: ClusterModel): Manifest {
  const live = isKustomization(object) ? model.live.get(idOf(object)) : undefined;
  if (!live || !before || canonicalJson(locationOf(before)) !== canonicalJson(locationOf(object))) return object;
  return { ...object, spec: { ...(object.spec as JsonObject), ...locationOf(live) } };
}

/** Stands for a Kustomization or a ConfigMap that may hold a secret, and that we cannot build. */
function unknownObject(ref: ObjectRef): Manifest {
  const unknown = { path: orUnknown(undefined) };
  return { ...manifestFor(ref), [isKustomization(ref) ? "spec" : "data"]: unknown };
}

async function compare(checker: Checker, present: BuildSettings | undefined, final: BuildSettings): Promise<Builds> {
  const builds = await checker.buildBoth(present, final);
  if (builds === "unchanged") return {};
  if (!final.artifact) return { notChecked: "its source is neither in the cluster nor in what could be built" };
  const { before, after } = builds;
  // What a Kustomization drops without pruning stays in the cluster.
  const changes =
    after?.objects && pair(before?.objects ?? [], after.objects).filter(([, now]) => now ?? final.spec.prune);
  return { present, before, after, changes, isReached: true };
}

function pair(before: readonly Manifest[], after: readonly Manifest[]): ObjectChange[] {
  const keyOf = (object: Manifest): string => `${groupOf(object.apiVersion)} ${idOf(object)}`;
  const [old, current] = [before, after].map((objects) => new Map(objects.map((object) => [keyOf(object), object])));
  return [...new Set([...before, ...after].map(keyOf))].map((key) => [old?.get(key), current?.get(key)]);
}
