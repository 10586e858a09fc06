import { type Controller, controllersIn } from "../flux/model/controllers";
import { KINDS } from "../kube/live";
import { idOf, type Manifest, refOf } from "../kube/object";
import { objectsAt } from "../lib/json";
import { liveObject, type Observed } from "./inputs";

/** The objects that Flux's folder adds and that Flux cannot start without. */
export interface PlannedPrerequisites {
  readonly objects: readonly Manifest[];
  readonly shards: readonly Controller[];
}

export function planPrerequisites(
  { prerequisites = [] }: Observed,
  manifests: readonly Manifest[],
): PlannedPrerequisites {
  const ours = new Set(manifests.map(idOf));
  const objects = prerequisites.filter((object) => !ours.has(idOf(object)));
  const services = objects.filter(({ kind }) => kind === KINDS.service.kind);
  return { objects, shards: controllersIn([...runningShards(objects), ...services]) };
}

/** The Deployments of the shards, without those that Git scales to zero. */
export function runningShards(prerequisites: readonly Manifest[]): Manifest[] {
  return prerequisites.filter(
    (object) => object.kind === KINDS.deployment.kind && objectsAt(object, "spec")[0]?.replicas !== 0,
  );
}

/** `health` checks the shards that exist. */
export function missingShards({ cluster: { state }, prerequisites = [] }: Observed): string[] {
  const missing = runningShards(prerequisites).filter((shard) => state && !liveObject(state, refOf(shard)));
  return missing.map((shard) => `${idOf(shard)} is missing`);
}
