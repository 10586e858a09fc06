import type { Config } from "../args/config";
import { provablyAppliedByUs } from "../flux/model/metadata";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf, type Manifest, refOf } from "../kube/object";
import type { Problem } from "../lib/failure";
import { driftedDataKey } from "../plan/drift";
import { liveObject } from "../plan/inputs";
import { isLastApplied } from "../plan/objects";
import { renderVariables } from "./render";

/** The ConfigMap and the Secret of `variables`, where this run changes them. */
export function changedVariables(config: Config, cluster: ClusterState): Manifest[] {
  return renderVariables(config).filter((object) => {
    const live = liveObject(cluster, refOf(object));
    return !live || !isLastApplied(live, object) || driftedDataKey(object, live) !== undefined;
  });
}

export function foreignVariables(config: Config, cluster: ClusterState): Problem[] {
  return renderVariables(config).flatMap((object): Problem[] => {
    const live = liveObject(cluster, refOf(object));
    if (!live || provablyAppliedByUs(live)) return [];
    const remedy = "Set variables.name to another name, or delete that object together with whatever creates it.";
    return [{ code: "foreign-variables", cause: `${idOf(object)} exists, and we did not make it`, remedy }];
  });
}
