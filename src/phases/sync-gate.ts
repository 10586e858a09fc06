import { awaitedEntries, finishAdoption } from "../before-flux/adoption";
import { removeOperatorFields } from "../flux/operations/flux-operator";
import { deleteLeftoverSyncInputs } from "../flux/operations/leftovers";
import { waitForSync } from "../gates/sync";
import { idOf, refOf } from "../kube/object";
import { finishTakeover } from "../teardown/claim";
import { renderVariables } from "../variables/render";
import type { Phase } from "./inputs";
import { logRemoved, onCluster, openGate } from "./phase";

/** Waits until Flux has synced `commit`, and then removes what Flux needed until now. */
export async function syncGate(phase: Phase, commit: string): Promise<{ revision: string }> {
  const { config, desired, plan, cluster, step } = phase;
  const { install, path } = config;
  await onCluster(phase, () => removeOperatorFields(cluster, plan.ownObjects.refs));
  const adopted = await onCluster(phase, () => awaitedEntries(cluster, install.namespace, config.beforeFlux));
  const waitFor = [...adopted, ...config.waitFor.filter((ref) => !adopted.map(idOf).includes(idOf(ref)))];

  // Only Flux updates a shard, so the controllers gate has not waited for one.
  const gate = openGate(phase, [...plan.controllers, ...plan.prerequisites.shards], commit);
  const { managedFiles } = desired.rendered;
  const variables = renderVariables(config).map(refOf);
  const input = { install, path, waitFor, managedFiles, variables, expected: commit };
  const revision = await waitForSync(gate, phase.openSource, input, step.next());
  step.report(`Flux has applied ${revision}`);

  await onCluster(phase, async () => {
    const left = await finishAdoption(cluster, install.namespace, adopted);
    if (left.length > 0)
      step.log(
        "info",
        `Flux has not adopted ${left.join(", ")} with the entries of beforeFlux. Delete what no workload needs.`,
      );
    await finishTakeover(cluster, install.namespace);
    logRemoved(phase, await deleteLeftoverSyncInputs(cluster, install, plan.ownObjects));
  });
  return { revision };
}
