import { posix } from "node:path";
import type { SourceConfig } from "../args/source";
import { type BuildSpec, filesToBuild, type Kustomize, type KustomizeResult } from "../flux/build/generate";
import { KUSTOMIZATION_NAMES, listIn, readKustomization } from "../flux/build/kustomization";
import { isRemoteResource } from "../flux/model/paths";
import { describeReference } from "../flux/model/reference";
import { COMPONENTS_FILE, fluxFolder, type ManagedFiles, SYNC_FILE } from "../flux/render/managed-files";
import { type Patch, withTarget } from "../flux/render/patch";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { Failure } from "../lib/failure";
import { canonicalJson, isObject, type Json, type JsonObject, objectsAt } from "../lib/json";
import { prerequisitesOf } from "./prerequisites";
import { isRequired } from "./required";

const MATCHED = "flux-bootstrap/matched-";

/**
 * The files with which we build Flux's folder ourselves. Remote resources are left to Flux. To find out which of
 * `ourPatches` match nothing, a second patch with the same target annotates each object that the target selects.
 */
export function overlayFiles(
  files: Record<string, string>,
  folder: string,
  ourPatches: readonly Patch[],
): Record<string, string> {
  const { path, content } = kustomizationOf(files, folder);
  const usable = (entry: Json): boolean =>
    typeof entry === "string" &&
    !isRemoteResource(entry) &&
    Object.keys(files).some((file) => `${file}/`.startsWith(posix.join(folder, entry, "/")));
  const markerPatches = ourPatches.map(({ target }, index) => ({
    target,
    patch: JSON.stringify({
      apiVersion: "v1",
      kind: "Any",
      metadata: { name: "any", annotations: { [MATCHED + String(index)]: "yes" } },
    }),
  }));
  const patches = [...listIn(content, "patches"), ...markerPatches.filter(({ target }) => target)];
  // Kustomize warns of `bases` even when it is empty.
  const lists = ["resources", "bases", "components"]
    .filter((key) => key in content)
    .map((key) => [key, listIn(content, key).filter(usable)] as const);
  return { ...files, [path]: JSON.stringify({ ...content, ...Object.fromEntries(lists), patches }) };
}

export function kustomizationOf(files: Record<string, string>, folder: string): { path: string; content: JsonObject } {
  const path = KUSTOMIZATION_NAMES.map((name) => posix.join(folder, name)).find((name) => name in files) ?? "";
  return { path, content: readKustomization({ path, text: files[path] ?? "" }) };
}

/** Whether a build of Flux's folder would leave our objects exactly as we render them. */
export function onlyAddsResources(files: Record<string, string>, managedFiles: ManagedFiles): boolean {
  const folder = fluxFolder(managedFiles);
  const keys = Object.keys(kustomizationOf(files, folder).content);
  return (
    keys.every((key) => ["apiVersion", "kind", "resources"].includes(key)) &&
    files[`${folder}/${COMPONENTS_FILE}`] === managedFiles.components &&
    files[`${folder}/${SYNC_FILE}`] === managedFiles.sync
  );
}

/** The root's own `patches` and `images`, as a build has them. Absent when it has neither. */
function rootTransforms(built: readonly Manifest[], root: ObjectRef): BuildSpec | undefined {
  const [spec = {}] = objectsAt(
    built.find((object) => idOf(object) === idOf(root)),
    "spec",
  );
  // A patch may be meant for an object outside Flux's folder, so each gets a target, which may match nothing.
  const patches = listIn(spec, "patches").filter(isPatch).map(withTarget);
  const images = listIn(spec, "images");
  return patches.length + images.length > 0 ? { patches, images } : undefined;
}

export interface FolderBuild extends Pick<ManagedFiles, "path" | "namespace"> {
  /** What the kustomization in the sync path does to Flux's folder. */
  readonly parentOverlay?: JsonObject;
  /** Set when the root builds the folder, and so applies its own `patches` and `images`. */
  readonly root?: ObjectRef;
}

/**
 * Builds as the root does, from the sync path down, but with no other resource there than Flux's folder. Somebody's broken
 * manifest must not block a repair, and a large repository must not slow every preview.
 */
