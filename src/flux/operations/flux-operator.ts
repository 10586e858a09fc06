import type { KubeClient } from "../../kube/client";
import { KINDS, type LiveObject } from "../../kube/live";
import { manifestFor, type ObjectRef } from "../../kube/object";
import { OPERATOR_FIELD_MANAGER } from "../model/metadata";

const hasOperatorFields = (live: LiveObject | undefined): boolean =>
  live?.metadata.managedFields?.some(({ manager }) => manager === OPERATOR_FIELD_MANAGER) ?? false;

/**
 * After a takeover, removes what only flux-operator has applied, such as the source's `ref.name` and the annotations that
 * make Flux skip its own objects. An apply without fields gives up all of a manager's fields, and ours keep their values.
 */
export async function removeOperatorFields(cluster: KubeClient, refs: readonly ObjectRef[]): Promise<void> {
  // One Deployment tells whether there is anything to do, so it comes last.
  const marker = refs.find(({ kind, name }) => kind === KINDS.deployment.kind && name === "kustomize-controller");
  if (!marker || !hasOperatorFields(await cluster.get(marker))) return;
  for (const ref of [...refs.filter((other) => other !== marker), marker]) {
    if (hasOperatorFields(await cluster.get(ref))) await cluster.apply(manifestFor(ref), OPERATOR_FIELD_MANAGER);
  }
}
