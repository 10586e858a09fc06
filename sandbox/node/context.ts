import type { ControlPlane } from "../cluster/control-plane";
import type { Controller } from "./controller";
import type { EventRecorder } from "./events";
import type { NodeFaults } from "./faults";
import type { LogStore } from "./logs";
import type { Services } from "./services";

export interface NodeOptions {
  plane: ControlPlane;
  faults: NodeFaults;
  logs: LogStore;
  clusterDomain: string;
  /** The controllers that really run. Every other container is simulated. */
  controllers: readonly Controller[];
  /** Where the latest notification-controller serves its Receivers. */
  receiver: { port?: number };
}

/** What all pods on the node share. */
export interface NodeContext extends NodeOptions {
  events: EventRecorder;
  services: Services;
  /** The port on which every simulated container answers 202. */
  acceptingPort: number;
}
