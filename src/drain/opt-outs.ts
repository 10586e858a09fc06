import { pruneOptOut } from "../flux/model/metadata";
import { annotation, KINDS, type LiveObject } from "../kube/live";
import { RESOURCE_POLICY } from "../flux/model/helm-release";

// Each function returns the annotation, as `key: value`, with which an object asks not to be deleted.

export function helmOptOut(live: LiveObject): string | undefined {
  const policy = annotation(live, RESOURCE_POLICY);
  return policy?.trim().toLowerCase() === "keep" ? `${RESOURCE_POLICY}: ${policy}` : undefined;
}

/** A claim or a volume holds data, so either annotation counts, whoever has made the object. */
export function storageOptOut(live: LiveObject): string | undefined {
  const holdsData = live.kind === KINDS.claim.kind || live.kind === KINDS.volume.kind;
  return holdsData ? (pruneOptOut(live) ?? helmOptOut(live)) : undefined;
}
