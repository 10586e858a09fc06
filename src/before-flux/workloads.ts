import { diagnose } from "../gates/diagnosis/diagnose";
import { readLog } from "../gates/diagnosis/pods";
import type { DiagnosisContext } from "../gates/diagnosis/rule";
import { type Symptom, symptom, symptomsIn } from "../gates/diagnosis/symptoms";
import type { InstallRef } from "../flux/model/install-ref";
import type { KubeClient } from "../kube/client";
import { condition, type Event, hasEnded, KINDS, label, type LiveObject, type Pod } from "../kube/live";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import type { Problem } from "../lib/failure";
import type { BuiltEntry } from "./entry";

/** A network plugin is a DaemonSet, and the other workloads may only be waiting for it. */
export const WORKLOAD_KINDS: readonly string[] = ["DaemonSet", "Deployment", "StatefulSet"];

type Workload = LiveObject<
  { replicas: number; selector: { matchLabels?: Record<string, string> }; updateStrategy: { type: string } },
  Record<"replicas" | "updatedReplicas" | "availableReplicas", number> &
    Record<"desiredNumberScheduled" | "updatedNumberScheduled" | "numberAvailable", number>
>;

export interface UnreadyWorkload {
  readonly entry: ObjectRef;
  readonly live: Workload;
  readonly state: string;
}

/** The workloads that lack available pods. With `orIdle`, a DaemonSet that no node takes is among them. */
export async function unreadyWorkloads(
  cluster: KubeClient,
  entries: readonly BuiltEntry[],
  orIdle = false,
): Promise<UnreadyWorkload[]> {
  const workloads = WORKLOAD_KINDS.flatMap((kind) =>
    entries.flatMap(({ ref, objects }) =>
      objects.flatMap(({ manifest }) => (manifest.kind === kind ? { entry: ref, ref: refOf(manifest) } : [])),
    ),
  );
  const found = workloads.map(async ({ entry, ref }) => {
    const live = await cluster.get<Workload>(ref);
    const state = live && stateOf(live, orIdle);
    return live && state !== undefined ? [{ entry, live, state }] : [];
  });
  return (await Promise.all(found)).flat();
}

function stateOf({ metadata, spec, status = {} }: Workload, orIdle: boolean): string | undefined {
  const { observedGeneration = 0, desiredNumberScheduled, numberAvailable, availableReplicas } = status;
  const [wanted, available] = [
    desiredNumberScheduled ?? spec?.replicas ?? 1,
    numberAvailable ?? availableReplicas ?? 0,
  ];
  if (observedGeneration < (metadata.generation ?? 0)) return "has not been picked up by Kubernetes yet";
  if (desiredNumberScheduled === 0 && orIdle) return "has no node that its tolerations and its selector let it run on";
  if (available < wanted) return `has ${available} of ${wanted} pods available`;
  const updated = status.updatedNumberScheduled ?? status.updatedReplicas ?? 0;
  const isRollingOut = updated < Math.max(wanted, status.replicas ?? 0) && spec?.updateStrategy?.type !== "OnDelete";
  return isRollingOut ? "still runs an old pod" : undefined;
}

/** A pod that finds no node is most often waiting for another pod of the entries. */
const CONSEQUENCES: readonly string[] = ["unschedulable", "not-ready"];

/** Why the entries' pods do not run, by the rules for a controller's pod. */
export async function diagnoseWorkloads(
  cluster: KubeClient,
  entries: readonly BuiltEntry[],
  install: InstallRef,
  context: DiagnosisContext,
): Promise<Problem | undefined> {
  const problems = (await unreadyWorkloads(cluster, entries, true)).map(async ({ entry, live, state }) => {
    const symptoms = await symptomsOf(cluster, live, install);
    const { problem } = diagnose([symptom("deployment", live, state)], symptoms, context);
    return {
      ...problem,
      cause: `${idOf(entry)} in beforeFlux does not run: ${problem.cause}`,
      remedy: `Correct ${idOf(entry)} in Git, or what its pods lack in the cluster. The next \`pulumi up\` applies it again.`,
    };
  });
  const all = await Promise.all(problems);
  return all.find(({ code }) => !CONSEQUENCES.includes(code)) ?? all[0];
}

async function symptomsOf(cluster: KubeClient, workload: Workload, install: InstallRef): Promise<Symptom[]> {
  const { namespace, uid } = workload.metadata;
  const labels = Object.entries(workload.spec?.selector?.matchLabels ?? {});
  const labelSelector = labels.map((pair) => pair.join("=")).join(",");
  const [listed, events] = await Promise.all([
    labels.length > 0 ? cluster.list<Pod>(KINDS.pod, { namespace, labelSelector, limit: 100 }) : [],
    cluster.list<Event>(KINDS.event, { namespace, fieldSelector: "type=Warning", limit: 300 }),
  ]);
  // The pods of an earlier revision may still fail on what this run has corrected.
  const newestFirst = listed
    .filter((pod) => !hasEnded(pod))
    .sort((a, b) => (b.metadata.creationTimestamp ?? "").localeCompare(a.metadata.creationTimestamp ?? ""));
  const revisionOf = (pod?: Pod): string | undefined =>
    label(pod, "pod-template-hash") ?? label(pod, "controller-revision-hash");
  const unready = newestFirst.filter(
    (pod) => revisionOf(pod) === revisionOf(newestFirst[0]) && condition(pod, "Ready")?.status !== "True",
  );
  const pods = await Promise.all(unready.slice(0, 2).map(async (pod) => ({ pod, log: await readLog(cluster, pod) })));

  const refused =
    condition(workload, "ReplicaFailure") ??
    events.findLast(({ involvedObject, reason }) => involvedObject.uid === uid && reason === "FailedCreate");
  return [
    ...(refused && newestFirst.length === 0 ? [symptom("deployment", workload, refused.message ?? "")] : []),
    ...symptomsIn({ pods, events, replicaSets: [] }, [], install),
  ];
}
