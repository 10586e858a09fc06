import { setTimeout as sleep } from "node:timers/promises";
import { PART_OF_FLUX } from "../flux/model/metadata";
import { type KubeClient } from "../kube/client";
import { hasEnded, KINDS, type Pod } from "../kube/live";
import { withFallback } from "../lib/failure";

const EVERY_MS = 200;

/** A pod that takes longer has a fault or stands by for the leader, and is left to the probe's own period. */
const MAX_REQUESTS_PER_POD = 50;

/**
 * The kubelet probes a controller's readiness every 10 s, and also whenever a pod changes that is not ready. So this
 * annotates such pods while `isWaiting` holds, and the gate ends seconds sooner on the same probe.
 */
export async function requestReadinessProbes(
  cluster: KubeClient,
  namespace: string,
  isWaiting: () => boolean,
  signal: AbortSignal,
): Promise<void> {
  const requests = new Map<string | undefined, number>();
  const request = async (pod: Pod): Promise<void> => {
    const count = requests.get(pod.metadata.uid) ?? 0;
    const isStarting = pod.status?.containerStatuses?.some(({ ready, state }) => !ready && state?.running);
    if (!isStarting || hasEnded(pod) || count >= MAX_REQUESTS_PER_POD) return;
    requests.set(pod.metadata.uid, count + 1);
    await cluster.annotate(pod, { "flux-bootstrap/probe-requested": new Date().toISOString() });
  };
  const round = async (): Promise<void> => {
    const pods = await cluster.list<Pod>(KINDS.pod, { namespace, labelSelector: PART_OF_FLUX });
    await Promise.all(pods.map(request));
  };
  while (await sleep(EVERY_MS, true, { signal }).catch(() => false)) {
    if (isWaiting()) await withFallback(round(), undefined);
  }
}
