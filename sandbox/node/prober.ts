import type { Probe } from "./objects";
import type { Workload } from "./workload";

/** The soonest that the real kubelet probes a started container. It may also take a whole period. */
const FIRST_READINESS_PROBE_SECONDS = 1;

export type ProbeKind = "Readiness" | "Liveness";

/** Runs one probe of one run of a container. */
export class Prober {
  /** Unset until the probe has passed, or has failed often enough. */
  healthy: boolean | undefined;
  private failures = 0;
  private due: number;

  constructor(
    kind: ProbeKind,
    private readonly probe: Probe,
    private readonly workload: Workload,
    private readonly onFailure: (why: string) => void,
  ) {
    const first = kind === "Readiness" ? FIRST_READINESS_PROBE_SECONDS : probe.periodSeconds;
    this.due = Date.now() + Math.max(probe.initialDelaySeconds ?? 0, first) * 1000;
  }

  /** The real kubelet probes the readiness of a container that is not ready whenever its pod changes. */
  async sync(hasPodChanged = false): Promise<void> {
    const isDue = Date.now() >= this.due;
    if (!isDue && (!hasPodChanged || this.healthy)) return;
    if (isDue) this.due = Date.now() + this.probe.periodSeconds * 1000;
    const failure = await this.workload.probe(this.probe);
    this.failures = failure ? this.failures + 1 : 0;
    if (!failure) this.healthy = true;
    else this.onFailure(failure);
    if (this.failures >= this.probe.failureThreshold) this.healthy = false;
  }
}
