import { type KubeClient } from "../../kube/client";
import {
  annotation,
  type ContainerStatus,
  type Deployment,
  type Event,
  hasEnded,
  KINDS,
  type LiveObject,
  ownedBy,
  type Pod,
  type Termination,
} from "../../kube/live";
import { withFallback } from "../../lib/failure";

interface EndpointSlice extends LiveObject {
  readonly endpoints?:
    readonly { readonly addresses: readonly string[]; readonly conditions?: { readonly ready?: boolean } }[] | null;
}

export interface ObservedPod {
  readonly pod: Pod;
  /** The end of the crashed container's log, or else the last minute of the controller's log. Absent if it was not read. */
  readonly log?: string;
}

/** The objects that explain why a controller is in its current state. */
export interface PodsState {
  readonly namespace?: LiveObject;
  /** Only the pods of each Deployment's current revision, without those that have ended, as an evicted pod has. */
  readonly pods: readonly ObservedPod[];
  readonly replicaSets: readonly LiveObject[];
  /** The most recent event comes last. */
  readonly events: readonly Event[];
}

export async function readyAddresses(cluster: KubeClient, namespace: string, service: string): Promise<string[]> {
  const slices = await cluster.list<EndpointSlice>(KINDS.endpointSlice, {
    namespace,
    labelSelector: `kubernetes.io/service-name=${service}`,
  });
  const endpoints = slices.flatMap((slice) => slice.endpoints ?? []);
  return endpoints.filter(({ conditions }) => conditions?.ready !== false).flatMap(({ addresses }) => addresses);
}

const REVISION = "deployment.kubernetes.io/revision";

/** The ReplicaSet of a Deployment's current revision. */
interface CurrentReplicaSet {
  readonly deployment: string;
  readonly replicaSet: LiveObject;
  /** Without those that have ended or are being deleted. */
  readonly pods: readonly Pod[];
}

export async function readCurrentReplicaSets(
  cluster: KubeClient,
  namespace: string,
  deployments: readonly Deployment[],
): Promise<CurrentReplicaSet[]> {
  const [replicaSets, pods] = await Promise.all([
    cluster.list(KINDS.replicaSet, { namespace, metadataOnly: true }),
    cluster.list<Pod>(KINDS.pod, { namespace }),
  ]);
  return deployments.flatMap((deployment) =>
    replicaSets
      .filter((set) => ownedBy(deployment)(set) && annotation(set, REVISION) === annotation(deployment, REVISION))
      .map((replicaSet) => ({
        deployment: deployment.metadata.name,
        replicaSet,
        pods: pods.filter((pod) => ownedBy(replicaSet)(pod) && !hasEnded(pod)),
      })),
  );
}

/** `logsOf` names the Deployments whose logs are read even if their pods are ready. */
export async function readPods(
  cluster: KubeClient,
  namespace: string,
  deployments: readonly Deployment[],
  logsOf: readonly string[],
): Promise<PodsState> {
  const [liveNamespace, current, events] = await Promise.all([
    cluster.get({ ...KINDS.namespace, name: namespace }),
    readCurrentReplicaSets(cluster, namespace, deployments),
    withFallback(cluster.list<Event>(KINDS.event, { namespace, fieldSelector: "type=Warning", limit: 300 }), []),
  ]);
  const observed = current.flatMap(({ deployment, pods }) =>
    pods.map(async (pod) => ({ pod, log: await readLog(cluster, pod, logsOf.includes(deployment)) })),
  );
  return {
    namespace: liveNamespace,
    pods: await Promise.all(observed),
    replicaSets: current.map(({ replicaSet }) => replicaSet),
    events: events.toSorted((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? "")),
  };
}

export async function readLog(cluster: KubeClient, pod: Pod, evenIfHealthy = false): Promise<string | undefined> {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const crashed = [...initContainerStatuses, ...containerStatuses].find((container) => lastCrash(container));
  if (!crashed && !evenIfHealthy) return undefined;
  const query = crashed
    ? `container=${crashed.name}&previous=${String(!crashed.state?.terminated)}&tailLines=8`
    : "container=manager&sinceSeconds=60&tailLines=200";
  const path = `/api/v1/namespaces/${pod.metadata.namespace ?? ""}/pods/${pod.metadata.name}/log?limitBytes=500000&${query}`;
  return withFallback(cluster.text("GET", path, undefined, undefined, "*/*"), undefined);
}

/** How the container's last run ended, unless the container is ready again. */
export function lastCrash({ ready, state, lastState }: ContainerStatus): Termination | undefined {
  return ready ? undefined : (state?.terminated ?? lastState?.terminated);
}
