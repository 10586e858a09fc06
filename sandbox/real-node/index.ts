import { rmSync, writeFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { flags, type ControlPlane } from "../cluster/control-plane";
import { run } from "../host/child";
import { Breaker, type Switchable } from "../host/fault";
import type { Scope } from "../host/scope";
import { waitFor } from "../host/wait";
import type { NodeOptions } from "../node/context";
import { lacking, type RunningNode } from "../node/faults";
import { inform } from "../node/informer";
import type { Node, Pod } from "../node/objects";
import { NODE_NAME } from "../node/scheduler";
import { program } from "../programs";
import {
  CNI_CONFIGURATION,
  CNI_FILE,
  containerdConfiguration,
  corefile,
  kubeletConfiguration,
  layoutOf,
  type Layout,
  networkPluginPod,
} from "./configuration";
import { Daemon } from "./daemon";
import { Firewall } from "./firewall";
import { requireIsolation } from "./isolation";
import { keepLogs } from "./logs";
import { NODE_ADDRESS, POD_RANGE } from "./network";
import { startPacketFaults } from "./packet-faults";
import { startPodFaults } from "./pod-faults";
import { startRegistry } from "./registry";

/** Starts containerd, the kubelet, the scheduler, kube-proxy and CoreDNS. One such node can run at a time. */
export async function startRealNode(
  scope: Scope,
  plane: ControlPlane,
  { clusterDomain, controllers }: Pick<NodeOptions, "clusterDomain" | "controllers">,
): Promise<RunningNode> {
  requireIsolation();
  const { client } = plane;
  const registry = await startRegistry(scope, controllers);
  const layout = layoutOf(await scope.directory("node"));
  const { directory, kubeconfig, kubeletRoot } = layout;
  const debianPrograms = dirname(await program("containerd"));
  const pauseImage = `${registry.host}/pause:1`;

  const everyRegistry = join(layout.registriesFolder, "_default");
  for (const folder of [layout.cniFolder, layout.podLogs, everyRegistry]) await mkdir(folder, { recursive: true });
  await writeFile(join(everyRegistry, "hosts.toml"), `server = "http://${registry.host}"\n[host]\n`);
  await writeFile(kubeconfig, plane.kubeconfig(plane.token), { mode: 0o600 });
  await writeFile(join(directory, "containerd.toml"), containerdConfiguration(layout, debianPrograms, pauseImage));
  await writeFile(join(directory, "kubelet.json"), JSON.stringify(kubeletConfiguration(layout, clusterDomain)));
  await writeFile(join(directory, "Corefile"), corefile(layout, clusterDomain));

  const options = { cwd: directory, env: { PATH: `${debianPrograms}${delimiter}${process.env.PATH ?? ""}` } };
  const firewall = new Firewall(await program("nft"));
  const proxyFlags = flags({
    kubeconfig,
    "hostname-override": NODE_NAME,
    "proxy-mode": "nftables",
    "cluster-cidr": POD_RANGE,
    "conntrack-max-per-core": 0,
    "oom-score-adj": 0,
  });
  const forgetServices = firewall.remove.bind(firewall, "kube-proxy");
  const kubeProxy = await switchOn(scope, new Daemon(await program("kube-proxy"), proxyFlags, options, forgetServices));
  const dns = await switchOn(scope, new Daemon(await program("coredns"), [], options));
  const cni = await switchOn(scope, cniFile(layout));
  scope.spawn(await program("kube-scheduler"), flags({ kubeconfig, "leader-elect": false, "secure-port": 0 }), options);

  const kubeletFlags = flags({
    kubeconfig,
    config: "kubelet.json",
    "root-dir": kubeletRoot,
    "hostname-override": NODE_NAME,
    "node-ip": NODE_ADDRESS,
  });
  const namespaces = ["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const script = ["bash", join(__dirname, "node.sh"), await program("kubelet"), ...kubeletFlags];
  const node = scope.spawn("unshare", [...namespaces, ...script], options);
  await waitFor(
    "the node to take pods",
    async () => {
      const registered = await client.get<Node>(`/api/v1/nodes/${NODE_NAME}`);
      return registered && !registered.spec.taints;
    },
    { on: node },
  );
  const ctr = async (...args: string[]): Promise<string> =>
    run(await program("ctr"), ["--address", layout.socket, "--namespace", "k8s.io", ...args]);
  // A node comes with this image, so no fault of the registry touches it.
  await ctr("images", "pull", "--plain-http", pauseImage);

  const pods = inform<Pod>(scope, client, "/api/v1/pods");
  return {
    logs: await keepLogs(scope, layout.podLogs),
    networkPluginPod: networkPluginPod(layout),
    faults: {
      ...startPacketFaults(scope, firewall, pods),
      ...startPodFaults(scope, { client, pods, kubeletRoot, ctr }),
      unpullableImage: registry.unpullableImage,
      refuseRegistry: registry.refuseRegistry,
      withholdCni: () => cni.cut(),
      stopKubeProxy: () => kubeProxy.cut(),
      stopDns: () => dns.cut(),
      crashLoop: lacking("real"),
    },
  };
}

async function switchOn(scope: Scope, part: Switchable): Promise<Breaker> {
  const breaker = new Breaker([part]);
  scope.defer(() => {
    // A cut that nothing undoes, so that a late undo cannot start the part again.
    breaker.cut();
    return part.close();
  });
  await part.open();
  return breaker;
}

/** The file that a network plugin writes once it is ready. */
function cniFile({ cniFolder }: Layout): Switchable {
  const path = join(cniFolder, CNI_FILE);
  return {
    open: writeFileSync.bind(null, path, JSON.stringify(CNI_CONFIGURATION)),
    close: rmSync.bind(null, path, { force: true }),
  };
}
