import type { InstallRef } from "../flux/model/install-ref";
import { INSTANCE, instanceSelector, PART_OF_FLUX } from "../flux/model/metadata";
import type { OwnObjects } from "../flux/model/own-objects";
import { objectsToDeleteOnDestroy } from "../flux/operations/leftovers";
import { liftGuard } from "../guard/lift";
import type { KubeClient } from "../kube/client";
import { type Crd, kindDefinedBy, KINDS, type LiveObject } from "../kube/live";
import { idOf } from "../kube/object";
import { Failure } from "../lib/failure";
import { retry, type RetryContext } from "../lib/retry";

/** A pod on a lost node never terminates. It can do no harm without its service account, which is deleted next. */
const POD_TERMINATION_MS = 75_000;

/**
 * Removes Flux and leaves what Flux deployed. Pulumi's own order would delete the root Kustomization first, and Flux
 * would then prune everything. Each stage can be run again after an interruption.
 */
export async function uninstall(
  cluster: KubeClient,
  install: InstallRef,
  ownObjects: OwnObjects,
  context: RetryContext,
): Promise<void> {
  const { namespace } = install;
  const selection = { namespace, labelSelector: instanceSelector(namespace), metadataOnly: true };
  const stage = (goal: string, work: () => Promise<unknown>): Promise<unknown> =>
    retry(goal, context, work, { maxDelay: 500, quiet: true });

  const waitForPodsUntil = Math.min(Date.now() + POD_TERMINATION_MS, context.deadline - 15_000);
  await stage("the controllers to stop", async () => {
    await cluster.patch(install.root, { spec: { suspend: true } });
    await deleteAll(cluster, await cluster.list(KINDS.deployment, selection));
    const pods = await cluster.list(KINDS.pod, selection);
    if (pods.length > 0 && Date.now() < waitForPodsUntil) throw notDeletedYet(pods);
  });
  await stage("Flux's accounts to go", async () => {
    const objects = await objectsToDeleteOnDestroy(cluster, ownObjects);
    await deleteAll(
      cluster,
      objects.filter(({ kind }) => kind === "ServiceAccount" || kind === "ClusterRoleBinding"),
    );
  });
  // Only now can Flux no longer finish the deletions that the guard has denied.
  await stage("the guard to go", () => liftGuard(cluster, namespace));
  await stage("Flux's CRDs to go", () => deleteCrds(cluster, install, context));
  await stage("Flux's other objects to go", async () =>
    deleteAll(cluster, await objectsToDeleteOnDestroy(cluster, ownObjects)),
  );
}

async function deleteCrds(cluster: KubeClient, install: InstallRef, context: RetryContext): Promise<void> {
  const otherInstalls = await cluster.list(KINDS.deployment, {
    labelSelector: `${PART_OF_FLUX},${INSTANCE},${INSTANCE}!=${install.namespace}`,
    metadataOnly: true,
  });
  if (otherInstalls.length > 0) {
    context.report(`Keeping the CRDs for ${otherInstalls.map(idOf).join(", ")}`);
    for (const ref of [install.root, install.source]) {
      await cluster.patch(ref, { metadata: { finalizers: null } });
      await cluster.delete(ref);
    }
    return;
  }
  // Found by label, because the program no longer holds the CRDs of a controller that was removed earlier.
  const crds = await cluster.list<Crd>(KINDS.crd, { labelSelector: PART_OF_FLUX });
  for (const crd of crds) {
    const objects = await cluster.list(kindDefinedBy(crd), { metadataOnly: true });
    for (const live of objects.filter(({ metadata }) => metadata.finalizers?.length)) {
      await cluster.patch(live, { metadata: { finalizers: null } });
    }
  }
  await deleteAll(cluster, crds);
  if (crds.length > 0) throw notDeletedYet(crds);
}

async function deleteAll(cluster: KubeClient, objects: readonly LiveObject[]): Promise<void> {
  await Promise.all(objects.filter(({ metadata }) => !metadata.deletionTimestamp).map((live) => cluster.delete(live)));
}

function notDeletedYet(objects: readonly LiveObject[]): Failure {
  return new Failure({
    code: "teardown-stuck",
    cause: `${objects.length} left`,
    evidence: objects.map((live) => `${idOf(live)} ${(live.metadata.finalizers ?? []).join(" ")}`.trim()),
    remedy: "Look at these with `kubectl describe`, then run `pulumi destroy` again.",
    retryForSeconds: Infinity,
  });
}
