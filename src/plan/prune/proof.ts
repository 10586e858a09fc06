import { inventoryEntries } from "../../flux/model/inventory";
import type { FluxObject } from "../../flux/model/kinds";
import { variableSourcesOf } from "../../flux/model/variables";
import type { Deletion } from "../../flux/operations/read-deletions";
import { idOf, type ObjectRef, refOf } from "../../kube/object";
import { cached } from "../../lib/batch";
import { canonicalJson } from "../../lib/json";
import type { ProofReader } from "./build";
import { isBuildKind, type OwnChange } from "./scenarios";
import { type KustomizationVerdict, walk } from "./walk";

export interface PruneProof {
  readonly findings: readonly PruneFinding[];
  /** For each Kustomization, the one that has applied it, by `idOf`. */
  readonly parents: Readonly<Partial<Record<string, string>>>;
}

/** What this run would make one Kustomization prune, or may make it prune. */
export interface PruneFinding {
  readonly kustomization: ObjectRef;
  readonly deletions: readonly Deletion[];
  /** The changes that lead to the deletions. */
  readonly causes: readonly string[];
  /** Set when the deletions are only at risk, with the reason why the change could not be checked. */
  readonly unverifiable?: string;
  /** Set when the unchecked change may also reach other Kustomizations, or any object in the inventory. */
  readonly unbounded?: boolean;
}

type DeletionReader = (ref: ObjectRef) => Promise<Deletion | null>;

/** Gives every Kustomization a verdict for each of `changes`, and asks the cluster which objects Flux would then delete. */
export async function provePruning(
  objects: readonly FluxObject[],
  changes: readonly OwnChange[],
  reader: ProofReader & { readonly deletion: DeletionReader },
): Promise<PruneProof> {
  const verdicts = (await Promise.all(changes.map((change) => walk(objects, change, reader)))).flat();
  const byKustomization = new Map<FluxObject, KustomizationVerdict[]>();
  for (const entry of verdicts) cached(byKustomization, entry.kustomization, () => []).push(entry);
  const variableIds = new Set(objects.flatMap(variableSourcesOf).map(idOf));
  const affectsBuilds = (ref: ObjectRef): boolean => isBuildKind(ref) || variableIds.has(idOf(ref));

  const findings = [...byKustomization].flatMap(([live, entries]) => [
    certainFinding(live, entries, reader.deletion),
    unverifiableFinding(live, entries, reader.deletion, affectsBuilds),
  ]);
  const kustomizations = objects.filter(({ kind }) => kind === "Kustomization");
  const parents = kustomizations.flatMap((parent) =>
    inventoryEntries(parent)
      .filter(({ kind }) => kind === "Kustomization")
      .map((child) => [idOf(child), idOf(parent)] as const),
  );
  return {
    findings: (await Promise.all(findings)).filter((finding) => finding !== undefined),
    parents: Object.fromEntries(parents),
  };
}

async function certainFinding(
  live: FluxObject,
  verdicts: readonly KustomizationVerdict[],
  read: DeletionReader,
): Promise<PruneFinding | undefined> {
  const pruning = verdicts.flatMap(({ verdict, prunes, isFinal }) =>
    verdict.verdict === "built" && prunes && verdict.pruned.length > 0 ? [{ ...verdict, isFinal }] : [],
  );
  const causes = [...new Set(pruning.flatMap((verdict) => verdict.causes))];
  if (!pruning.some(({ isFinal }) => isFinal))
    causes.push("Flux can reconcile it before the rest of the change is applied");
  const deletions = await deletionsOf(
    live,
    pruning.flatMap(({ pruned }) => pruned),
    read,
  );
  return deletions.length > 0 ? { kustomization: refOf(live), causes, deletions } : undefined;
}

async function unverifiableFinding(
  live: FluxObject,
  verdicts: readonly KustomizationVerdict[],
  read: DeletionReader,
  affectsBuilds: (ref: ObjectRef) => boolean,
): Promise<PruneFinding | undefined> {
  const inventory = inventoryEntries(live);
  // A temporary scenario on which Flux fails prunes nothing.
  const doubts = verdicts.flatMap(({ verdict, prunes, isFinal }) =>
    verdict.verdict === "unverifiable" && (isFinal || !verdict.fluxFails) ? [{ ...verdict, prunes }] : [],
  );
  const unbounded = doubts.some(({ missingFromBuild }) => !missingFromBuild);
  const atRisk = doubts.filter(({ prunes }) => prunes).flatMap(({ missingFromBuild }) => missingFromBuild ?? inventory);
  const deletions = await deletionsOf(live, atRisk, read);
  const reachesOthers = unbounded && inventory.some(affectsBuilds);
  if (deletions.length === 0 && !reachesOthers) return undefined;
  return { kustomization: refOf(live), causes: [], deletions, unverifiable: doubts.at(-1)?.reason, unbounded };
}

async function deletionsOf(live: FluxObject, refs: readonly ObjectRef[], read: DeletionReader): Promise<Deletion[]> {
  const unique = [...new Map(refs.map((ref) => [canonicalJson(ref), ref])).values()];
  // The objects of a Kustomization with a kubeConfig are in a cluster that we cannot read.
  if (live.spec?.kubeConfig) return unique.map((ref) => ({ ref, dependents: [], note: "in another cluster" }));
  return (await Promise.all(unique.map((ref) => read(ref)))).filter((deletion) => deletion !== null);
}
