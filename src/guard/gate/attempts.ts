import { FLUX_KINDS, type FluxObject } from "../../flux/model/kinds";
import { REQUESTED_AT } from "../../flux/model/metadata";
import { currentReady, isSuspended } from "../../flux/model/status";
import type { KubeClient } from "../../kube/client";
import { annotation, condition } from "../../kube/live";
import { idOf } from "../../kube/object";
import { inChunks } from "../../lib/batch";
import { denialMessage } from "../denials";
import type { FluxObjects } from "../flux-objects";

/** How far one of Flux's objects has got with its present settings. */
export interface Progress {
  readonly live: FluxObject;
  /**
   * - `applied`: it has fetched, or has applied and pruned.
   * - `failed`: it has tried, and has not got that far.
   * - `running`: it is fetching, building or applying.
   * - `waiting`: it has yet to start, and may never.
   */
  readonly state: "applied" | "failed" | "running" | "waiting";
  readonly text: string;
  readonly denial?: string;
}

interface Attempt {
  readonly settings: string;
  /** How many attempts had succeeded when this one was requested. */
  readonly after: number;
  requestedAt: number;
  result?: Omit<Progress, "live">;
}

/** Flux's own retry may be an hour away. */
const RETRY_AFTER_MS = 10_000;

/** Has Flux reconcile objects with their present settings, each after its sources. */
export class Attempts {
  /** When an attempt last ended, not counting repeated failures. */
  lastEnded = Date.now();
  private readonly attempts = new Map<string, Attempt>();
  private successes = 0;

  constructor(
    private readonly cluster: KubeClient,
    private readonly namespace: string,
  ) {}

  has(live: FluxObject): boolean {
    return this.attempts.has(idOf(live));
  }

  /** For an object that the caller has seen apply these settings. */
  skip(live: FluxObject, settings: string): void {
    const result = { state: "applied", text: "" } as const;
    if (!this.has(live)) this.attempts.set(idOf(live), { settings, after: 0, requestedAt: 0, result });
  }

  repeat(live: FluxObject): void {
    this.attempts.set(idOf(live), { settings: "", after: 0, requestedAt: 0 });
    this.lastEnded = Date.now();
  }

  async advance(objects: FluxObjects, wanted: readonly FluxObject[]): Promise<Progress[]> {
    for (const live of wanted) this.noteResult(live);
    const toRequest: FluxObject[] = [];
    const progress = new Map<FluxObject, Progress>();

    const progressOf = (live: FluxObject): Progress => {
      const known = progress.get(live);
      if (known) return known;
      // Set first, so that a cycle ends.
      progress.set(live, { live, state: "waiting", text: "is its own source" });
      const result = { live, ...nextState(live) };
      progress.set(live, result);
      return result;
    };

    const nextState = (live: FluxObject): Omit<Progress, "live"> => {
      if (isSuspended(live)) return { state: "failed", text: "is suspended" };
      const source = sourcesAmong(objects, live, wanted)
        .map(progressOf)
        .find(({ state }) => state !== "applied");
      if (source) return { state: source.state, text: `waits for ${idOf(source.live)}: ${source.text}` };

      const settings = objects.settingsOf(live);
      let attempt = this.attempts.get(idOf(live));
      if (attempt?.settings !== settings || this.mayNowSucceed(attempt, live, objects)) {
        attempt = { settings, after: this.successes, requestedAt: Date.now() };
        this.attempts.set(idOf(live), attempt);
        toRequest.push(live);
        return { state: "waiting", text: "has yet to run the reconcile that we requested" };
      }
      if (attempt.result?.state === "failed" && Date.now() - attempt.requestedAt > RETRY_AFTER_MS) {
        attempt.requestedAt = Date.now();
        toRequest.push(live);
      }
      return attempt.result ?? { state: isRunning(live) ? "running" : "waiting", text: currentReady(live).text };
    };

    const all = wanted.map(progressOf);
    await inChunks(toRequest, (live) => this.request(live));
    return all;
  }

  private noteResult(live: FluxObject): void {
    const attempt = this.attempts.get(idOf(live));
    const { ready, text } = currentReady(live);
    const isHandled = live.status?.lastHandledReconcileAt === annotation(live, REQUESTED_AT);
    if (!attempt || attempt.result?.state === "applied" || ready === undefined || !isHandled) return;
    // Flux prunes before it runs the health checks.
    const hasApplied = ready || text.startsWith("HealthCheck");
    if (hasApplied) this.successes++;
    if (hasApplied || !attempt.result) this.lastEnded = Date.now();
    attempt.result = { state: hasApplied ? "applied" : "failed", text, denial: denialMessage(live, this.namespace) };
  }

  /** Another object's success may have applied a dependency, or taken over an object that this one would prune. */
  private mayNowSucceed({ result, after }: Attempt, live: FluxObject, objects: FluxObjects): boolean {
    if (result?.state !== "failed" || after === this.successes) return false;
    return (live.spec?.dependsOn ?? []).every(({ name, namespace = live.metadata.namespace }) => {
      const dependency = objects.get(idOf({ apiVersion: live.apiVersion, kind: live.kind, namespace, name }));
      return dependency && currentReady(dependency).ready;
    });
  }

  private request(live: FluxObject): Promise<void> {
    const token = new Date().toISOString();
    // A HelmRelease that has used up its retries tries again only after a reset.
    const isDeniedRelease = live.kind === FLUX_KINDS.helmRelease.kind && denialMessage(live, this.namespace);
    return this.cluster.annotate(live, {
      [REQUESTED_AT]: token,
      ...(isDeniedRelease && { "reconcile.fluxcd.io/resetAt": token }),
    });
  }
}

/** The nearest sources that are `wanted`. An ExternalArtifact, for one, has no controller and is looked through. */
function sourcesAmong(objects: FluxObjects, live: FluxObject, wanted: readonly FluxObject[]): FluxObject[] {
  const sources = new Set(objects.sourcesOf(live));
  for (const source of sources)
    if (!wanted.includes(source)) for (const next of objects.sourcesOf(source)) sources.add(next);
  return [...sources].filter((source) => wanted.includes(source));
}

/** Health checks and Helm's actions can wait for minutes, and a request is handled only after them. */
function isRunning(live: FluxObject): boolean {
  return (
    live.kind !== FLUX_KINDS.helmRelease.kind &&
    condition(live, "Ready")?.status === "Unknown" &&
    !isCheckingHealth(live)
  );
}

/** Whether a Kustomization has applied and pruned with its present spec, and is now waiting for its health checks. */
export function isCheckingHealth(live: FluxObject, revision = ""): boolean {
  const { status, observedGeneration, message = "" } = condition(live, "Healthy") ?? {};
  return status === "Unknown" && observedGeneration === live.metadata.generation && message.includes(revision);
}
