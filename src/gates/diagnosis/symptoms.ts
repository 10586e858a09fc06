import { controllerRollout } from "../../flux/model/controllers";
import type { InstallRef } from "../../flux/model/install-ref";
import {
  condition,
  type ContainerStatus,
  type Deployment,
  type Event,
  type LiveObject,
  ownedBy,
  type Pod,
} from "../../kube/live";
import { idOf } from "../../kube/object";
import { isObject, tryParseJson } from "../../lib/json";
import { lastCrash, type ObservedPod, type PodsState } from "./pods";

/** One message from the cluster that may explain why a gate is waiting. */
export interface Symptom {
  /** The last four are the status of the source, the root, an object in `waitFor` and a reader of our variables. */
  readonly from: "object" | "node" | "deployment" | "pod" | "event" | "log" | "source" | "root" | "child" | "reader";
  /** `Kind/namespace/name`. */
  readonly subject: string;
  readonly text: string;
  /** Set when the symptom may be out of date. It can explain a timeout, but does not end the wait early. */
  readonly stale?: boolean;
  /** For a symptom from a log: the whole line, whose time tells one occurrence from the next. */
  readonly logLine?: string;
}

/** The symptoms of controllers that are not rolled out, and the errors that running controllers have logged. */
export function symptomsIn(
  { namespace, pods, replicaSets, events }: PodsState,
  deployments: readonly Deployment[],
  install: InstallRef,
): Symptom[] {
  const unready = pods.filter(({ pod }) => condition(pod, "Ready")?.status !== "True");
  const failing = deployments.filter((deployment) => controllerRollout(deployment) !== undefined);
  const replicaSetsOf = (deployment: Deployment): LiveObject[] => replicaSets.filter(ownedBy(deployment));
  const eventsOf = (live: LiveObject): Event[] =>
    events.filter(({ involvedObject }) => involvedObject.uid === live.metadata.uid);

  const symptoms: Symptom[] = [];
  if (namespace?.metadata.deletionTimestamp) symptoms.push(symptom("object", namespace, "is being deleted"));
  for (const deployment of failing) {
    const failure = condition(deployment, "ReplicaFailure");
    if (failure?.status !== "True") continue;
    // The condition keeps its first message even after the cause changes, so the latest event is more accurate.
    const attempts = replicaSetsOf(deployment).flatMap(eventsOf);
    const { message = "" } = attempts.findLast(({ reason }) => reason === "FailedCreate") ?? failure;
    symptoms.push(symptom("deployment", deployment, message));
  }
  symptoms.push(...unready.flatMap((observed) => podSymptoms(observed, eventsOf(observed.pod))));
  for (const live of [...unready.map(({ pod }) => pod), ...failing.flatMap(replicaSetsOf)]) {
    const latest = eventsOf(live).slice(-3);
    symptoms.push(...latest.map(({ reason = "", message = "" }) => symptom("event", live, `${reason}: ${message}`)));
  }
  for (const observed of pods) {
    const errors = errorsIn(observed.log ?? "", unready.includes(observed), install);
    symptoms.push(...errors.map(([text, logLine]) => ({ ...symptom("log", observed.pod, text), logLine })));
  }
  return symptoms;
}

/** A container in a crash loop may be ready for a moment after each start, so a restarted one must stay up this long. */
const MIN_UPTIME_SECONDS = 15;

/** The containers that the kubelet has restarted and that have yet to stay up. */
export function recentRestarts(pods: readonly Pod[], now: number = Date.now()): Symptom[] {
  // The node's clock may be ahead of this machine's, and that must not prolong the wait.
  const hasStayedUp = ({ state }: ContainerStatus): boolean =>
    Math.abs(now - Date.parse(state?.running?.startedAt ?? "")) >= MIN_UPTIME_SECONDS * 1000;
  return pods.flatMap((pod) =>
    (pod.status?.containerStatuses ?? [])
      .filter((container) => container.restartCount > 0 && !hasStayedUp(container))
      .map(({ name, lastState }) => {
        const reason = lastState?.terminated?.reason ?? "Error";
        const text = `has restarted its container ${name} (${reason}), which has yet to stay up for ${MIN_UPTIME_SECONDS}s`;
        return symptom("object", pod, text);
      }),
  );
}

export function symptom(from: Symptom["from"], about: LiveObject, text: string): Symptom {
  return { from, subject: idOf(about), text };
}

function podSymptoms({ pod, log }: ObservedPod, events: readonly Event[]): Symptom[] {
  const scheduled = condition(pod, "PodScheduled");
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const texts: string[] = [];
  if (scheduled?.status === "False") texts.push(`${scheduled.reason ?? "Unschedulable"}: ${scheduled.message ?? ""}`);
  for (const container of containers) {
    const { name, restartCount, state } = container;
    if (state?.waiting)
      texts.push(`${state.waiting.reason ?? "Waiting"}: ${state.waiting.message ?? `container ${name}`}`);
    const crash = lastCrash(container);
    if (!crash) continue;
    const failedLiveness = events.some(({ message }) => message?.startsWith("Liveness probe failed"));
    if (failedLiveness && log?.trim() === "")
      texts.push(`container ${name} failed its liveness probe with an empty log`);
    // A container that runs again may only be waiting for the lease of its last run.
    if (state?.running || !crash.exitCode) continue;
    const exit = `container ${name} exited with ${crash.exitCode}, after ${restartCount} restarts`;
    texts.push([crash.reason ?? "Error", exit, crash.message].filter(Boolean).join(": "));
  }
  return texts.map((text) => symptom("pod", pod, text));
}

/** The last few distinct errors, each with the last line that holds it. */
function errorsIn(log: string, crashed: boolean, install: InstallRef): [error: string, line: string][] {
  const lastLines = new Map<string, string>();
  for (const line of log.split("\n")) {
    const error = errorIn(line, crashed, install);
    if (!error) continue;
    lastLines.delete(error);
    lastLines.set(error, line);
  }
  return [...lastLines].slice(-4);
}

function errorIn(line: string, crashed: boolean, { source, root }: InstallRef): string | undefined {
  const entry = tryParseJson(line);
  // A program that died at once may have printed plain text instead of JSON.
  if (!isObject(entry)) return crashed ? line.trim() : undefined;
  // Flux logs each failed download at the info level, and an error only when it gives up, minutes later.
  if (entry.level !== "error" && entry.error === undefined) return undefined;
  // The controller also reconciles objects other than our source and root. Their errors do not count.
  const isOurs = [source, root].some(({ name, namespace }) => name === entry.name && namespace === entry.namespace);
  if (entry.reconcileID !== undefined && !isOurs) return undefined;
  const parts = [entry.msg, entry.error].flatMap((part) => (typeof part === "string" ? part.split("\n", 1) : []));
  return parts.join(": ").replace(/^Reconciliation failed after \S+, next try in \S+: /, "");
}
