import { annotation, label, type LiveObject } from "../../kube/live";
import type { Manifest } from "../../kube/object";
import { valueAt } from "../../lib/json";
import { compareVersions } from "../../lib/version";

// The labels and annotations that we read and write. Clusters store them, so later releases must keep their values.

/** Gets a new value when an object has to be created again, which makes Pulumi replace the object's resource. */
export const REPLACE_TOKEN = "flux-bootstrap/stamp";
/** `<count>-<digest>` of what we last applied. The count rises whenever the object has to be applied again. */
export const APPLIED = "flux-bootstrap/applied";
/** "true" on a namespace, Secret or ConfigMap that we created. We delete no others. */
export const CREATED = "flux-bootstrap/created";
/** Marks an object whose reconciliation we have disabled until Flux has fetched our commit. */
export const PAUSED = "flux-bootstrap/held";
/** Marks a Kustomization or a HelmRelease that a drain has suspended. The value is the namespace of the drained Flux. */
export const DRAINING = "flux-bootstrap/draining";
/** A label on each object that we have applied for an entry of `beforeFlux`, until Flux has adopted it. */
export const BEFORE_FLUX = "flux-bootstrap/before-flux";

/**
 * The flux CLI's own field manager, under which the Pulumi resources apply. Under another name, we could never remove a
 * field that the CLI once applied.
 */
export const FIELD_MANAGER = "flux";
/** Owns the fields that steps patch in. Under `FIELD_MANAGER`, the next apply would remove those fields. */
export const STEP_FIELD_MANAGER = "flux-bootstrap";
export const FLUX_FIELD_MANAGER = "kustomize-controller";
export const OPERATOR_FIELD_MANAGER = "flux-operator";

export const PRUNE = "kustomize.toolkit.fluxcd.io/prune";
export const RECONCILE = "kustomize.toolkit.fluxcd.io/reconcile";
export const SSA = "kustomize.toolkit.fluxcd.io/ssa";
export const FORCE = "kustomize.toolkit.fluxcd.io/force";
export const REQUESTED_AT = "reconcile.fluxcd.io/requestedAt";
export const SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute";
export const SHARD_KEY = "sharding.fluxcd.io/key";
export const SHARD_ROLE = "sharding.fluxcd.io/role";
export const COMPONENT = "app.kubernetes.io/component";
export const INSTANCE = "app.kubernetes.io/instance";
export const VERSION = "app.kubernetes.io/version";
export const PART_OF_FLUX = "app.kubernetes.io/part-of=flux";

export const isPartOfFlux = (live: LiveObject): boolean => label(live, "app.kubernetes.io/part-of") === "flux";

/** The label selector for the objects of the Flux in `namespace`. */
export const instanceSelector = (namespace: string): string => `${PART_OF_FLUX},${INSTANCE}=${namespace}`;

export const appliedByUs = (live: LiveObject | undefined): boolean => annotation(live, REPLACE_TOKEN) !== undefined;

/** Whether the live object has the tokens that `planned` has, so that Pulumi has nothing to apply. */
export function isAppliedAs(live: LiveObject | undefined, planned: Manifest): boolean {
  return [REPLACE_TOKEN, APPLIED].every((name) => annotation(live, name) === planned.metadata.annotations?.[name]);
}

/** Whether our field manager owns the field at `path`. */
export function ownsField(live: LiveObject | undefined, ...path: readonly string[]): boolean {
  const entry = live?.metadata.managedFields?.find(
    ({ manager, operation }) => manager === FIELD_MANAGER && operation === "Apply",
  );
  return (
    valueAt(
      entry?.fieldsV1,
      path.map((name) => `f:${name}`),
    ) !== undefined
  );
}

/**
 * Like `appliedByUs`, but false for a copy. A copy has our annotations, but the API server records whoever created the
 * copy as their field manager.
 */
export const provablyAppliedByUs = (live: LiveObject | undefined): boolean =>
  ownsField(live, "metadata", "annotations", REPLACE_TOKEN);

/** Whether the object has one of Flux's policies, which Flux reads from a label or an annotation, in any letter case. */
export function hasPolicy(object: LiveObject | undefined, key: string, value: string): boolean {
  return [label(object, key), annotation(object, key)].some((found) => found?.toLowerCase() === value);
}

/** Whether any of Flux's `objects` is of Flux 2.7, which prunes an object that has `ssa: Ignore`. */
export function prunesIgnored(objects: readonly (LiveObject | Manifest)[]): boolean {
  const versions = objects.flatMap(({ metadata }) => metadata.labels?.[VERSION] ?? []);
  return versions.some((version) => compareVersions(version, "2.8", 2) < 0);
}

/** The policy, as `key: value`, that keeps Flux from pruning the object. */
export function pruneOptOut(live: LiveObject, { prunesIgnored = false } = {}): string | undefined {
  const policies = { [PRUNE]: "disabled", [RECONCILE]: "disabled", ...(!prunesIgnored && { [SSA]: "ignore" }) };
  return Object.entries(policies)
    .find(([key, value]) => hasPolicy(live, key, value))
    ?.join(": ");
}
