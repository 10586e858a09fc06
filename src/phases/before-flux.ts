import { recordEntries } from "../before-flux/adoption";
import { applyObject, deleteDropped, inApplyOrder } from "../before-flux/apply";
import type { BuiltEntry } from "../before-flux/entry";
import { idOf } from "../kube/object";
import { atMost, Failure, problemIn, withEvidence, withFallback } from "../lib/failure";
import type { Phase } from "./inputs";
import { awaitAdmission, isCheckedFirst, onCluster, openGate } from "./phase";

/** Applies the entries that Flux does not manage yet. It waits for no pod, since two entries may need each other. */
export async function installBeforeFlux(phase: Phase): Promise<void> {
  const { config, plan, cluster } = phase;
  const { entries } = plan.beforeFlux;
  if (config.beforeFlux.length === 0) return;
  await onCluster(phase, () => recordEntries(cluster, config.namespace, config.beforeFlux, entries));
  for (const entry of entries) await install(phase, entry);
  // An entry may have added a webhook that Flux's own objects have to pass.
  if (entries.some(({ objects }) => objects.some(({ manifest }) => manifest.kind.endsWith("WebhookConfiguration"))))
    await awaitAdmission(phase, isCheckedFirst);
}

async function install(phase: Phase, { ref, objects, notes }: BuiltEntry): Promise<void> {
  const { config, plan, cluster, step } = phase;
  if (objects.length === 0) {
    step.log("info", [`Applied nothing of ${idOf(ref)}.`, ...notes].join("\n  "));
    return;
  }
  const drop = (): Promise<string[]> => deleteDropped(cluster, config.namespace, ref, plan.beforeFlux.entries);
  const dropped = await onCluster(phase, drop, `Installing ${idOf(ref)}`);
  const gate = openGate(phase, []);
  const others: string[] = [];
  const remaining = new Set(inApplyOrder(objects.filter(({ lacksCrd }) => !lacksCrd)));
  const count = remaining.size;
  await gate.wait(idOf(ref), [], async () => {
    for (const next of remaining) {
      const isApplied = await applyObject(cluster, ref, next).catch(async (error: unknown) => {
        // The pod that should answer for the webhook may be one that cannot start.
        const problem = problemIn(error, ["webhook-unreachable"]);
        const waiting = plan.beforeFlux.entries.map((entry) => ({
          from: "child" as const,
          subject: idOf(entry.ref),
          text: "",
        }));
        const deeper = await gate.findDeeperCause(problem, waiting);
        throw new Failure(deeper ? withEvidence(deeper, problem.cause) : problem);
      });
      if (!isApplied) others.push(idOf(next.manifest));
      remaining.delete(next);
    }
  });
  const lines = [
    `Applied ${count - others.length} objects of ${idOf(ref)}, for Flux to adopt.`,
    ...notes,
    ...(others.length > 0 ? [`left as they were, since they exist already: ${atMost(10, others).join(", ")}`] : []),
    ...(dropped.length > 0 ? [`deleted, since Git no longer holds them: ${atMost(10, dropped).join(", ")}`] : []),
  ];
  step.log("info", lines.join("\n  "));
}

/** Gives a function that applies the objects whose CRDs an operator has registered meanwhile, as Calico's does. */
export function lateObjectsApplier({ plan, cluster }: Phase): () => Promise<void> {
  const remaining = new Set(
    plan.beforeFlux.entries.flatMap(({ ref, objects }) =>
      objects.flatMap((object) => (object.lacksCrd ? { ref, object } : [])),
    ),
  );
  return async () => {
    for (const late of remaining) {
      const applying = applyObject(cluster, late.ref, late.object);
      const result = await withFallback(applying, undefined, ["crd-not-served", "webhook-unreachable"]);
      if (result !== undefined) remaining.delete(late);
    }
  };
}
