import { PRUNE, RECONCILE } from "../flux/model/metadata";
import { annotation, KINDS, label, type LiveObject } from "../kube/live";
import { RESOURCE_POLICY } from "./helm-storage";

// Each function returns the annotation, as `key: value`, with which an object asks not to be deleted.

const FLUX_OPT_OUTS = [
  [PRUNE, "disabled"],
  [RECONCILE, "disabled"],
  ["kustomize.toolkit.fluxcd.io/ssa", "ignore"],
] as const;

export function fluxOptOut(live: LiveObject): string | undefined {
  return FLUX_OPT_OUTS.find(([key, value]) =>
    [label(live, key), annotation(live, key)].some((found) => found?.toLowerCase() === value),
  )?.join(": ");
}

export function helmOptOut(live: LiveObject): string | undefined {
  const policy = annotation(live, RESOURCE_POLICY);
  return policy?.trim().toLowerCase() === "keep" ? `${RESOURCE_POLICY}: ${policy}` : undefined;
}

/** A claim or a volume holds data, so either annotation counts, whoever has made the object. */
export function storageOptOut(live: LiveObject): string | undefined {
  const holdsData = live.kind === KINDS.claim.kind || live.kind === KINDS.volume.kind;
  return holdsData ? (fluxOptOut(live) ?? helmOptOut(live)) : undefined;
}
