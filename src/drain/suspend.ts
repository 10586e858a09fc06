import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject, isHelmRelease, isKustomization } from "../flux/model/kinds";
import { DRAINING, REQUESTED_AT } from "../flux/model/metadata";
import { suspendedByUs } from "../flux/operations/self-management";
import type { KubeClient } from "../kube/client";
import { annotation, condition } from "../kube/live";
import { inChunks } from "../lib/batch";

export function isSuspendedByOthers(live: FluxObject): boolean {
  return live.spec?.suspend === true && annotation(live, DRAINING) === undefined && !suspendedByUs(live);
}

/** Suspends Kustomizations and HelmReleases. Returns whether any was running. */
export async function suspendAll(
  cluster: KubeClient,
  namespace: string,
  owners: readonly FluxObject[],
): Promise<boolean> {
  // Suspending one that is being deleted would orphan its objects.
  const running = owners.filter(({ spec, metadata }) => !spec?.suspend && !metadata.deletionTimestamp);
  const patch = { metadata: { annotations: { [DRAINING]: namespace } }, spec: { suspend: true } };
  await inChunks(running, (live) => cluster.patch(live, patch));
  return running.length > 0;
}

/** Whether a reconciliation that began before the suspension may still apply something. */
export function isStillApplying(live: FluxObject): boolean {
  const { status, reason, message = "" } = condition(live, "Reconciling") ?? {};
  return status === "True" && reason === "Progressing" && !message.includes("health checks");
}

/** Resumes what the drain of the Flux in `namespace` has suspended, so that Flux applies everything again. */
export async function resumeAll(cluster: KubeClient, namespace: string): Promise<void> {
  const now = new Date().toISOString();
  const force = { [REQUESTED_AT]: now, "reconcile.fluxcd.io/forceAt": now };
  for (const kind of [FLUX_KINDS.helmRelease, FLUX_KINDS.kustomization]) {
    const suspended = (await cluster.list<FluxObject>(kind)).filter((live) => annotation(live, DRAINING) === namespace);
    await inChunks(suspended, (live) => {
      const annotations = { [DRAINING]: null, ...(mayNeedUpgrade(live) && force) };
      return cluster.patch(live, { metadata: { annotations }, spec: { suspend: null } });
    });
  }
}

/** Only an upgrade restores a Kustomization or a HelmRelease that is part of a chart. */
function mayNeedUpgrade(live: FluxObject): boolean {
  const holdsOwners = inventoryEntries(live).some((ref) => isKustomization(ref) || isHelmRelease(ref));
  return isHelmRelease(live) && (holdsOwners || !live.status?.inventory);
}
