import type { Deletion } from "../flux/model/deletion";
import { type ReleaseTarget, uninstallingField } from "../flux/model/helm-release";
import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject, isKustomization } from "../flux/model/kinds";
import { variableSourcesOf } from "../flux/model/variables";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { canonicalJson } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import { type ClusterModel, isBuildKind } from "./cluster-model";
import { type Move, type MoveFinder, moveFinder } from "./moves";
import type { Verdict } from "./verdict";
import type { Walk } from "./walk";

export interface PruneProof {
  /** Whether the run changes what a Flux builds that has applied something. */
  readonly hasChanges: boolean;
  readonly findings: readonly PruneFinding[];
  /** For each Kustomization, the one that has applied it, by `idOf`. */
  readonly parents: Readonly<Partial<Record<string, string>>>;
  /** The objects that move from one Kustomization to another, by `idOf`. */
  readonly moved: readonly string[];
}

export const NO_CHANGES: PruneProof = { hasChanges: false, findings: [], parents: {}, moved: [] };

/** What this run would make one Kustomization prune, or may make it prune. */
export interface PruneFinding {
  readonly kustomization: ObjectRef;
  readonly deletions: readonly Deletion[];
  /** The changes that lead to the deletions. */
  readonly causes: readonly string[];
  /** Set when the deletions are only at risk. */
  readonly doubt?: Doubt;
}

export interface Doubt {
  readonly reason: string;
  /** Set when the change may also reach other Kustomizations, or any object in the inventory. */
  readonly isUnbounded?: boolean;
  /** Set when the final state is safe, and only the way there is not. */
  readonly isTransient?: boolean;
  /** The Kustomizations that end the doubt by applying the change. */
  readonly mustApply: readonly string[];
  /** Why the guard does not help, if it does not. */
  readonly beyondGuard?: string;
}

type DeletionReader = (ref: ObjectRef) => Promise<Deletion | null>;

/** Asks the cluster which objects Flux would delete after the verdicts of the `walks`. */
export async function provePruning(
  objects: readonly FluxObject[],
  walks: readonly Walk[],
  read: DeletionReader,
): Promise<PruneProof> {
  const kustomizations = objects.filter(({ kind }) => kind === FLUX_KINDS.kustomization.kind);
  if (kustomizations.every((live) => inventoryEntries(live).length === 0)) return NO_CHANGES;
  const variableIds = new Set(objects.flatMap(variableSourcesOf).map(idOf));
  const affectsBuilds = (ref: ObjectRef): boolean => isBuildKind(ref) || variableIds.has(idOf(ref));

  const results = walks.map((walked) => {
    const context = { model: walked.model, findMoves: moveFinder(walked), read, affectsBuilds };
    return Promise.all([...walked.verdicts].map(([id, verdict]) => findingsOf(id, verdict, context)));
  });
  const all = (await Promise.all(results)).flat();
  // A mirror is checked twice, and mostly with the same result.
  const findings = new Map(all.flatMap((one) => one.findings).map((finding) => [canonicalJson(finding), finding]));
  return {
    hasChanges: true,
    findings: [...findings.values()],
    parents: parentsIn(kustomizations),
    moved: all.flatMap(({ moves }) => moves).map(({ deletion }) => idOf(deletion.ref)),
  };
}

export function parentsIn(objects: readonly FluxObject[]): PruneProof["parents"] {
  const childrenOf = (parent: FluxObject): [string, string][] =>
    inventoryEntries(parent)
      .filter(isKustomization)
      .map((child) => [idOf(child), idOf(parent)]);
  return Object.fromEntries(objects.filter(isKustomization).flatMap(childrenOf));
}

interface Context {
  readonly model: ClusterModel;
  readonly findMoves: MoveFinder;
  readonly read: DeletionReader;
  readonly affectsBuilds: (ref: ObjectRef) => boolean;
}

async function findingsOf(
  id: string,
  verdict: Verdict,
  { model, findMoves, read, affectsBuilds }: Context,
): Promise<{ findings: PruneFinding[]; moves: Move[] }> {
  const final = model.final.get(id);
  if (!final) return { findings: [], moves: [] };
  const live = model.live.get(id);
  const { prune, suspend, kubeConfig } = final.spec ?? {};
  const isRoot = id === idOf(model.own.install.root);
  const inventory = inventoryEntries(live);
  const deletionsOf = async (refs: readonly ObjectRef[]): Promise<Deletion[]> => {
    if (!prune) return [];
    if (kubeConfig) return refs.map((ref) => ({ ref, dependents: [], note: "in another cluster" }));
    return (await Promise.all(refs.map(read))).filter((deletion) => deletion !== null);
  };

  const findings: PruneFinding[] = [];
  const addDoubt = (deletions: readonly Deletion[], doubt: Doubt): void => {
    const isSuspended = suspend && !isRoot && !doubt.isTransient;
    const beyondGuard = kubeConfig ? "it applies to another cluster" : isSuspended ? "it is suspended" : undefined;
    findings.push({ kustomization: refOf(final), causes: [], deletions, doubt: { ...doubt, beyondGuard } });
  };

  const { going, moves } = findMoves(final, await deletionsOf(verdict.pruned));
  const deletions = [...going, ...uninstalls(model, verdict)];
  if (deletions.length > 0) findings.push({ kustomization: refOf(final), causes: verdict.causes, deletions });
  if (moves.length > 0) {
    const mustApply = [...new Set(moves.map(({ to }) => to))];
    const reason = `it may prune objects before ${mustApply.join(", ")} has taken them over`;
    addDoubt(
      moves.map(({ deletion }) => deletion),
      { reason, isTransient: true, mustApply },
    );
  }

  if (verdict.doubt) {
    const { reason, atRisk } = verdict.doubt;
    const [isUnbounded, threatened] = [!atRisk, await deletionsOf(atRisk ?? inventory)];
    if (threatened.length > 0 || (isUnbounded && inventory.some(affectsBuilds)))
      addDoubt(threatened, { reason, isUnbounded, mustApply: [id] });
  } else if (
    verdict.hasStatesBetween &&
    live &&
    [prune, live.spec?.prune].includes(true) &&
    !(suspend && live.spec?.suspend)
  ) {
    // The root and our own variables have their final state when the sync gate gives its verdict.
    const ownVariables = (model.own.variables ?? []).map(idOf);
    const { variables } = model.finalSettings(final);
    const endsWithRun =
      isRoot ||
      (final === live &&
        variableSourcesOf(final).every(
          (ref, index) => variables[index] === "live" || ownVariables.includes(idOf(ref)),
        ));
    const reason = "Flux may build it with a mixture of the old and the new spec, variables and files";
    addDoubt([], { reason, isUnbounded: true, isTransient: true, mustApply: endsWithRun ? [] : [id] });
  }
  return { findings, moves };
}

/** The HelmReleases whose change would make helm-controller uninstall their releases. */
function uninstalls(model: ClusterModel, { changes = [] }: Verdict): Deletion[] {
  return changes.flatMap(([, after]) => {
    const [live, final] = [model.live, model.final].map((objects) => after && objects.get(idOf(after)));
    if (live?.kind !== FLUX_KINDS.helmRelease.kind || !final || hasUnknown(final.spec)) return [];
    const field = uninstallingField(live, final.spec as ReleaseTarget);
    if (field === undefined) return [];
    const note = `whose Helm release would be uninstalled, because its ${field} changes`;
    return [{ ref: refOf(live), dependents: [], note, createdAt: live.metadata.creationTimestamp }];
  });
}
