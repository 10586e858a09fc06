import { Consent } from "../args/consent";
import type { ComponentContext } from "../component/context";
import { readSource } from "../component/live-state";
import type { Kustomize } from "../flux/build/generate";
import { SYNC_KINDS } from "../flux/model/kinds";
import { appliedByUs, RECONCILE } from "../flux/model/metadata";
import { commitOf } from "../flux/model/revision";
import type { ClusterState } from "../flux/operations/read-cluster";
import { differingFields, missingFrom } from "../flux/render/fields";
import type { RenderedInstall } from "../flux/render/install";
import { label } from "../kube/live";
import { idOf, type Manifest, refOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import { liveObject, type Observed } from "../plan/inputs";
import { isLastApplied } from "../plan/objects";
import type { SourceResources } from "../sources/resources";
import { buildFluxFolder } from "./observe";

/**
 * When Pulumi takes Flux's objects over from a Flux that manages itself, what only Git says of them ends. This names each
 * field that the applied commit sets otherwise than the arguments.
 */
export async function fieldsSetOnlyInGit(
  context: ComponentContext,
  kustomize: Kustomize,
  source: SourceResources,
  rendered: RenderedInstall,
  { cluster, source: tagRead, patchedObjects: ours }: Pick<Observed, "cluster" | "source" | "patchedObjects">,
): Promise<string[]> {
  const { config } = context;
  const root = cluster.state && liveObject(cluster.state, config.install.root);
  const atCommit = label(root, RECONCILE) === undefined ? commitOf(root?.status?.lastAppliedRevision) : undefined;
  if (!config.source.ref || !cluster.state || !atCommit || !tagRead.state || !ours || hasUnknown(ours)) return [];
  if (config.source.kind !== "GitRepository") return changesTo(cluster.state, ours);
  // With consent, not even a build that fails may stand in the way, since nobody can correct a tag.
  if (config.allow.includes(Consent.PatchesInGit)) return ["any"];

  const read = await readSource(context, source, { managedFiles: rendered.managedFiles, atCommit });
  const { patchedObjects: theirs = ours } = read.state?.overlay
    ? await buildFluxFolder(context, kustomize, rendered, { cluster, source: read }, true)
    : {};
  return ours.flatMap((object) => {
    const id = idOf(object);
    const inGit = theirs.find((other) => idOf(other) === id);
    if (!inGit) return [`${id} is deleted`];
    const byHand = (read.state?.overwritten ?? []).flatMap((one) =>
      one.object === id && one.handAdded && one.field ? [one.field] : [],
    );
    const fields = [...differingFields(object, inGit), ...missingFrom(object, byHand)];
    return [...new Set(fields.map(({ name }) => `${id} ${name}`))];
  });
}

/** Where Git cannot be read, any change to what we have applied may be a patch that goes. */
function changesTo(cluster: ClusterState, ours: readonly Manifest[]): string[] {
  return ours.flatMap((object) => {
    const live = liveObject(cluster, refOf(object));
    if (!appliedByUs(live) || isLastApplied(live, object)) return [];
    if (!SYNC_KINDS.includes(object.kind)) return [idOf(object)];
    // The API server fills in `force`.
    const kept = ["force", ...Object.keys(object.spec ?? {})];
    return Object.keys(live?.spec ?? {}).flatMap((key) => (kept.includes(key) ? [] : `${idOf(object)} spec.${key}`));
  });
}
