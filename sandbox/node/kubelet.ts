import * as http from "node:http";
import * as https from "node:https";
import { ApiError, type Client } from "../cluster/client";
import { LOOPBACK } from "../host/ports";
import type { Scope } from "../host/scope";
import { program } from "../programs";
import { report } from "../programs/report";
import type { NodeContext, NodeOptions } from "./context";
import { EventRecorder } from "./events";
import { inform } from "./informer";
import { serveLogs } from "./logs";
import { timestamp, type EndpointSlice, type Node, type Pod, type Service } from "./objects";
import { PodWorker } from "./pod";
import { NODE_NAME, schedule } from "./scheduler";
import { Services } from "./services";

const TICK_MS = 100;

/** Plays the cluster's one node: its scheduler, kubelet and kube-proxy. */
export async function startKubelet(scope: Scope, options: NodeOptions): Promise<void> {
  await Promise.all(options.controllers.map(program));
  const { client, certificates } = options.plane;
  const workers = new Map<string, PodWorker>();

  const logs = serveLogs((namespace, name, container, previous) => {
    const worker = [...workers.values()].find(
      ({ pod }) => pod.metadata.namespace === namespace && pod.metadata.name === name,
    );
    return worker?.containers.find(({ spec }) => spec.name === container)?.log(previous) ?? `pod "${name}" not found`;
  });
  await register(client, await scope.listen(https.createServer(certificates.server, logs)));

  const pods = inform<Pod>(scope, client, "/api/v1/pods");
  const nodes = inform<Node>(scope, client, "/api/v1/nodes");
  const context: NodeContext = {
    ...options,
    events: new EventRecorder(client),
    acceptingPort: await scope.listen(http.createServer((_, response) => response.writeHead(202).end())),
    services: new Services(
      options.clusterDomain,
      inform<Service>(scope, client, "/api/v1/services"),
      inform<EndpointSlice>(scope, client, "/apis/discovery.k8s.io/v1/endpointslices"),
      (uid) => workers.get(uid)?.containers[0]?.port,
    ),
  };

  let admitted = 0;
  async function sync(uid: string, pod: Pod | undefined): Promise<void> {
    if (!pod) {
      await workers.get(uid)?.stop("SIGKILL");
      workers.delete(uid);
    } else if (!pod.spec.nodeName) {
      await schedule(
        context,
        pod,
        nodes().find(({ metadata }) => metadata.name === NODE_NAME),
      );
    } else if (pod.spec.nodeName === NODE_NAME) {
      // Endpoints refuse loopback addresses. This one, from a range kept for documentation, is never dialled.
      const worker = workers.get(uid) ?? new PodWorker(context, pod, `192.0.2.${(admitted++ % 254) + 1}`);
      workers.set(uid, worker);
      await worker.sync(pod);
    }
  }

  // Pods do not wait for each other, and each has one sync under way at most. A failed one is tried again next tick.
  const busy = new Map<string, Promise<unknown>>();
  const timer = setInterval(() => {
    const current = new Map(pods().map((pod) => [pod.metadata.uid, pod]));
    for (const uid of new Set([...current.keys(), ...workers.keys()])) {
      if (busy.has(uid)) continue;
      const work = sync(uid, current.get(uid)).catch(reportUnlessStale);
      busy.set(
        uid,
        work.finally(() => busy.delete(uid)),
      );
    }
  }, TICK_MS);

  scope.defer(async () => {
    clearInterval(timer);
    await Promise.all(busy.values());
    await Promise.all([...workers.values()].map((worker) => worker.stop("SIGKILL")));
  });
}

/** A pod that was deleted or changed since we last saw it is no news. */
function reportUnlessStale(error: unknown): void {
  if (!(error instanceof ApiError && [404, 409].includes(error.status))) report(`kubelet: ${String(error)}`);
}

async function register(client: Client, port: number): Promise<void> {
  const labels = { "kubernetes.io/hostname": NODE_NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" };
  const capacity = { cpu: "8", memory: "16Gi", pods: "110" };
  await client.create("/api/v1/nodes", {
    metadata: { name: NODE_NAME, labels },
    status: {
      capacity,
      addresses: [{ type: "InternalIP", address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
      conditions: [{ type: "Ready", status: "True", reason: "KubeletReady", lastTransitionTime: timestamp() }],
    },
  });
  // Admission taints each new node as not ready, and the controller that would lift that is off.
  await client.patch(`/api/v1/nodes/${NODE_NAME}`, { spec: { taints: null } });
}
