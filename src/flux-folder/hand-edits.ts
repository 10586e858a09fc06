import type { Config } from "../args/config";
import { Consent } from "../args/consent";
import { appliedByUs, ownsField, PAUSED, RECONCILE } from "../flux/model/metadata";
import { missingFrom } from "../flux/render/fields";
import { annotation, label } from "../kube/live";
import { idOf, type Manifest, refOf } from "../kube/object";
import { atMost, type Problem } from "../lib/failure";
import { liveObject, type Observed } from "../plan/inputs";
import { isLastApplied } from "../plan/objects";
import type { OverwrittenValue } from "./overwritten";

const MAX_LINES = 12;

export function handEditRefusals(config: Config, observed: Observed, manifests: readonly Manifest[]): Problem[] {
  const added = lostEdits(config, observed, manifests).filter(({ handAdded }) => handAdded);
  if (added.length === 0) return [];
  return [
    {
      code: "hand-edit",
      cause: "somebody has set fields in a file that we generate, and our commit would drop them",
      evidence: describeEdits(added),
      remedy:
        "Set each field with a patch, in patches or in the kustomization.yaml beside that file, or remove it from the file.",
    },
  ];
}

/** A tag that somebody has set by hand must not be dropped, or the cluster would jump to the tip of the branch. */
export function pinnedByHand({ source, install }: Config, { cluster, source: { state } }: Observed): Problem[] {
  const live = cluster.state && liveObject(cluster.state, install.source);
  return (source.ref ? [] : (state?.overwritten ?? [])).flatMap(({ path, object, field }): Problem[] => {
    const key = /^spec\.ref\.(tag|semver)$/.exec(field?.name ?? "")?.[1];
    if (key === undefined || object !== idOf(install.source)) return [];
    // Version 2 committed the tag, and paused the source while it waited for that tag.
    const isOurs = (appliedByUs(live) && ownsField(live, "spec", "ref", key)) || annotation(live, PAUSED) !== undefined;
    if (isOurs || label(live, RECONCILE) !== undefined) return [];
    const remedy = `Set sync.ref to { ${key}: ${JSON.stringify(field?.value)} }, or remove that field from the file.`;
    return [
      {
        code: "overlay-conflict",
        cause: `${path} gives ${object} a spec.ref.${key}, and the arguments do not`,
        remedy,
      },
    ];
  });
}

export function patchesInGit({ setOnlyInGit = [] }: Observed): Problem[] {
  if (setOnlyInGit.length === 0) return [];
  return [
    {
      code: Consent.PatchesInGit,
      cause: "with a tag or an artifact the arguments alone decide Flux's objects, and Git now sets these otherwise",
      evidence: atMost(MAX_LINES, setOnlyInGit),
      remedy:
        "Copy the patches and edits from Flux's folder in Git into patches, and change other arguments in a later run.",
    },
  ];
}

export function handEditWarnings(config: Config, observed: Observed, manifests: readonly Manifest[]): string[] {
  const lost = lostEdits(config, observed, manifests);
  if (lost.length === 0) return [];
  const heading =
    "These differ from the arguments and are overwritten in Git. To keep one, set its argument or a patch:";
  return [[heading, ...describeEdits(lost)].join("\n  ")];
}

/** What our commit overwrites, apart from what a patch restores and what a change of arguments explains. */
function lostEdits(
  config: Config,
  { cluster: { state }, source }: Observed,
  manifests: readonly Manifest[],
): OverwrittenValue[] {
  if (!state) return [];
  const byId = new Map(manifests.map((manifest) => [idOf(manifest), manifest]));
  return (source.state?.overwritten ?? []).filter(({ object, field, handAdded }) => {
    if (!field) return true;
    const manifest = byId.get(object);
    if (!manifest) return false;
    const live = liveObject(state, refOf(manifest));
    const argumentsChanged = appliedByUs(live) && !isLastApplied(live, manifest);
    // Only the user's own manifests can change, within one release, which fields we render.
    const isExplained = argumentsChanged && (!handAdded || config.manifests !== undefined);
    return !isExplained && missingFrom(manifest, [field]).length > 0;
  });
}

function describeEdits(edits: readonly OverwrittenValue[]): readonly string[] {
  return atMost(
    MAX_LINES,
    edits.map(({ path, object, field }) => `${path}: ${object} ${field?.name ?? "as a whole"}`),
  );
}
