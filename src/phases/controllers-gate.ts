import { unreadyWorkloads } from "../before-flux/workloads";
import { serviceAccountsIn } from "../flux/model/controllers";
import { SYNC_KINDS } from "../flux/model/kinds";
import { deleteLeftovers, disownSecrets, removeFormerCredentials } from "../flux/operations/leftovers";
import { restartIfOlderThan } from "../flux/operations/restart-controller";
import { KINDS } from "../kube/live";
import { idOf, refOf } from "../kube/object";
import { digest } from "../lib/digest";
import { Failure } from "../lib/failure";
import { lateObjectsApplier } from "./before-flux";
import type { Phase } from "./inputs";
import { awaitAdmission, logRemoved, onCluster, openGate } from "./phase";

/** The sync gate waits for the other controllers, which can start while Flux syncs. */
const NEEDED_TO_SYNC = ["source-controller", "kustomize-controller", "notification-controller"];

/** A digest of each service account's annotations, by its name. */
export type AnnotationDigests = Partial<Record<string, string>>;

/** Waits until the controllers that a sync needs are rolled out, and their Services have endpoints. */
export async function controllersGate(
  phase: Phase,
  previous: AnnotationDigests | undefined,
): Promise<AnnotationDigests> {
  const { plan, cluster, step } = phase;
  const digests = await restartControllers(phase, previous);
  // A leftover network policy or credential may be what keeps Flux from syncing.
  await removeLeftovers(phase);
  // The sync objects could not be checked before their CRDs were served.
  await awaitAdmission(phase, (kind) => SYNC_KINDS.includes(kind));

  const gate = openGate(phase, plan.controllers);
  const applyLateObjects = lateObjectsApplier(phase);
  await gate.wait("the controllers", [KINDS.deployment, KINDS.endpointSlice], async () => {
    await applyLateObjects();
    const controllers = await gate.readControllers();
    const blocked = controllers.unavailable.some(({ component }) => NEEDED_TO_SYNC.includes(component));
    if (blocked) throw await gate.explain(controllers.symptoms, controllers);
    // Flux would uninstall such a release if its install timed out, so Flux gets to see it only once it runs.
    const unready = await unreadyWorkloads(
      cluster,
      plan.beforeFlux.entries.filter(({ mustBeReady }) => mustBeReady),
    );
    const symptoms = unready.map(({ entry }) => ({
      from: "child" as const,
      subject: idOf(entry),
      text: "is not ready",
    }));
    if (symptoms.length > 0) throw withWayOn(await gate.explain(symptoms, controllers));
  });
  step.report("The controllers that sync are available");
  return digests;
}

function withWayOn({ problem }: Failure): Failure {
  const wayOn =
    "If it can only get ready once Flux runs, set its install.strategy.name to RetryOnFailure, so that a failed install does not uninstall it.";
  return new Failure({ ...problem, remedy: `${problem.remedy} ${wayOn}` });
}

/** Restarts the controllers whose service account has new annotations. A cloud injects the identity only into new pods. */
async function restartControllers(phase: Phase, previous: AnnotationDigests | undefined): Promise<AnnotationDigests> {
  const { config, plan, cluster, step } = phase;
  const manifests = plan.objects.map(({ manifest }) => manifest);
  const accounts = manifests.filter(({ kind }) => kind === KINDS.serviceAccount.kind);
  const digests = Object.fromEntries(
    accounts.map(({ metadata }) => [metadata.name, digest(metadata.annotations ?? {})]),
  );
  for (const [name, account] of Object.entries(serviceAccountsIn(manifests))) {
    // The stored digest also knows of a change that a failed run has applied.
    const before = previous?.[account];
    if (before === undefined ? !plan.reannotatedAccounts.includes(account) : before === digests[account]) continue;
    const deployment = { ...KINDS.deployment, name, namespace: config.namespace };
    if (await onCluster(phase, () => restartIfOlderThan(cluster, deployment, account)))
      step.log("info", `Restarted ${idOf(deployment)}, because the annotations of its service account have changed.`);
  }
  return digests;
}

/** Removes the objects, annotations and Secret keys that the arguments no longer ask for. */
function removeLeftovers(phase: Phase): Promise<void> {
  const { config, desired, plan, cluster } = phase;
  const secret = desired.secrets.find(({ metadata }) => metadata.name === config.secretNames.source);
  return onCluster(phase, async () => {
    logRemoved(phase, await deleteLeftovers(cluster, plan.ownObjects));
    await disownSecrets(cluster, plan.ownObjects);
    if (secret) await removeFormerCredentials(cluster, refOf(secret), Object.keys(secret.data ?? {}));
  });
}
