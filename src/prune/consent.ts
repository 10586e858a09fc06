import { allowPruneArgument, type Deletion, describeDeletions } from "../flux/model/deletion";
import { idOf } from "../kube/object";
import { describe, type Problem, withEvidence } from "../lib/failure";
import type { Desired } from "../plan/inputs";
import { AllowList } from "./allow-list";
import type { PruneFinding, PruneProof } from "./proof";

/** The kinds of Flux's own objects that `components` and `networkPolicy` remove. `component-removal` guards that. */
const OPTIONAL_KINDS = ["CustomResourceDefinition", "Deployment", "Service", "ServiceAccount", "NetworkPolicy"];

export interface PruneDecision {
  readonly refusals: readonly Problem[];
  /** The findings that go ahead only because the guard covers them. */
  readonly refusalsWithoutGuard: readonly Problem[];
  /** The Kustomizations that have to apply the change while the guard stands. */
  readonly mustApply: readonly string[];
  /** The Kustomizations whose findings have consent. */
  readonly mayPrune: readonly string[];
  /** Flux's own objects that the arguments no longer ask for. */
  readonly removedByArguments: readonly string[];
  readonly messages: readonly Message[];
  /** How many findings have consent, and how many Kustomizations could not be checked. */
  readonly consented: number;
  readonly unchecked: number;
}

interface Message {
  readonly level: "info" | "warn";
  readonly text: string;
}

export interface GuardState {
  /** Whether the cluster has the API for the guard. */
  readonly isAvailable: boolean;
  /** Whether an earlier update has left the guard. `allowPrune` may then name what that has denied. */
  readonly stands?: boolean;
  /** Objects that were created later may go without consent. */
  readonly since?: string;
}

/** Refuses each finding that has no consent, unless it is only a doubt and the guard reaches the Kustomization. */
export function decidePruning(desired: Desired, proof: PruneProof, guard: GuardState): PruneDecision {
  const allowList = new AllowList(desired.config.allowPrune, proof.parents);
  const needsConsent = (deletion: Deletion): boolean =>
    !isManagedByUs(desired, deletion) && !(guard.since !== undefined && (deletion.createdAt ?? "") > guard.since);
  const findings = proof.findings.map((finding) => ({ ...finding, deletions: finding.deletions.filter(needsConsent) }));

  const refusals: Problem[] = [];
  const refusalsWithoutGuard: Problem[] = [];
  const mustApply: string[] = [];
  const [consented, mayPrune, unchecked]: [string[], string[], string[]] = [[], [], []];
  for (const finding of withoutRepeats(findings)) {
    const { kustomization, doubt } = finding;
    const missingEntries = allowList.missingEntries(finding);
    const problem = problemOf(finding, allowPruneArgument(missingEntries));
    if (missingEntries.length === 0) {
      if (doubt?.isTransient) continue;
      consented.push(describe({ ...problem, remedy: "Remove the entries from allowPrune after this update." }));
      mayPrune.push(idOf(kustomization));
    } else if (!doubt || doubt.beyondGuard || !guard.isAvailable) {
      const beyondGuard = doubt && (doubt.beyondGuard ?? "the cluster has no ValidatingAdmissionPolicy API");
      const evidence = beyondGuard ? [`The guard cannot cover this, because ${beyondGuard}.`] : [];
      refusals.push(withEvidence(problem, ...evidence));
    } else {
      refusalsWithoutGuard.push(problem);
      mustApply.push(...doubt.mustApply);
      if (!doubt.isTransient) unchecked.push(`${idOf(kustomization)}: ${doubt.reason}`);
    }
  }

  // Consent to delete a Kustomization is no consent to what it might prune meanwhile.
  const deleted = findings.flatMap(({ doubt, deletions }) => (doubt ? [] : deletions.map(({ ref }) => idOf(ref))));
  const heading =
    "The prune proof could not check these. Flux will try them under the guard, which denies any deletion:";
  const infos = [...consented, ...(unchecked.length > 0 ? [[heading, ...unchecked].join("\n  ")] : [])];
  const unused = (guard.stands === true || desired.config.previewRef ? [] : allowList.unused()).map(
    (entry) => `allowPrune has ${entry}, which matches nothing that this run would prune. Remove the entry.`,
  );
  return {
    refusals,
    refusalsWithoutGuard,
    mustApply,
    mayPrune: mayPrune.filter((id) => !deleted.includes(id)),
    removedByArguments: proof.findings
      .flatMap(({ deletions }) => deletions)
      .filter((deletion) => isRemovedByArguments(desired, deletion))
      .map(({ ref }) => idOf(ref)),
    messages: [
      ...infos.map((text) => ({ level: "info" as const, text })),
      ...unused.map((text) => ({ level: "warn" as const, text })),
    ],
    consented: consented.length,
    unchecked: unchecked.length,
  };
}

function isRendered({ rendered }: Desired, { ref }: Deletion): boolean {
  return rendered.objects.some((object) => idOf(object) === idOf(ref));
}

function isRemovedByArguments(desired: Desired, deletion: Deletion): boolean {
  const isOptional = deletion.fluxInstance === desired.config.namespace && OPTIONAL_KINDS.includes(deletion.ref.kind);
  return isOptional && !isRendered(desired, deletion);
}

function isManagedByUs(desired: Desired, deletion: Deletion): boolean {
  // Where the source need not hold Flux, our objects are protected from pruning before the root builds from that source.
  return isRendered(desired, deletion)
    ? desired.config.source.ref !== undefined
    : isRemovedByArguments(desired, deletion);
}

/** If one finding deletes a Kustomization and lists its contents, the Kustomization's own finding would repeat them. */
function withoutRepeats(findings: readonly PruneFinding[]): PruneFinding[] {
  const emptied = (deletion: Deletion): string[] =>
    deletion.dependents.length > 0 ? [idOf(deletion.ref), ...deletion.dependents.flatMap(emptied)] : [];
  const going = new Map(
    findings.flatMap((finding) =>
      finding.doubt ? [] : finding.deletions.flatMap(emptied).map((id) => [id, finding] as const),
    ),
  );
  return findings.filter((finding) => {
    const other = going.get(idOf(finding.kustomization));
    const isRepeat = other !== undefined && !going.has(idOf(other.kustomization));
    return !isRepeat && (finding.deletions.length > 0 || finding.doubt?.isUnbounded);
  });
}

function problemOf({ kustomization, deletions, causes, doubt }: PruneFinding, consent: string): Problem {
  const id = idOf(kustomization);
  const listed = describeDeletions(deletions);
  if (doubt) {
    return {
      code: "prune",
      cause: `could not check what ${id} would prune: ${doubt.reason}`,
      evidence: listed.map((lines) => `At risk: ${lines.join("\n")}`),
      remedy: `Remove that cause, or check the change yourself with \`flux diff kustomization\`. To go ahead, set ${consent}.`,
    };
  }
  return {
    code: "prune",
    cause: `this change would make ${id} prune ${deletions.length === 1 ? "an object" : `${deletions.length} objects`}`,
    evidence: [...listed.flat(), ...(causes.length > 0 ? [`Cause: ${causes.join("; ")}`] : [])],
    remedy: `Keep these objects in what the Kustomization builds. To let them go, set ${consent}.`,
  };
}
