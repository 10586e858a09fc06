import type { NodeContext } from "./context";
import { realController, startController } from "./controller";
import type { Log } from "./logs";
import { appOf, timestamp, type ContainerSpec, type Pod, type Probe } from "./objects";
import { Prober, type ProbeKind } from "./prober";
import { simulate, type Workload } from "./workload";

interface Run {
  workload: Workload;
  started: number;
  startedAt: string;
  /** It was started in order to crash. */
  doomed: boolean;
  /** Those of the pod at the last pass. */
  annotations?: string;
  readiness?: Prober;
  liveness?: Prober;
  outOfMemory?: boolean;
}

interface Termination {
  exitCode: number;
  reason: string;
  startedAt: string;
  finishedAt: string;
}

/** The kubelet's back-off: 10 s, doubling up to 5 minutes. */
const backOffSeconds = (failures: number): number => Math.min(300, 10 * 2 ** (failures - 1));

const goDuration = (seconds: number): string =>
  `${seconds >= 60 ? `${Math.floor(seconds / 60)}m` : ""}${seconds % 60}s`;

/** The life of one container: pull, start, probe, and restart with back-off. */
export class Container {
  private run: Run | undefined;
  private waiting: { reason: string; message?: string } = { reason: "ContainerCreating" };
  private lastTermination: Termination | undefined;
  private readonly logs: Log[] = [];
  private pullFailures = 0;
  private pullFailedAt = 0;
  private notBefore = 0;
  private stopping = false;

  constructor(
    private readonly context: NodeContext,
    private readonly pod: Pod,
    readonly spec: ContainerSpec,
  ) {}

  get running(): boolean {
    return this.run !== undefined;
  }

  get ready(): boolean {
    return this.run !== undefined && !this.stopping && (!this.run.readiness || this.run.readiness.healthy === true);
  }

  get port(): number | undefined {
    return this.run?.workload.port;
  }

  get status(): object {
    const { name, image } = this.spec;
    return {
      name,
      image,
      imageID: "",
      ready: this.ready,
      started: this.running,
      restartCount: Math.max(0, this.logs.length - 1),
      state: this.run ? { running: { startedAt: this.run.startedAt } } : { waiting: this.waiting },
      lastState: { terminated: this.lastTermination },
    };
  }

  /** Between runs, the last one is both the current and the previous log. */
  log(previous: boolean): Log | string {
    const subject = `container "${this.spec.name}" in pod "${this.pod.metadata.name}"`;
    const cause = this.pullFailures > 0 ? "trying and failing to pull image" : this.waiting.reason;
    const missing = previous ? `previous terminated ${subject} not found` : `${subject} is waiting to start: ${cause}`;
    return this.logs.at(previous && this.run ? -2 : -1) ?? missing;
  }

  async sync(pod: Pod): Promise<void> {
    if (this.run) await this.supervise(this.run, pod);
    else if (this.pull() && Date.now() >= this.notBefore) await this.start();
  }

  /** Asks the container to end, or with SIGKILL waits until it has. */
  async stop(signal: "SIGTERM" | "SIGKILL"): Promise<void> {
    if (!this.run || (this.stopping && signal === "SIGTERM")) return;
    const { workload } = this.run;
    if (signal === "SIGTERM") this.event("Normal", "Killing", `Stopping container ${this.spec.name}`);
    this.stopping = true;
    await workload.kill(signal);
    if (signal === "SIGKILL") await workload.exited;
  }

  private pull(): boolean {
    const { image } = this.spec;
    if (this.logs.length > 0) return true;
    if (Date.now() < this.notBefore) {
      if (this.waiting.reason === "ErrImagePull" && Date.now() > this.pullFailedAt + 1000) {
        const backOff = `Back-off pulling image "${image}"`;
        this.waiting = {
          reason: "ImagePullBackOff",
          message: `${backOff}: ErrImagePull: ${this.waiting.message ?? ""}`,
        };
        this.event("Normal", "BackOff", backOff);
        this.event("Warning", "Failed", "Error: ImagePullBackOff");
      }
      return false;
    }
    this.event("Normal", "Pulling", `Pulling image "${image}"`);
    const message = this.pullError(image);
    if (message === undefined) return true;
    this.waiting = { reason: "ErrImagePull", message };
    this.pullFailedAt = Date.now();
    this.notBefore = Date.now() + backOffSeconds(++this.pullFailures) * 1000;
    this.event("Warning", "Failed", `Failed to pull image "${image}": ${message}`);
    this.event("Warning", "Failed", "Error: ErrImagePull");
    return false;
  }

