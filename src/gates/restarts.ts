import type { KubeClient } from "../kube/client";
import { condition, type Deployment } from "../kube/live";
import { idOf } from "../kube/object";
import { cached } from "../lib/batch";
import type { Step } from "../lib/step";
import type { Diagnosis } from "./diagnosis/diagnose";
import type { PodsState } from "./diagnosis/pods";

/** The pod restarts of one gate. Pods are deleted gracefully, so that they release their leases. */
export class Restarts {
  private readonly restarted = new Set<string>();
  private readonly firstNamedAt = new Map<string, number>();
  private endedBackoffs = false;

  constructor(
    private readonly cluster: KubeClient,
    private readonly maxRestarts: number,
    private readonly log: Step["log"],
  ) {}

  get evidence(): string[] {
    return [...this.restarted].map((pod) => `Restarted ${pod}, which did not help.`);
  }

  /** Restarts the pod that the diagnosis names, if it names one. Returns whether a pod was restarted for that reason. */
  async attempt(
    state: PodsState,
    deployments: readonly Deployment[],
    { restart, problem }: Diagnosis,
  ): Promise<boolean> {
    if (!this.endedBackoffs) await this.endBackoffs(state, deployments);
    const stuck = state.pods.find(({ pod }) => idOf(pod) === restart?.pod)?.pod;
    if (!restart || !stuck) return false;
    const since = cached(this.firstNamedAt, restart.pod, () => Date.now());
    const limit = Math.min(this.maxRestarts, restart.atMost ?? Infinity);
    if (Date.now() - since < restart.afterSeconds * 1000 || this.restarted.size >= limit) return false;
    await this.cluster.delete(stuck);
    this.restarted.add(idOf(stuck));
    this.log("warn", `Restarted ${idOf(stuck)} (${this.restarted.size} of at most ${limit}): ${problem.cause}`);
    return true;
  }

  /** Kubernetes may be minutes into a backoff from a fault that this run has just corrected. */
  private async endBackoffs({ pods, replicaSets }: PodsState, deployments: readonly Deployment[]): Promise<void> {
    this.endedBackoffs = true;
    if (deployments.some((deployment) => condition(deployment, "ReplicaFailure")?.status === "True")) {
      // Any change to a ReplicaSet makes its controller try again at once.
      const retried = { "flux-bootstrap/retried": new Date().toISOString() };
      await Promise.all(replicaSets.map((set) => this.cluster.annotate(set, retried)));
    }
    if (this.maxRestarts === 0) return;
    for (const { pod } of pods) {
      const isOld = Date.now() - Date.parse(pod.metadata.creationTimestamp ?? "") > 30_000;
      const inBackoff = pod.status?.containerStatuses?.some(({ state }) => state?.waiting?.reason?.endsWith("BackOff"));
      if (!isOld || !inBackoff) continue;
      await this.cluster.delete(pod);
      this.log("info", `Restarted ${idOf(pod)} to end its backoff.`);
    }
  }
}
