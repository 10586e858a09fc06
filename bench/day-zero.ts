import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../sandbox";
import { Arena, nodeToSettle, PATH, succeeded } from "./arena";

export interface DayZero {
  readonly seconds: number;
  /** From the creation of the network plugin's DaemonSet until the node takes pods. */
  readonly plugin: number;
}

const SETTING = { cluster: { helmController: true } };
const DAEMON_SET = "/apis/apps/v1/namespaces/kube-system/daemonsets/cni";

/** The bootstrap to compare with, which also runs the real helm-controller. */
export function withNetwork(): Promise<DayZero> {
  return Arena.use(SETTING, async (arena) => {
    await Promise.all([arena.registerKey(), nodeToSettle(arena)]);
    return { seconds: (await succeeded(arena.bootstrap("pulumi"))).seconds, plugin: 0 };
  });
}

/** A bootstrap of a cluster whose network plugin is a HelmRelease in Git. */
export function withoutNetwork(): Promise<DayZero> {
  const beforeFlux = [{ kind: "HelmRelease", name: "cni", namespace: "kube-system" }];
  return Arena.use({ ...SETTING, extraArgs: { beforeFlux } }, async (arena) => {
    const { cluster } = arena.sandbox;
    const takesPods = async (): Promise<boolean> => {
      const node = await cluster.get<{ spec: { taints?: { effect: string }[] } }>(`/api/v1/nodes/${cluster.nodeName}`);
      return !node?.spec.taints?.some(({ effect }) => effect === "NoSchedule");
    };
    cluster.faults.withholdCni();
    await Promise.all([arena.registerKey(), arena.repository.commit(filesFor(cluster.networkPluginPod))]);
    await Promise.all([nodeToSettle(arena), waitFor("the node to lose its network", async () => !(await takesPods()))]);
    // The kubelet looks for a network every 5 s, and a run should not always start at the same point of that period.
    await sleep(Math.random() * 5000);

    const timePlugin = async (): Promise<number> => {
      await waitFor("the DaemonSet", () => cluster.get(DAEMON_SET));
      const created = performance.now();
      await waitFor("the node to take pods", takesPods);
      return (performance.now() - created) / 1000;
    };
    const [{ seconds }, plugin] = await Promise.all([succeeded(arena.bootstrap("pulumi")), timePlugin()]);
    return { seconds, plugin };
  });
}

function filesFor(pod: object | undefined): Record<string, string> {
  const labels = { app: "cni" };
  const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
  return {
    "charts/cni/Chart.yaml": "apiVersion: v2\nname: cni\nversion: 1.0.0\n",
    "charts/cni/templates/daemonset.yaml": JSON.stringify({
      apiVersion: "apps/v1",
      kind: "DaemonSet",
      metadata: { name: "cni" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    }),
    [`${PATH}/cni.yaml`]: JSON.stringify({
      apiVersion: "helm.toolkit.fluxcd.io/v2",
      kind: "HelmRelease",
      metadata: { name: "cni", namespace: "kube-system" },
      spec: { interval: "1h", chart: { spec: { chart: "./charts/cni", sourceRef } } },
    }),
  };
}
