/** Without `cgroupsPerQOS`, containerd makes each container's cgroup under this one. */
export const CONTAINERS_CGROUP = "k8s.io";

/** Whether this process runs under ../isolate.ts. A sandbox then has the real node, and otherwise the simulated one. */
export const isIsolated = (): boolean => process.env.SANDBOX_ISOLATED !== undefined;

/** Anywhere else, the node would change the host's network. */
export function requireIsolation(): void {
  if (isIsolated()) return;
  throw new Error(
    "The real node needs namespaces of its own. Run the command as `npx tsx sandbox/isolate.ts COMMAND`.",
  );
}
