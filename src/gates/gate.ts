import { type Controller, controllerRollout } from "../flux/model/controllers";
import type { InstallRef } from "../flux/model/install-ref";
import { type KubeClient } from "../kube/client";
import { type Deployment, KINDS } from "../kube/live";
import { Watch, type Watched } from "../kube/watch";
import { Failure, type Problem, withEvidence, withFallback } from "../lib/failure";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import { pendingClaims } from "./diagnosis/claims";
import { diagnose, type Diagnosis } from "./diagnosis/diagnose";
import { uninitializedNodes } from "./diagnosis/nodes";
import { type PodsState, readPods, readyAddresses } from "./diagnosis/pods";
import type { DiagnosisContext } from "./diagnosis/rule";
import { type Symptom, symptomsIn } from "./diagnosis/symptoms";
import { requestReadinessProbes } from "./readiness-probes";
import { Restarts } from "./restarts";

/** The components whose Services a reconcile calls. A refused call starts a backoff that nothing can interrupt. */
const CALLED_COMPONENTS = ["source-controller", "notification-controller"];

/** Pods, events and logs cost more to read than conditions, so they are read at most this often. */
const READ_PODS_EVERY_MS = 2000;

export interface GateInput extends Pick<
  DiagnosisContext,
  "expected" | "clusterDomain" | "syncKey" | "usesCloudIdentity" | "usesMirror"
> {
  readonly install: InstallRef;
  readonly controllers: readonly Controller[];
  readonly maxRestarts: number;
  readonly deeperCause?: DeeperCause;
}

/** Looks outside Flux for what has caused `problem`. `waiting` is what the gate still waits for. */
export type DeeperCause = (
  problem: Problem,
  waiting: readonly Symptom[],
  context: DiagnosisContext,
) => Promise<Problem | undefined>;

export interface ControllersState {
  readonly deployments: readonly Deployment[];
  readonly unavailable: readonly Controller[];
  /** Why each of `unavailable` is not available. */
  readonly symptoms: readonly Symptom[];
}

/** A wait that diagnoses why it is still waiting, and restarts a pod when that may help. Both gates use it. */
export class Gate {
  lastDiagnosis?: Diagnosis;
  private readonly restarts: Restarts;
  private readonly endpoints: Record<string, string[]> = {};
  private podSymptoms: Symptom[] = [];
  private readonly seenLogLines = new Set<string>();
  private podsReadAt = Date.now();
  private awaitsPods = false;
  private deeperCause?: Problem;

  constructor(
    readonly cluster: KubeClient,
    private readonly input: GateInput,
    private readonly step: Step,
  ) {
    this.restarts = new Restarts(cluster, input.maxRestarts, step.log);
  }

  /** Runs `check` whenever a `watched` object changes, until `check` no longer throws. */
  async wait<T>(goal: string, watched: readonly Watched[], check: () => Promise<T>): Promise<T> {
    const watch = new Watch(this.cluster, this.input.install.namespace, watched);
    const ended = new AbortController();
    void requestReadinessProbes(this.cluster, this.input.install.namespace, () => this.awaitsPods, ended.signal);
    try {
      return await retry(goal, this.step, check, { pause: watch.pause, maxDelay: READ_PODS_EVERY_MS, quiet: true });
    } finally {
      watch.stop();
      ended.abort();
    }
  }

  async readControllers(): Promise<ControllersState> {
    const { controllers, install } = this.input;
    const { namespace } = install;
    const readEndpoints = controllers.map(async ({ component, service }) => {
      if (service === undefined || !CALLED_COMPONENTS.includes(component)) return;
      this.endpoints[service] = await readyAddresses(this.cluster, namespace, service);
    });
    const [listed] = await Promise.all([
      this.cluster.list<Deployment>(KINDS.deployment, { namespace }),
      ...readEndpoints,
    ]);

    const state = { deployments: [] as Deployment[], unavailable: [] as Controller[], symptoms: [] as Symptom[] };
    for (const controller of controllers) {
      const { deployment: name, service } = controller;
      const deployment = listed.find(({ metadata }) => metadata.name === name);
      if (deployment) state.deployments.push(deployment);
      const text = deployment ? controllerRollout(deployment) : "does not exist";
      if (text !== undefined) {
        state.symptoms.push({ from: "object", subject: `Deployment/${namespace}/${name}`, text });
      } else if (service !== undefined && this.endpoints[service]?.length === 0) {
        state.symptoms.push({
          from: "object",
          subject: `Service/${namespace}/${service}`,
          text: "has no ready endpoints",
        });
      } else continue;
      state.unavailable.push(controller);
    }
    this.awaitsPods = state.unavailable.length > 0;
    return state;
  }

  /** The failure to throw while `symptoms` last. The log of `component` is read for errors even if its pod is ready. */
  async explain(symptoms: readonly Symptom[], { deployments }: ControllersState, component?: string): Promise<Failure> {
    const { input } = this;
    const { deadline } = this.step;
    const { install, controllers } = input;
    let pods: PodsState | undefined;
    if (Date.now() >= Math.min(this.podsReadAt + READ_PODS_EVERY_MS, deadline)) {
      const logsOf = controllers.filter((entry) => entry.component === component).map(({ deployment }) => deployment);
      pods = await readPods(this.cluster, install.namespace, deployments, logsOf);
      this.podsReadAt = Date.now();
      const claims = pendingClaims(
        this.cluster,
        install.namespace,
        pods.pods.map(({ pod }) => pod),
      );
      const others = await Promise.all(
        [claims, uninitializedNodes(this.cluster, pods)].map((found) => withFallback(found, [])),
      );
      this.podSymptoms = [...symptomsIn(pods, deployments, install), ...others.flat()];
    }
    // Symptoms from an earlier read still explain the wait, but only current ones may end the wait with a failure.
    // A log line is current only in the first read that finds it.
    const podSymptoms = this.podSymptoms.map((entry) => ({
      ...entry,
      stale: !pods || this.seenLogLines.has(entry.logLine ?? ""),
    }));
    for (const { logLine } of podSymptoms) if (logLine) this.seenLogLines.add(logLine);
    const diagnosis = diagnose(symptoms, podSymptoms, this.context);
    this.lastDiagnosis = diagnosis;
    const restarted = pods && (await withFallback(this.restarts.attempt(pods, deployments, diagnosis), false));
    if (restarted) this.podSymptoms = [];
    if (pods) this.deeperCause = await this.findDeeperCause(diagnosis.problem, symptoms);
    const deeper = this.deeperCause && { ...this.deeperCause, ...(!pods && { retryForSeconds: Infinity }) };
    return new Failure(withEvidence(deeper ?? diagnosis.problem, ...this.restarts.evidence));
  }

  async findDeeperCause(problem: Problem, waiting: readonly Symptom[] = []): Promise<Problem | undefined> {
    const finding = this.input.deeperCause?.(problem, waiting, this.context);
    return finding && withFallback(finding, undefined);
  }

  private get context(): DiagnosisContext {
    const { install, controllers } = this.input;
    const components = controllers.map(({ component }) => component);
    return { ...this.input, namespace: install.namespace, components, endpoints: this.endpoints };
  }
}
