import { comparableSourceSpec, kustomizationSpec } from "../flux/build/specs";
import { buildsFrom, type InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { commitOf } from "../flux/model/revision";
import { groupOf, idOf, type Manifest } from "../kube/object";
import type { Build, ProofReader } from "../prune/build";
import { Checker, hasSameSettings, hasUnknownInputs } from "../prune/check";
import type { BuildSettings, ClusterModel, ObjectChange, OwnChange } from "../prune/cluster-model";
import { settle } from "../prune/walk";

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

/** What the merge changes in a cluster that has applied the tip. */
export function walkToMerge({ model }: Walked, reader: ProofReader): Promise<Walked> {
  const objects = [...model.final.values()].filter((object) => !model.dropped.has(idOf(object)));
  const checker = new Checker(reader);
  const check = async (merged: ClusterModel, object: FluxObject): Promise<Builds> => {
    const atTip = merged.live.get(idOf(object));
    const [present, final] = [atTip && merged.presentSettings(atTip), merged.finalSettings(object)];
    const builds = await compare(checker, present, final);
    if (!atTip || !present || hasSameSettings(present, final)) return builds;
    const early = await checker.buildBoth(present, { ...merged.finalSettings(atTip), variables: present.variables });
    if (early === "unchanged") return builds;
    return { ...builds, between: early.after };
  };
  return settle(objects, ownSource(objects, model.own.install, true), check, TOO_DEEP);
}

function ownSource(objects: readonly FluxObject[], install: InstallRef, isMerged: boolean): OwnChange {
  const [source, root] = [install.source, install.root].map((ref) => objects.find((one) => idOf(one) === idOf(ref)));
  const before = { kind: install.source.kind, spec: comparableSourceSpec(source?.spec) };
  const after = isMerged ? { ...before, afterOurCommit: true } : before;
  return { install, before, after, rootSpec: kustomizationSpec(root?.spec), managesItself: true };
}

async function compare(checker: Checker, present: BuildSettings | undefined, final: BuildSettings): Promise<Builds> {
  if (hasUnknownInputs(final)) return { notChecked: "its spec depends on a variable that could not be read" };
  const builds = await checker.buildBoth(present, final);
  if (builds === "unchanged") return {};
  if (!final.artifact) return { notChecked: "its source is neither in the cluster nor in what could be built" };
  const { before, after } = builds;
  // What a Kustomization drops without pruning stays in the cluster.
  const changes =
    after?.objects && pair(before?.objects ?? [], after.objects).filter(([, now]) => now ?? final.spec.prune);
  return { present, before, after, changes, isReached: true };
}

const keyOf = (object: Manifest): string => `${groupOf(object.apiVersion)} ${idOf(object)}`;

function pair(before: readonly Manifest[], after: readonly Manifest[]): ObjectChange[] {
  const [old, current] = [before, after].map((objects) => new Map(objects.map((object) => [keyOf(object), object])));
  return [...new Set([...before, ...after].map(keyOf))].map((key) => [old?.get(key), current?.get(key)]);
}
