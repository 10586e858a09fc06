import { idOf, type ObjectRef } from "../../kube/object";
import { atMost } from "../../lib/failure";

/** An object that would be deleted, with the objects that would go with it. */
export interface Deletion {
  readonly ref: ObjectRef;
  readonly dependents: readonly Deletion[];
  /** Says what else goes, where `dependents` cannot list it. */
  readonly note?: string;
  readonly createdAt?: string;
  /** The `app.kubernetes.io/instance` label of an object that is part of a Flux. */
  readonly fluxInstance?: string;
}

const MAX_DEPENDENT_LINES = 100;

/** One line for each object. An object can go both with its Kustomization and with its namespace, and is listed once. */
export function describeDeletions(deletions: readonly Deletion[]): string[][] {
  const listed = new Set(deletions.map(({ ref }) => idOf(ref)));
  const linesOf = ({ ref, dependents, note }: Deletion): string[] => {
    const unlisted = dependents.filter((dependent) => !listed.has(idOf(dependent.ref)));
    for (const dependent of unlisted) listed.add(idOf(dependent.ref));
    const head = [idOf(ref), note, unlisted.length > 0 && "and with it:"].filter(Boolean).join(", ");
    return [head, ...atMost(MAX_DEPENDENT_LINES, unlisted.flatMap(linesOf)).map((line) => `  ${line}`)];
  };
  return deletions.map(linesOf);
}

/** The argument as the user would write it. */
export function allowPruneArgument(entries: readonly string[]): string {
  return `allowPrune: [${entries.map((entry) => JSON.stringify(entry)).join(", ")}]`;
}

/** The deletions and all that goes with them. */
export function withDependents(deletions: readonly Deletion[]): Deletion[] {
  return deletions.flatMap((deletion) => [deletion, ...withDependents(deletion.dependents)]);
}