export async function buildFromSyncPath(
  kustomize: Kustomize,
  files: Record<string, string>,
  { path, namespace, parentOverlay, root }: FolderBuild,
): Promise<KustomizeResult> {
  const parentFiles = KUSTOMIZATION_NAMES.map((name) => posix.join(path, name));
  const inputs = {
    ...Object.fromEntries(Object.entries(files).filter(([file]) => !parentFiles.includes(file))),
    [posix.join(path, "kustomization.yaml")]: JSON.stringify({ ...parentOverlay, resources: [namespace] }),
  };
  const build = (spec?: BuildSpec): Promise<KustomizeResult> =>
    kustomize(filesToBuild({ ...spec, path }, { ids: {}, unreadable: [], missing: [] }, inputs), path);
  const first = await build();
  const transforms = root && first.objects && rootTransforms(first.objects, root);
  return transforms ? build(transforms) : first;
}

const isPatch = (entry: Json): entry is Patch => isObject(entry) && typeof entry.patch === "string";

export interface Overlaid {
  /** Our objects, without those that a patch deletes. */
  readonly objects: readonly Manifest[];
  /** The objects that the folder adds and that Flux cannot start without. */
  readonly prerequisites: readonly Manifest[];
  /** Indexes of those of `ourPatches` that selected nothing. */
  readonly unmatched: readonly number[];
}

/** Picks our objects and their prerequisites out of a build of `overlayFiles`. The rest is left to Flux. */
export function readOverlay(
  plain: readonly Manifest[],
  built: readonly Manifest[],
  ourPatches: readonly Patch[],
  source: SourceConfig,
): Overlaid {
  const marks = new Set(built.flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {})));
  const byId = new Map(built.map((object) => [idOf(object), withoutMarks(object)]));
  const objects = plain.flatMap((object) => byId.get(idOf(object)) ?? []);
  const ourIds = new Set(plain.map(idOf));
  const added = [...byId.values()].filter((object) => !ourIds.has(idOf(object)));
  const prerequisites = prerequisitesOf(objects, added);

  const conflicts = plain.flatMap((object) => {
    const patched = byId.get(idOf(object));
    if (patched) return redirections(object, patched, source);
    const isFatal = isRequired(object, objects, prerequisites);
    return isFatal ? [`${idOf(object)} is renamed or deleted`] : [];
  });
  if (conflicts.length > 0) {
    throw new Failure({
      code: "overlay-conflict",
      cause: `a patch, or an edit in ${SYNC_FILE}, changes what the arguments decide or removes what Flux needs`,
      evidence: conflicts,
      remedy: "Remove that patch or edit. To leave out a controller with all its objects, use components.",
    });
  }
  const unmatched = ourPatches.flatMap(({ patch, target }, index) => {
    // A deleted object takes its mark with it.
    const mayHaveDeleted = objects.length < plain.length && patch.includes("$patch");
    return target && !marks.has(MATCHED + String(index)) && !mayHaveDeleted ? [index] : [];
  });
  return { objects, prerequisites, unmatched };
}

/** Describes each change that would make Flux sync something else than we push. */
function redirections(plain: Manifest, patched: Manifest, { kind, argumentNames }: SourceConfig): string[] {
  const unpatchable = { [kind]: argumentNames, Kustomization: { path: "path", sourceRef: "sync.name" } };
  const followed = (object: Manifest): string => describeReference(objectsAt(object, "spec", "ref")[0]);
  return Object.entries<string>(unpatchable[plain.kind] ?? {}).flatMap(([field, argument]) => {
    const value = ({ spec }: Manifest): string => canonicalJson([isObject(spec) && spec[field]]);
    if (field === "ref" ? followed(patched) === followed(plain) : value(patched) === value(plain)) return [];
    const change = field === "ref" ? `follows the ${followed(patched)}` : `gets another spec.${field}`;
    return [`${idOf(plain)} ${change}; set ${argument} instead`];
  });
}

function withoutMarks({ metadata: { annotations = {}, ...metadata }, ...object }: Manifest): Manifest {
  const kept = Object.entries(annotations).filter(([name]) => !name.startsWith(MATCHED));
  return {
    ...object,
    metadata: kept.length > 0 ? { ...metadata, annotations: Object.fromEntries(kept) } : metadata,
  };
}
