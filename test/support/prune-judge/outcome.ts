import { type Case, describeCase } from "./case";

/** What the runs said about one case, beside what Flux did to it. */
export interface Outcome {
  case: Case;
  /** The entries of `allowPrune` that the proof and the guard asked for. */
  refusedByProof: string[];
  refusedByGuard: string[];
  /** Objects that no longer exist under their names. */
  deleted: string[];
  /** Objects whose UIDs are gone, and that no refusal had listed. */
  lost: string[];
  /** Whether one of its Kustomizations no longer builds. */
  isBroken: boolean;
}

export const isHarmless = ({ deleted, isBroken }: Outcome) => deleted.length === 0 && !isBroken;
export const isRefused = ({ refusedByProof, refusedByGuard }: Outcome) =>
  refusedByProof.length + refusedByGuard.length > 0;

export function totals(outcomes: Outcome[]) {
  const count = (matches: (outcome: Outcome) => boolean) => outcomes.filter(matches).length;
  return {
    changes: outcomes.length,
    destructive: count(({ deleted }) => deleted.length > 0),
    harmless: count(isHarmless),
    harmlessButRefused: count((outcome) => isHarmless(outcome) && isRefused(outcome)),
    refusedByProof: count(({ refusedByProof }) => refusedByProof.length > 0),
    refusedByGuard: count(({ refusedByGuard }) => refusedByGuard.length > 0),
    deletedObjects: outcomes.flatMap(({ deleted }) => deleted).length,
    lostObjects: outcomes.flatMap(({ lost }) => lost).length,
  };
}

export function describeOutcome(outcome: Outcome): string {
  const line = (title: string, ids: string[]) => `${title}: ${ids.join(", ") || "nothing"}\n`;
  return [
    line("Lost without consent", outcome.lost),
    line("Flux deleted", outcome.deleted),
    line("The proof refused", outcome.refusedByProof),
    line("The guard refused", outcome.refusedByGuard),
    describeCase(outcome.case),
  ].join("");
}
