import { entriesAsCause } from "../before-flux/deeper-cause";
import type { Controller } from "../flux/model/controllers";
import { SYNC_KINDS } from "../flux/model/kinds";
import { secretValues } from "../flux/model/variables";
import { checkAdmission } from "../flux/operations/check-admission";
import { Gate } from "../gates/gate";
import { KINDS } from "../kube/live";
import type { Manifest } from "../kube/object";
import { Failure, problemIn } from "../lib/failure";
import { redactProblem } from "../lib/redact";
import { retry } from "../lib/retry";
import type { Phase } from "./inputs";

/** Runs one task of a phase with retries, and shows `status` meanwhile. */
export function onCluster<T>({ step }: Phase, work: () => Promise<T>, status?: string): Promise<T> {
  return retry("the cluster", step.next(status), work);
}

/** The planned objects whose kind is selected, as Pulumi will apply them. */
export function plannedObjects({ plan }: Phase, select: (kind: string) => boolean): Manifest[] {
  return plan.objects
    .filter(({ manifest }) => select(manifest.kind))
    .map(({ manifest: { metadata, ...manifest }, liveAnnotations }) => ({
      ...manifest,
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...liveAnnotations } },
    }));
}

/** A webhook may quote a Secret. Its values are not redacted from the whole phase, since a public key is among them. */
export function withoutValuesOf<T>(object: Manifest, request: Promise<T>): Promise<T> {
  return request.catch((error: unknown) => {
    const problem = problemIn(error);
    throw new Failure({ ...problem, ...redactProblem(problem, secretValues(object)) });
  });
}

/** Leaves out the CRDs, and the source and the root, which cannot be checked before their CRDs are served. */
export const isCheckedFirst = (kind: string): boolean => kind !== KINDS.crd.kind && !SYNC_KINDS.includes(kind);

/** Waits until admission control accepts the objects. The Kubernetes provider would fail at once, and name no remedy. */
export async function awaitAdmission(phase: Phase, select: (kind: string) => boolean): Promise<void> {
  const objects = plannedObjects(phase, select);
  await onCluster(phase, () =>
    Promise.all(objects.map((object) => withoutValuesOf(object, checkAdmission(phase.cluster, object)))),
  );
}

export function openGate(phase: Phase, controllers: readonly Controller[], expected?: string): Gate {
  const { install, clusterDomain, maxRestarts, source } = phase.config;
  const diagnosis = { clusterDomain, syncKey: phase.syncKey, usesCloudIdentity: source.usesCloudIdentity };
  const input = { ...diagnosis, usesMirror: source.isMirror, expected, install, controllers, maxRestarts };
  return new Gate(phase.cluster, { ...input, deeperCause: entriesAsCause(phase) }, phase.step.next());
}

export function logRemoved({ step }: Phase, ids: readonly string[]): void {
  if (ids.length > 0) step.log("info", `Removed ${ids.join(", ")}, which the arguments no longer ask for.`);
}
