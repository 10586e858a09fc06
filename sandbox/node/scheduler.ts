import type { Client } from "../cluster/client";
import type { NodeContext } from "./context";
import { podPath, timestamp, type Node, type Pod, type Taint } from "./objects";

export const NODE_NAME = "sandbox";

/** Binds a pod to the node, or marks it unschedulable in kube-scheduler's words. */
export async function schedule({ plane: { client }, events }: NodeContext, pod: Pod, node?: Node): Promise<void> {
  const { name, namespace } = pod.metadata;
  const obstacle = node && ((await unboundClaim(client, pod)) ?? findObstacle(pod, node));
  if (node && !obstacle) {
    await client.create(`${podPath(pod)}/binding`, { metadata: { name }, target: { kind: "Node", name: NODE_NAME } });
    const message = `Successfully assigned ${namespace}/${name} to ${NODE_NAME}`;
    events.record(pod, { type: "Normal", reason: "Scheduled", message });
    return;
  }
  const message = obstacle
    ? `0/1 nodes are available: ${obstacle}. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.`
    : "no nodes available to schedule pods";
  if (pod.status.conditions?.some((condition) => condition.message === message)) return;
  const condition = { type: "PodScheduled", status: "False", reason: "Unschedulable", message };
  await client.patch(`${podPath(pod)}/status`, {
    status: { conditions: [{ ...condition, lastTransitionTime: timestamp() }] },
  });
  events.record(pod, { type: "Warning", reason: "FailedScheduling", message });
}

async function unboundClaim(client: Client, { metadata, spec }: Pod): Promise<string | undefined> {
  for (const { persistentVolumeClaim: volume } of spec.volumes ?? []) {
    if (!volume) continue;
    const path = `/api/v1/namespaces/${metadata.namespace}/persistentvolumeclaims/${volume.claimName}`;
    const claim = await client.get<{ status: { phase: string } }>(path);
    if (claim?.status.phase !== "Bound") return "pod has unbound immediate PersistentVolumeClaims";
  }
  return undefined;
}

function findObstacle(pod: Pod, { metadata, spec }: Node): string | undefined {
  const cordon = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };
  if (spec.unschedulable && !tolerates(pod, cordon)) return "1 node(s) were unschedulable";
  const taint = spec.taints?.find((taint) => taint.effect !== "PreferNoSchedule" && !tolerates(pod, taint));
  if (taint) return "1 node(s) had untolerated taint(s)";
  const selected = Object.entries(pod.spec.nodeSelector ?? {}).every(
    ([key, value]) => metadata.labels?.[key] === value,
  );
  return selected ? undefined : "1 node(s) didn't match Pod's node affinity/selector";
}

function tolerates(pod: Pod, taint: Taint): boolean {
  return (pod.spec.tolerations ?? []).some(
    ({ key, effect, operator, value = "" }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === "Exists" || value === (taint.value ?? "")),
  );
}
