import { join } from "node:path";
import { NODE_ADDRESS, BRIDGE, POD_RANGE } from "./network";

/** Where the node keeps its files. */
export interface Layout {
  directory: string;
  socket: string;
  kubeconfig: string;
  kubeletRoot: string;
  podLogs: string;
  cniFolder: string;
  registriesFolder: string;
}

export const layoutOf = (directory: string): Layout => ({
  directory,
  socket: join(directory, "containerd.sock"),
  kubeconfig: join(directory, "kubeconfig"),
  kubeletRoot: join(directory, "kubelet"),
  podLogs: join(directory, "pod-logs"),
  cniFolder: join(directory, "cni"),
  registriesFolder: join(directory, "registries"),
});

export const containerdConfiguration = (layout: Layout, cniPlugins: string, pauseImage: string): string => `
version = 2
root = "${join(layout.directory, "containerd")}"
# It would create a folder under /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = "${layout.socket}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${pauseImage}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "${cniPlugins}", conf_dir = "${layout.cniFolder}" }
registry = { config_path = "${layout.registriesFolder}" }
`;

export const kubeletConfiguration = (layout: Layout, clusterDomain: string): object => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  containerRuntimeEndpoint: `unix://${layout.socket}`,
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  clusterDomain,
  clusterDNS: [NODE_ADDRESS],
  resolvConf: "",
  podLogsDir: layout.podLogs,
  volumePluginDir: join(layout.directory, "volume-plugins"),
  // The rest keeps the kubelet from managing the host, or reacting to it.
  protectKernelDefaults: true,
  makeIPTablesUtilChains: false,
  cgroupDriver: "cgroupfs",
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  oomScoreAdj: 0,
  imageGCHighThresholdPercent: 100,
  evictionHard: { "memory.available": "1Mi" },
  // A full volume is noticed in seconds. The default is a minute.
  volumeStatsAggPeriod: "2s",
});

export const CNI_CONFIGURATION = {
  cniVersion: "1.0.0",
  name: "sandbox",
  plugins: [
    {
      type: "bridge",
      bridge: BRIDGE,
      isDefaultGateway: true,
      hairpinMode: true,
      ipam: { type: "host-local", subnet: POD_RANGE },
    },
  ],
};

export const CNI_FILE = "10-sandbox.conflist";

/** The spec of a pod that configures the node's network, as the pod of a network plugin's DaemonSet does. */
export const networkPluginPod = ({ cniFolder }: Layout): object => ({
  hostNetwork: true,
  tolerations: [{ operator: "Exists" }],
  containers: [
    {
      name: "plugin",
      image: "example.com/network-plugin:1",
      args: ["pause", "write", `/cni/${CNI_FILE}`, JSON.stringify(CNI_CONFIGURATION)],
      securityContext: { runAsUser: 0 },
      volumeMounts: [{ name: "cni", mountPath: "/cni" }],
    },
  ],
  volumes: [{ name: "cni", hostPath: { path: cniFolder } }],
});

export const corefile = ({ kubeconfig }: Layout, clusterDomain: string): string => `
.:53 {
  bind ${NODE_ADDRESS}
  kubernetes ${clusterDomain} {
    kubeconfig ${kubeconfig} sandbox
  }
}
`;
