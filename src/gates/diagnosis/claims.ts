import type { KubeClient } from "../../kube/client";
import { type Event, KINDS, type LiveObject, type Pod } from "../../kube/live";
import { type Json, objectsAt } from "../../lib/json";
import { type Symptom, symptom } from "./symptoms";

/** The claims that keep `pods` from starting. The event that says why is often not a warning. */
export async function pendingClaims(cluster: KubeClient, namespace: string, pods: readonly Pod[]): Promise<Symptom[]> {
  const pending = pods.filter(({ status }) => status?.phase === "Pending").map(({ spec }) => spec as Json);
  const names = objectsAt(pending, "volumes", "persistentVolumeClaim").map(({ claimName }) => claimName);
  if (names.length === 0) return [];
  const claims = await cluster.list<LiveObject<object, { phase: string }>>(KINDS.claim, { namespace });
  const symptoms = claims
    .filter(({ metadata, status }) => names.includes(metadata.name) && status?.phase === "Pending")
    .map(async (claim) => {
      const fieldSelector = `involvedObject.uid=${claim.metadata.uid ?? ""}`;
      const events = await cluster.list<Event>(KINDS.event, { namespace, fieldSelector });
      const { reason, message = "no volume is bound to it" } = events.at(-1) ?? {};
      // Such a claim waits for its pod, and not the pod for the claim.
      return reason === "WaitForFirstConsumer" ? [] : [symptom("object", claim, `is Pending: ${message}`)];
    });
  return (await Promise.all(symptoms)).flat();
}
