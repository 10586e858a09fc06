import type { Config } from "../args/config";
import { controllerRollout } from "../flux/model/controllers";
import type { FluxObject } from "../flux/model/kinds";
import { DRAINING, PAUSED } from "../flux/model/metadata";
import { currentReady, laterRevisionFailure } from "../flux/model/status";
import type { ClusterState } from "../flux/operations/read-cluster";
import { annotation } from "../kube/live";
import { idOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import { compareVersions } from "../lib/version";

export interface Health {
  /** Reasons to run the gates again. */
  readonly faults: readonly string[];
  /** Problems that this run cannot repair. */
  readonly warnings: readonly string[];
}

/** The oldest Kubernetes that `flux check` accepts, newest Flux first. */
const OLDEST_KUBERNETES = [
  ["2.10", "1.35"],
  ["2.8", "1.33"],
  ["2.7", "1.32"],
] as const;

/** Checks the status of the objects that exist. `planObject` deals with missing objects. */
export function health(cluster: ClusterState, { install: { source, root }, waitFor }: Config, version: string): Health {
  const faults: string[] = [];
  const warnings: string[] = [];
  const objects = Object.values(cluster.objects).filter((live) => live !== undefined);

  for (const live of objects) {
    const state = live.kind === "Deployment" ? controllerRollout(live) : undefined;
    if (state !== undefined) faults.push(`${idOf(live)} ${state}`);
    if (annotation(live, PAUSED) !== undefined)
      faults.push(`${idOf(live)} is still paused by a run that did not finish`);
  }
  for (const id of [source, root].map(idOf)) {
    const live: FluxObject | undefined = cluster.objects[id];
    if (!live) continue;
    const { ready, text } = currentReady(live);
    const laterFailure = laterRevisionFailure(live);
    if (annotation(live, DRAINING) !== undefined) faults.push(`${id} is suspended by a drain that did not finish`);
    else if (live.spec?.suspend) faults.push(`${id} is suspended`);
    else if (laterFailure) warnings.push(laterFailure);
    else if (ready === false || !(live.status?.artifact ?? live.status?.lastAppliedRevision))
      faults.push(`${id} ${text}`);
  }
  for (const id of waitFor.filter((ref) => !hasUnknown(ref)).map(idOf)) {
    const live: FluxObject | undefined = cluster.objects[id];
    if (live && currentReady(live).ready === false) faults.push(`${id} ${currentReady(live).text}`);
    // Before the first sync, nothing in `waitFor` exists.
    const isMissing = !live && !cluster.unreadable.includes(id) && cluster.objects[idOf(root)] !== undefined;
    if (isMissing) faults.push(`${id} does not exist`);
  }

  const oldest = OLDEST_KUBERNETES.find(([flux]) => compareVersions(version, flux, 2) >= 0)?.[1];
  if (oldest !== undefined && compareVersions(cluster.kubernetesVersion, oldest, 2) < 0) {
    warnings.push(
      `Flux ${version} supports Kubernetes ${oldest} and later, but this cluster runs ${cluster.kubernetesVersion}.`,
    );
  }
  return { faults, warnings };
}
