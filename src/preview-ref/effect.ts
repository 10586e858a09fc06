import type { Deletion } from "../flux/model/deletion";
import type { ObjectRef } from "../kube/object";
import type { Problem } from "../lib/failure";

/** What Flux would do to the objects of one Kustomization. Objects are given by `idOf`. */
export interface Effect {
  readonly kustomization: ObjectRef;
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly deletions: readonly Deletion[];
  /** Those of `deletions` that are a generated ConfigMap or Secret, and make way for its next version. */
  readonly superseded: readonly string[];
  /** The objects that leave the Kustomization, and that Flux does not prune. */
  readonly left: readonly string[];
  readonly notChecked: readonly NotChecked[];
  readonly problems: readonly Problem[];
}

export interface NotChecked {
  readonly reason: string;
  /** Without these, the reason applies to any object of the Kustomization. */
  readonly objects?: readonly string[];
}

/** Gives nothing when there are no such objects. */
export function about(reason: string, objects: readonly string[]): NotChecked[] {
  return objects.length > 0 ? [{ reason, objects: [...new Set(objects)] }] : [];
}
