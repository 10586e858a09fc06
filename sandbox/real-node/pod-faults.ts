import { existsSync, readFileSync } from "node:fs";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "../cluster/client";
import { FaultSet } from "../host/fault";
import type { Scope } from "../host/scope";
import { waitFor } from "../host/wait";
import type { NodeFaultSwitches } from "../node/faults";
import { appOf, hasEnded, podPath, type Pod } from "../node/objects";
import { CONTAINERS_CGROUP } from "./isolation";

export interface PodFaultsOptions {
  client: Client;
  pods: () => Pod[];
  kubeletRoot: string;
  ctr: (...args: string[]) => Promise<string>;
}

type PodFaults = Pick<NodeFaultSwitches, "outOfMemory" | "killPod" | "evictPod">;

// Joins a cgroup and holds a number of bytes. Kubernetes has marked the container as the one that the kernel kills first.
const TAKE_MEMORY = 'echo $$ >"$0/cgroup.procs" && head -c "$1" /dev/zero | tail >/dev/null';
/** Less than a controller uses, so that the bytes fit under the limit only once the controller is dead. */
const SPARE_BYTES = 4 * 2 ** 20;
const MAX_LIMIT_BYTES = 2 * 2 ** 30;

/** Faults that end a container. */
export function startPodFaults(scope: Scope, { client, pods, kubeletRoot, ctr }: PodFaultsOptions): PodFaults {
  function running(controller: string): { pod: Pod; id: string } | undefined {
    for (const pod of pods()) {
      const { state, containerID } = pod.status.containerStatuses?.[0] ?? {};
      if (appOf(pod) === controller && !pod.metadata.deletionTimestamp && state?.running && containerID)
        return { pod, id: containerID.replace("containerd://", "") };
    }
    return undefined;
  }

  const [memory, limitFile] = existsSync("/sys/fs/cgroup/memory")
    ? ["/sys/fs/cgroup/memory", "memory.limit_in_bytes"]
    : ["/sys/fs/cgroup", "memory.max"];
  const starved = new FaultSet<string>();
  const struck = new Set<string>();
  const timer = setInterval(() => {
    for (const controller of starved.active) {
      const container = running(controller);
      if (!container || struck.has(container.id)) continue;
      struck.add(container.id);
      const folder = join(memory, CONTAINERS_CGROUP, container.id);
      const limit = Number(readFileSync(join(folder, limitFile), "utf8"));
      // Without a limit that the kernel enforces, the memory would be the host's.
      if (!(limit <= MAX_LIMIT_BYTES)) throw new Error(`${controller} needs a memory limit of at most 2Gi`);
      scope.spawn("sh", ["-c", TAKE_MEMORY, folder, String(limit - SPARE_BYTES)]);
    }
  }, 100);
  scope.defer(clearInterval.bind(null, timer));

  return {
    outOfMemory: (controller) => starved.add(controller),

    async killPod(controller) {
      const { pod, id } = await waitFor(`${controller} to run`, () => running(controller));
      await ctr("tasks", "kill", "--signal=SIGKILL", id);
      await client.delete(podPath(pod), { gracePeriodSeconds: 0 });
      return pod.metadata.name;
    },

    async evictPod(controller) {
      const { pod } = await waitFor(`${controller} to run`, () => running(controller));
      const volumes = join(kubeletRoot, "pods", pod.metadata.uid, "volumes", "kubernetes.io~empty-dir");
      for (const volume of await readdir(volumes))
        await writeFile(join(volumes, volume, "full"), Buffer.alloc(2 ** 21));
      await waitFor(
        `the eviction of ${pod.metadata.name}, which needs an emptyDir with a sizeLimit of 1Mi and no critical priority`,
        () => pods().some((now) => now.metadata.uid === pod.metadata.uid && hasEnded(now)),
      );
      return pod.metadata.name;
    },
  };
}
