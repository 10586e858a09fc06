import type { KubeClient } from "../../kube/client";
import { condition, KINDS, type LiveObject } from "../../kube/live";
import type { PodsState } from "./pods";
import { type Symptom, symptom } from "./symptoms";

type Node = LiveObject<{ taints: readonly { key: string }[] }>;

/** One symptom if every node lacks what a new cluster gets from an add-on. The scheduler's message does not say so. */
export async function uninitializedNodes(cluster: KubeClient, { pods, events }: PodsState): Promise<Symptom[]> {
  const isWaiting = pods.some(
    ({ pod }) =>
      condition(pod, "PodScheduled")?.status === "False" ||
      events.some(
        ({ involvedObject, reason }) => involvedObject.uid === pod.metadata.uid && reason === "NetworkNotReady",
      ),
  );
  const nodes = isWaiting ? await cluster.list<Node>(KINDS.node, { limit: 100 }) : [];
  const symptoms = nodes.flatMap((node) => {
    const text = stateOf(node);
    return text === undefined ? [] : symptom("node", node, text);
  });
  return symptoms.length === nodes.length ? symptoms.slice(0, 1) : [];
}

function stateOf(node: Node): string | undefined {
  const { status, message = "" } = condition(node, "Ready") ?? {};
  if (status === "False" && message.includes("NetworkReady=false")) return `waits for a network plugin: ${message}`;
  const taints = node.spec?.taints?.map(({ key }) => key) ?? [];
  const cloud = taints.find((key) => key === "node.cloudprovider.kubernetes.io/uninitialized");
  if (cloud) return `waits for a cloud controller: it has the taint ${cloud}`;
  const network = taints.find((key) =>
    /^node\.(cilium\.io\/agent-not-ready|kubernetes\.io\/network-unavailable)$/.test(key),
  );
  return network && `waits for a network plugin: it has the taint ${network}`;
}
