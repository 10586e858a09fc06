import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../host/child";
import { isolatedEnvironment } from "../host/environment";
import { Breaker, type Undo } from "../host/fault";
import { Forwarder } from "../host/forwarder";
import { LOOPBACK } from "../host/ports";
import { Scope } from "../host/scope";
import type { NodeOptions } from "../node/context";
import type { Controller } from "../node/controller";
import { NodeFaults, type NodeFaultSwitches, type RunningNode } from "../node/faults";
import { startKubelet } from "../node/kubelet";
import { LogStore } from "../node/logs";
import { NODE_NAME } from "../node/scheduler";
import { program } from "../programs";
import { findOnPath } from "../programs/path";
import { startRealNode } from "../real-node";
import { requireIsolation } from "../real-node/isolation";
import type { Client } from "./client";
import { startControlPlane, type ControlPlane } from "./control-plane";
import { certificateEntry, renderKubeconfig } from "./kubeconfig";

export interface ClusterOptions {
  /**
   * `true` runs the real source- and kustomize-controller, which need a Go build. With "simulated" every pod is
   * only reported ready. Both have a simulated kubelet. "real" is a real kubelet with containerd, which starts only under
   * sandbox/isolate.ts. Without a node, pods stay pending.
   */
  node?: boolean | "simulated" | "real";
  /** Also runs the real helm-controller. Without this, its pod only passes its probes. */
  helmController?: boolean;
  /** Simulated node only. Also runs the real notification-controller. */
  notificationController?: boolean;
  /** The domain under which Services resolve. Defaults to cluster.local. */
  clusterDomain?: string;
}

/** A service account, which is created if it is missing, or a user. Neither has rights until RBAC grants some. */
export type Identity = { serviceAccount: string; namespace?: string } | { user: string; groups?: string[] };

export interface Cluster extends Pick<Client, "get" | "list" | "create" | "apply" | "patch" | "delete" | "watch"> {
  /** The URL for users, which `cutApi` cuts. This object's own methods go around it. */
  server: string;
  caCertificate: string;
  /** An administrator's. */
  token: string;
  kubeconfig: string;
  kubeconfigPath: string;
  /** An administrator's certificate, its key, and a kubeconfig that holds both. */
  clientCertificate: { cert: string; key: string; kubeconfig: string };
  nodeName: string;
  /** Leads to the real notification-controller's Receivers, as an Ingress would. */
  webhookUrl: string;
  kubeconfigFor(identity: Identity): Promise<string>;
  /** A kubeconfig with the given user entry, such as `{ exec: … }`. */
  kubeconfigWith(user: object): string;
  /** Returns stdout, and throws if kubectl fails. */
  kubectl(...args: string[]): Promise<string>;
  /** All that the pods of a controller have logged, past pods too. */
  logs(controller: string): string;
  /** Real node only. The spec of a pod that ends `withholdCni`. */
  networkPluginPod?: object;
  faults: NodeFaultSwitches & {
    /** Users' connections to the API server break and are refused. Pods keep theirs. */
    cutApi(): Undo;
  };
  stop(): Promise<void>;
}

export function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  return Scope.open(async (scope) => {
    const realNode = options.node === "real";
    if (realNode) requireIsolation();
    const plane = await startControlPlane(scope, { realNode });
    const { client, token, directory, certificates } = plane;
    const front = new Forwarder(await scope.port(), () => plane.port);
    const breaker = new Breaker([front]);
    await front.open();
    // A cut that nothing undoes, so that a late undo cannot reopen the port.
    scope.defer(() => breaker.cut());

    const receiver: NodeOptions["receiver"] = {};
    const ingress = new Forwarder(await scope.port(), () => receiver.port);
    await ingress.open();
    scope.defer(() => {
      ingress.close();
    });

    const { faults, logs, networkPluginPod } = await startNode(scope, plane, options, receiver);

    const server = `https://${LOOPBACK}:${front.port}`;
    const kubeconfigWith = (user: object): string => renderKubeconfig(server, certificates.authority.cert, user);
    const [kubeconfigPath, directPath] = [join(directory, "kubeconfig"), join(directory, "direct.kubeconfig")];
    await writeFile(kubeconfigPath, kubeconfigWith({ token }), { mode: 0o600 });
    await writeFile(directPath, plane.kubeconfig(token), { mode: 0o600 });
    const { cert, key } = await certificates.client("certificate-admin", ["system:masters"]);
    const env = { ...isolatedEnvironment(), KUBECONFIG: directPath, KUBECACHEDIR: join(directory, "kubectl") };

    return {
      server,
      token,
      caCertificate: certificates.authority.cert,
      kubeconfig: kubeconfigWith({ token }),
      kubeconfigPath,
      clientCertificate: {
        cert,
        key,
        kubeconfig: kubeconfigWith(certificateEntry({ cert, key })),
      },
      nodeName: NODE_NAME,
      webhookUrl: `http://${LOOPBACK}:${ingress.port}`,
      get: client.get,
      list: client.list,
      create: client.create,
      apply: client.apply,
      patch: client.patch,
      delete: client.delete,
      watch: (path, resourceVersion) => client.watch(path, resourceVersion),
      kubeconfigWith,
      kubeconfigFor: async (identity) => kubeconfigWith(await credentials(plane, identity)),
      kubectl: async (...args) => run(await program("kubectl"), args, { env }),
      logs,
      networkPluginPod,
      faults: { ...faults, cutApi: () => breaker.cut() },
    } satisfies Omit<Cluster, "stop">;
  });
}

async function startNode(
  scope: Scope,
  plane: ControlPlane,
  options: ClusterOptions,
  receiver: NodeOptions["receiver"],
): Promise<RunningNode> {
  const { node, clusterDomain = "cluster.local" } = options;
  const controllers = await realControllers(options);
  if (node === "real") return startRealNode(scope, plane, { clusterDomain, controllers });
  const [faults, logs] = [new NodeFaults(), new LogStore()];
  if (node) await startKubelet(scope, { plane, faults, logs, clusterDomain, controllers, receiver });
  return { faults: faults.switches, logs: (controller) => logs.of(controller) };
}

async function realControllers({
  node,
  helmController,
  notificationController,
}: ClusterOptions): Promise<Controller[]> {
  if (node === "simulated") return [];
  const controllers: Controller[] = ["source-controller", "kustomize-controller"];
  if (helmController) controllers.push("helm-controller");
  if (notificationController) controllers.push("notification-controller");
  // No registry serves its module.
  if (node === true && (await findOnPath("source-watcher"))) controllers.push("source-watcher");
  return controllers;
}

async function credentials({ client, certificates }: ControlPlane, identity: Identity): Promise<object> {
  if ("user" in identity) return certificateEntry(await certificates.client(identity.user, identity.groups));
  const { serviceAccount: name, namespace = "default" } = identity;
  await client.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } });
  return { token: await client.tokenOf(namespace, name) };
}
