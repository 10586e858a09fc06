import type { Config } from "../args/config";
import { APPLIED } from "../flux/model/metadata";
import { annotation } from "../kube/live";
import { idOf } from "../kube/object";
import { liveObject, type Observed } from "./inputs";
import type { PlannedObject } from "./objects";

// What the plan does with the revision that a tag, a semver range or a digest resolves to.

/** Says so when the source has yet to fetch a revision that this run has to wait for. */
export function outdatedSource({ install }: Config, { cluster, source: { state } }: Observed): string[] {
  const fetched = cluster.state && liveObject(cluster.state, install.source)?.status?.artifact?.revision;
  if (!state?.mustBeCurrent || fetched === undefined || fetched === state.revision) return [];
  return [`${idOf(install.source)} has fetched ${fetched}, and not ${state.revision ?? ""}`];
}

/** Whether this run leaves the live source as it is, and has no newer revision to wait for. */
export function keepsRevision(config: Config, observed: Observed, objects: readonly PlannedObject[]): boolean {
  const { source } = config.install;
  const live = observed.cluster.state && liveObject(observed.cluster.state, source);
  const planned = objects.find(({ manifest }) => idOf(manifest) === idOf(source));
  return (
    annotation(live, APPLIED) === planned?.liveAnnotations[APPLIED] && outdatedSource(config, observed).length === 0
  );
}
