import { FaultSet, type Undo } from "../host/fault";
import { appOf, hasEnded, type Pod } from "./objects";

/** The faults of a node. One that a node lacks throws. */
export interface NodeFaultSwitches {
  /** Images whose name contains `substring` are not found. Containers that run already keep running. */
  unpullableImage(substring: string): Undo;
  /** Every registry refuses connections. */
  refuseRegistry(): Undo;
  /** The controller is OOMKilled soon after each start. */
  outOfMemory(controller: string): Undo;
  /** kustomize-controller is refused by the source and notification Services, although their pods are ready. */
  refuseServices(): Undo;
  /** The current kustomize-controller pod, or else the first, times out on both Services. Its successor is fine. */
  stuckPod(): Undo;
  /** Like `stuckPod`, but the pod is refused. */
  refusedPod(): Undo;

  /** Simulated node only. The controller exits at each start. After the undo it still has to sit out its back-off. */
  crashLoop(controller: string): Undo;

  /** Real node only. The network plugin is not configured, so the node turns NotReady within seconds. */
  withholdCni(): Undo;
  /** Real node only. No Service has a route, the API server's included. */
  stopKubeProxy(): Undo;
  /** Real node only. Cluster DNS refuses queries. */
  stopDns(): Undo;
  /** Real node only. What pods send to the API server is dropped. */
  dropApiPackets(): Undo;
  /** Real node only. Removes the controller's pod before it can release its lease. Resolves to the pod's name. */
  killPod(controller: string): Promise<string>;
  /** Real node only. Writes 2 MiB to each emptyDir of the pod, and resolves to its name once the kubelet has evicted it. */
  evictPod(controller: string): Promise<string>;
}

/** What a test sees of either node. */
export interface RunningNode {
  faults: NodeFaultSwitches;
  /** All that the pods of a controller have logged, past pods too. */
  logs: (controller: string) => string;
  networkPluginPod?: object;
}

export const lacking = (node: "real" | "simulated") => (): never => {
  throw new Error(`The ${node} node does not have this fault`);
};

type Interference = "dropped" | "refused";

/** Decides, for either node, which pods cannot reach Flux's Services. */
export class ServiceFaults {
  private readonly refusing = new FaultSet<true>();
  private readonly stuck = new FaultSet<{ interference: Interference; victim?: string }>();

  readonly switches = {
    refuseServices: () => this.refusing.add(true),
    stuckPod: () => this.stuck.add({ interference: "dropped" }),
    refusedPod: () => this.stuck.add({ interference: "refused" }),
  } satisfies Partial<NodeFaultSwitches>;

  get refusesNewPods(): boolean {
    return this.refusing.active.length > 0;
  }

  /** What happens to the packets that a pod sends to Services, if anything does. */
  interference(pod: Pod): Interference | undefined {
    if (appOf(pod) !== "kustomize-controller" || hasEnded(pod)) return undefined;
    const { uid, deletionTimestamp } = pod.metadata;
    if (!deletionTimestamp) for (const fault of this.stuck.active) fault.victim ??= uid;
    const stuck = this.stuck.active.find(({ victim }) => victim === uid);
    if (stuck) return stuck.interference;
    return this.refusesNewPods ? "refused" : undefined;
  }
}

/** The faults of the simulated node. */
export class NodeFaults {
  readonly unpullable = new FaultSet<string>();
  readonly refusingRegistry = new FaultSet<true>();
  readonly crashing = new FaultSet<string>();
  readonly starved = new FaultSet<string>();
  readonly services = new ServiceFaults();

  readonly switches: NodeFaultSwitches = {
    ...this.services.switches,
    unpullableImage: (substring) => this.unpullable.add(substring),
    refuseRegistry: () => this.refusingRegistry.add(true),
    crashLoop: (controller) => this.crashing.add(controller),
    outOfMemory: (controller) => this.starved.add(controller),
    withholdCni: lacking("simulated"),
    stopKubeProxy: lacking("simulated"),
    stopDns: lacking("simulated"),
    dropApiPackets: lacking("simulated"),
    killPod: lacking("simulated"),
    evictPod: lacking("simulated"),
  };
}
