import { COMPONENT_KINDS, isUncommitted, NEVER_PRUNED, SYNC_KINDS } from "../flux/model/kinds";
import {
  APPLIED,
  CREATED,
  FIELD_MANAGER,
  FLUX_FIELD_MANAGER,
  INSTANCE,
  ownsField,
  provablyAppliedByUs,
  PRUNE,
  REPLACE_TOKEN,
} from "../flux/model/metadata";
import type { ClusterState } from "../flux/operations/read-cluster";
import { annotation, KINDS, type LiveObject } from "../kube/live";
import { type Manifest, refOf } from "../kube/object";
import { digest } from "../lib/digest";
import { isObject } from "../lib/json";
import { hasUnknown, orUnknown } from "../lib/unknown";
import { driftedDataKey, driftedField, specDiffers } from "./drift";
import { driftNote } from "./drift-note";
import { liveObject } from "./inputs";

/**
 * An object to register. Pulumi does not read the cluster without `--refresh`, so we make Pulumi repair an object by
 * changing the object's annotations.
 */
export interface PlannedObject {
  readonly manifest: Manifest;
  /** Annotations that the cluster gets and the source does not. */
  readonly liveAnnotations: Readonly<Record<string, string>>;
  /** Why the object is applied again even if the arguments are the same. */
  readonly drift?: string;
  /** Set when the live `spec` differs without drift, as after a mutating webhook. Pulumi then ignores the `spec`. */
  readonly isMutated?: boolean;
  /** Set when a preview failed to read the live object. Pulumi then keeps the annotations that the state holds. */
  readonly unreadable?: boolean;
  /** Set when a preview cannot know how patches will change `manifest`. */
  readonly patchesUnknown?: boolean;
  /** Strings in `manifest` that the state must encrypt, apart from those of secret arguments. */
  readonly secretStrings?: readonly string[];
}

interface ObjectOptions {
  readonly newToken: string;
  readonly patchesUnknown: boolean;
  /** Whether Flux is healthy and its source holds our files. Flux then applies the same objects as we do. */
  readonly fluxAgrees: boolean;
  /** Values that a note on drift must not show. */
  readonly secrets?: readonly string[];
}

export function planObject(
  manifest: Manifest,
  cluster: ClusterState | undefined,
  options: ObjectOptions,
): PlannedObject {
  const { newToken, patchesUnknown } = options;
  const live = cluster && liveObject(cluster, refOf(manifest));
  const liveToken = annotation(live, REPLACE_TOKEN);
  const ours = liveToken === undefined ? undefined : live;
  const contentsKnown = cluster !== undefined && !patchesUnknown && !hasUnknown(manifest);
  const unchanged = contentsKnown && isLastApplied(ours, manifest) ? ours : undefined;
  const changedKey = unchanged && driftedDataKey(manifest, unchanged);
  const drift = unchanged && driftOf(manifest, unchanged, options);
  const isMutated = unchanged && drift === undefined && specDiffers(manifest, unchanged);

  const liveAnnotations: Record<string, string> = {
    [REPLACE_TOKEN]: orUnknown(cluster && (liveToken ?? newToken)),
    [APPLIED]: orUnknown(contentsKnown ? nextApplied(manifest, ours, (drift ?? changedKey) !== undefined) : undefined),
  };
  if (isProtectedFromPruning(manifest)) liveAnnotations[PRUNE] = "disabled";
  if (manifest.kind === "Namespace" || isUncommitted(manifest)) {
    liveAnnotations[CREATED] = orUnknown(cluster && String(!live || wasCreatedByUs(live)));
  }
  const planned = { manifest, liveAnnotations, patchesUnknown, isMutated };
  if (cluster && !ours) return { ...planned, drift: live ? "was made again by something else" : "is missing" };
  return { ...planned, drift };
}

/**
 * With `--target` or `--exclude`, Flux can come to build a revision or a path that lacks its own objects. So Flux may
 * prune none of the objects that we can find and remove ourselves.
 */
function isProtectedFromPruning({ kind, metadata }: Manifest): boolean {
  if (NEVER_PRUNED.includes(kind)) return true;
  return COMPONENT_KINDS.some((entry) => entry.kind === kind) && metadata.labels?.[INSTANCE] !== undefined;
}

/** A copy of one of our Secrets or ConfigMaps has our annotations too. */
function wasCreatedByUs(live: LiveObject): boolean {
  return annotation(live, CREATED) === "true" && (!isUncommitted(live) || provablyAppliedByUs(live));
}

/** Whether `manifest` is what we last applied to the live object. */
export function isLastApplied(live: LiveObject | undefined, manifest: Manifest): boolean {
  return annotation(live, APPLIED)?.endsWith(`-${contentDigest(manifest)}`) ?? false;
}

/** The count makes Pulumi apply again after drift, and also when its state has fallen behind the cluster. */
function nextApplied(manifest: Manifest, live: LiveObject | undefined, drifted: boolean): string {
  const applied = annotation(live, APPLIED) ?? "";
  if (isLastApplied(live, manifest) && !drifted) return applied;
  return `${(parseInt(applied) || 0) + 1}-${contentDigest(manifest)}`;
}

function driftOf(
  manifest: Manifest,
  live: LiveObject,
  { fluxAgrees, secrets = [] }: ObjectOptions,
): string | undefined {
  const key = driftedDataKey(manifest, live);
  // While we own the key, it is the arguments that have changed.
  if (key !== undefined && !ownsField(live, "data", key)) {
    const wanted = isObject(manifest.data) ? manifest.data[key] : undefined;
    return driftNote(live, { path: ["data", key], wanted, live: live.data?.[key] }, secrets);
  }
  // A source or a root that points elsewhere is healthy too, so Flux does not vouch for those two.
  const trustsFlux = fluxAgrees && !SYNC_KINDS.includes(manifest.kind);
  const field = driftedField(manifest, live, trustsFlux ? [FIELD_MANAGER, FLUX_FIELD_MANAGER] : [FIELD_MANAGER]);
  if (field !== undefined) return driftNote(live, field, secrets);
  const unprotected = isProtectedFromPruning(manifest) && annotation(live, PRUNE) !== "disabled";
  return unprotected ? "is not protected from pruning" : undefined;
}

/** Leaves out the values in `data`, because the digest of a weak password can be reversed. */
function contentDigest(manifest: Manifest): string {
  const { data } = manifest;
  return digest(isObject(data) ? { ...manifest, data: Object.keys(data).sort() } : manifest);
}

/** The service accounts that exist, and that gain, change or lose an annotation from the arguments or the patches. */
export function reannotatedAccounts(cluster: ClusterState, manifests: readonly Manifest[]): string[] {
  const changed = manifests.filter((manifest) => {
    const live = manifest.kind === KINDS.serviceAccount.kind ? liveObject(cluster, refOf(manifest)) : undefined;
    const wanted = manifest.metadata.annotations ?? {};
    const applied = Object.keys(live?.metadata.annotations ?? {}).filter(
      (key) =>
        ownsField(live, "metadata", "annotations", key) &&
        !/^(flux-bootstrap|pulumi\.com)\//.test(key) &&
        key !== PRUNE,
    );
    return live && [...Object.keys(wanted), ...applied].some((key) => annotation(live, key) !== wanted[key]);
  });
  return changed.map(({ metadata }) => metadata.name);
}