  /** What containerd says about an image that it cannot pull. */
  private pullError(image: string): string | undefined {
    const { refusingRegistry, unpullable } = this.context.faults;
    const failed = `failed to pull and unpack image "${image}": failed to resolve reference "${image}"`;
    if (refusingRegistry.active.length > 0)
      return `${failed}: failed to do request: dial tcp 192.0.2.1:443: connect: connection refused`;
    if (!unpullable.active.some((substring) => image.includes(substring))) return undefined;
    return `rpc error: code = NotFound desc = ${failed}: ${image}: not found`;
  }

  private async start(): Promise<void> {
    const { context, pod, spec } = this;
    const crash = context.faults.crashing.active.includes(appOf(pod));
    const controller = realController(context, pod, spec);
    const log = context.logs.open(pod, spec.name);
    let workload: Workload;
    try {
      workload = controller
        ? await startController(context, controller, { pod, spec, log, crash })
        : simulate(log, context.acceptingPort, crash);
    } catch (error) {
      this.waiting = { reason: "CreateContainerError", message: String(error) };
      this.notBefore = Date.now() + backOffSeconds(1) * 1000;
      return;
    }
    const prober = (kind: ProbeKind, probe?: Probe): Prober | undefined =>
      probe &&
      new Prober(kind, probe, workload, (why) => {
        this.event("Warning", "Unhealthy", `${kind} probe failed: ${why}`);
      });
    const run: Run = {
      workload,
      started: Date.now(),
      startedAt: timestamp(),
      doomed: crash,
      readiness: prober("Readiness", spec.readinessProbe),
      liveness: prober("Liveness", spec.livenessProbe),
    };
    this.run = run;
    this.logs.push(log);
    this.event("Normal", "Started", `Started container ${spec.name}`);
    void workload.exited.then((code) => {
      this.onExit(run, code);
    });
  }

  private async supervise(run: Run, pod: Pod): Promise<void> {
    const { crashing, starved } = this.context.faults;
    run.outOfMemory ||= starved.active.includes(appOf(pod)) && Date.now() > run.started + 1000;
    const mustCrash = crashing.active.includes(appOf(pod)) && !run.doomed;
    const annotations = JSON.stringify(pod.metadata.annotations ?? {});
    const hasPodChanged = annotations !== (run.annotations ?? annotations);
    run.annotations = annotations;
    if (run.outOfMemory || mustCrash || run.liveness?.healthy === false) await run.workload.kill("SIGKILL");
    else await Promise.all([run.workload.sync?.(pod), run.readiness?.sync(hasPodChanged), run.liveness?.sync()]);
  }

  private onExit({ startedAt, outOfMemory }: Run, exitCode: number): void {
    this.run = undefined;
    const reason = outOfMemory ? "OOMKilled" : exitCode === 0 ? "Completed" : "Error";
    this.lastTermination = { exitCode, reason, startedAt, finishedAt: timestamp() };
    // The first restart comes at once.
    if (this.stopping || this.logs.length === 1) return;
    const { name, namespace, uid } = this.pod.metadata;
    const [container, pod] = [this.spec.name, `${name}_${namespace}(${uid})`];
    const seconds = backOffSeconds(this.logs.length - 1);
    this.notBefore = Date.now() + seconds * 1000;
    const message = `back-off ${goDuration(seconds)} restarting failed container=${container} pod=${pod}`;
    this.waiting = { reason: "CrashLoopBackOff", message };
    this.event("Warning", "BackOff", `Back-off restarting failed container ${container} in pod ${pod}`);
  }

  private event(type: "Normal" | "Warning", reason: string, message: string): void {
    this.context.events.record(this.pod, { type, reason, message, container: this.spec.name });
  }
}
