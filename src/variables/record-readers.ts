import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { currentReady } from "../flux/model/status";
import { patchStored, readStored } from "../flux/model/stored";
import { variableSourcesOf } from "../flux/model/variables";
import type { KubeClient } from "../kube/client";
import { idOf, type ObjectRef } from "../kube/object";

/** The Kustomizations that name one of `variables` in `substituteFrom`, which reaches only their own namespace. */
export async function listReaders(
  cluster: KubeClient,
  namespace: string,
  variables: readonly ObjectRef[],
): Promise<FluxObject[]> {
  if (variables.length === 0) return [];
  const ids = variables.map(idOf);
  const kustomizations = await cluster.list<FluxObject>(FLUX_KINDS.kustomization, { namespace });
  return kustomizations.filter((live) => variableSourcesOf(live).some((ref) => ids.includes(idOf(ref))));
}

/**
 * Keeps the readers' state in our ConfigMap until the sync gate has passed. A record that a failed run has left stays,
 * or a reader that the new variables have broken would count as failing already.
 */
export async function recordReaders(
  cluster: KubeClient,
  namespace: string,
  variables: readonly ObjectRef[],
): Promise<void> {
  if ((await readStored(cluster, namespace)).readers) return;
  const readers = await listReaders(cluster, namespace, variables);
  const entries = readers.map((live) => [live.metadata.name, wasReady(live)] as const);
  await patchStored(cluster, namespace, { readers: Object.fromEntries(entries) });
}

/** During a reconcile Ready is Unknown, and the rest of the status tells how the last one ended. */
function wasReady(live: FluxObject): boolean {
  const { lastAppliedRevision, lastAttemptedRevision, conditions = [] } = live.status ?? {};
  const hasApplied = lastAppliedRevision !== undefined && lastAppliedRevision === lastAttemptedRevision;
  return currentReady(live).ready ?? (hasApplied && !conditions.some(({ status }) => status === "False"));
}
