import { annotation, KINDS, type LiveObject } from "../kube/live";
import type { ObjectRef } from "../kube/object";

// The guard is a ValidatingAdmissionPolicy and its binding. While an update changes a live Flux, it denies the deletions
// that have no consent.

export function guardRef(namespace: string): ObjectRef {
  return { ...KINDS.admissionPolicy, name: `flux-bootstrap-${namespace}` };
}

/** The annotation of the policy that holds its `GuardedRun`s, as JSON. */
export const GUARDED_RUNS = "flux-bootstrap/runs";

/** The arguments from before the guard was raised, and then those of each update that has run under it. */
export interface GuardedRun {
  /** A digest of the arguments that decide what Flux builds. */
  readonly program: string;
  /**
   * Objects that were created after this time are not guarded. They come from a change that did not finish, or from a
   * state on the way, so going back or going on has to remove them.
   */
  readonly since: string;
}

export function guardedRunsOf(policy: LiveObject | undefined): GuardedRun[] {
  return JSON.parse(annotation(policy, GUARDED_RUNS) ?? "[]") as GuardedRun[];
}

/** What a user can do about a guard that a failed update has left. */
export const WAYS_ON =
  "Run `pulumi up` again: as it is once the cause is mended, with the former arguments to go back, or with allowPrune to let objects go.";
