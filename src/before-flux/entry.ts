import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import type { ErrorCode } from "../lib/error-codes";
import { Failure } from "../lib/failure";

/** An object, and the controller that will adopt it. */
export interface EntryObject {
  readonly manifest: Manifest;
  readonly manager: "kustomize-controller" | "helm-controller";
  /** Set when no CRD for its kind is known. An operator may register one, and Flux may install one later. */
  readonly lacksCrd?: boolean;
}

/** An entry of `beforeFlux` that Flux does not manage yet, as Flux would install it. */
export interface BuiltEntry {
  readonly ref: ObjectRef;
  /** With the namespaces, CRDs and other objects that the entry needs from elsewhere in the source. */
  readonly objects: readonly EntryObject[];
  /** Set when Flux would uninstall the entry if its workloads were not ready in time. */
  readonly mustBeReady: boolean;
  /** For the preview. */
  readonly notes: readonly string[];
}

export interface BuiltEntries {
  readonly entries: readonly BuiltEntry[];
  /** The values that have come from Secrets. */
  readonly secrets: readonly string[];
}

/** `fault` completes a sentence whose subject is the entry. */
export function entryFailure(
  entry: ObjectRef,
  code: ErrorCode,
  fault: string,
  remedy: string,
  evidence?: readonly string[],
): Failure {
  return new Failure({ code, cause: `${idOf(entry)} in beforeFlux ${fault}`, evidence, remedy });
}

/** Refuses an entry that Flux could not install either. */
export function invalidEntry(entry: ObjectRef, fault: string, evidence?: readonly string[]): Failure {
  return entryFailure(entry, "entry-invalid", fault, "Correct it in Git, and run `pulumi up` again.", evidence);
}

/** As it is written in the argument. */
export function asArgument({ kind, name, namespace = "" }: ObjectRef): string {
  return `{ kind: "${kind}", name: "${name}", namespace: "${namespace}" }`;
}
