import type { ComponentContext } from "../component/context";
import type { Kustomize, KustomizeResult } from "../flux/build/generate";
import type { RenderedInstall } from "../flux/render/install";
import { withManagedEntries } from "../flux/render/kustomization";
import { defaultFiles, fluxFolder, type ManagedFiles, SYNC_FILE } from "../flux/render/managed-files";
import type { Patch } from "../flux/render/patch";
import { userPatches } from "../flux/render/patches";
import { objectsIn } from "../kube/parse-manifests";
import { normalizeQuantities } from "../kube/quantity";
import { canonicalJson } from "../lib/json";
import { hasUnknown, isUnknown } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import { shardPatches } from "../profiles/shard-patches";
import { type Substituted, substituteVariables } from "../variables/in-flux-folder";
import { requireRootVariables } from "../variables/render";
import { buildFromSyncPath, kustomizationOf, onlyAddsResources, overlayFiles, readOverlay } from "./build";
import { overriddenArguments } from "./overridden-arguments";

export interface BuiltFolder extends Pick<Observed, "patchedObjects" | "prerequisites" | "secretStrings"> {
  readonly neededPatches?: readonly Patch[];
}

type Files = Record<string, string>;

/**
 * Our objects as Flux will build them from the source, because Flux would revert anything else. If the source was not
 * read, only the arguments' patches are applied. The result is empty when a preview cannot build the objects.
 */
export async function buildFluxFolder(
  context: ComponentContext,
  kustomize: Kustomize,
  rendered: RenderedInstall,
  reads: Pick<Observed, "cluster" | "source">,
  isBuiltByFlux = context.config.source.ref === undefined,
): Promise<BuiltFolder> {
  const { config } = context;
  const { managedFiles } = rendered;
  const folder = fluxFolder(managedFiles);
  if (managedFiles.patches.some(({ patch, target }) => isUnknown(patch) || hasUnknown(target))) return {};
  const { overlay, parentOverlay } = reads.source.state ?? {};
  const files = overlay ?? (managedFiles.patches.length > 0 ? defaultFiles(managedFiles) : undefined);
  const unpatched = { patchedObjects: rendered.objects.map(normalizeQuantities), prerequisites: [] };
  if (!files) return unpatched;

  const patches = userPatches(config);
  const root = isBuiltByFlux ? config.install.root : undefined;
  const build = (inputs: Files): Promise<KustomizeResult> =>
    buildFromSyncPath(kustomize, overlayFiles(inputs, folder, patches), { ...managedFiles, parentOverlay, root });

  const first = await build(files);
  const forShards = shardPatches(rendered.objects, first.objects ?? []);
  const built = forShards.length > 0 ? await build(withPatches(files, managedFiles, forShards)) : first;
  if (built.error !== undefined) {
    if (!parentOverlay && onlyAddsResources(files, managedFiles)) {
      // Our objects do not depend on this build, and somebody's bad manifest must not block a repair.
      context.log("warn", `The other resources in ${folder} are left to Flux, as their build failed: ${built.error}`);
      return unpatched;
    }
    throw context.error({
      code: "patch-failed",
      cause: `kustomize cannot build ${folder}`,
      evidence: [built.error],
      remedy: "Correct the patch that it names: in patches, or in a kustomization.yaml in Git.",
    });
  }
  if (!built.objects) return {};
  const overlaid = readOverlay(rendered.objects, built.objects, patches, config.source);
  requireRootVariables(config, objectsIn(files[`${folder}/${SYNC_FILE}`] ?? ""), overlaid.objects);
  const isEdited = parentOverlay !== undefined || canonicalJson(files) !== canonicalJson(defaultFiles(managedFiles));
  if (isEdited && !config.source.ref) {
    const problem = await overriddenArguments(
      config,
      rendered,
      { files, built: built.objects },
      {
        folder: async (inputs) => (await kustomize(inputs, folder)).objects,
        asFlux: async (inputs) => (await build(inputs)).objects,
      },
    );
    if (problem) throw context.error(problem);
  }
  for (const index of overlaid.unmatched) {
    context.log(
      "warn",
      `patches[${index}] changes nothing: no object matches its target ${JSON.stringify(patches[index]?.target)}.`,
    );
  }
  // The root's variables reach Flux's objects only where the root builds those.
  const {
    objects,
    prerequisites,
    secretStrings,
    neededPatches = [],
  }: Substituted = isBuiltByFlux ? await substituteVariables(context, rendered.version, overlaid, reads) : overlaid;
  const needed = [...forShards, ...neededPatches];
  return {
    patchedObjects: objects.map(normalizeQuantities),
    prerequisites,
    secretStrings,
    neededPatches: needed.length > 0 && isBuiltByFlux ? needed : undefined,
  };
}

/** `files` as they will be once our commit holds `patches` too. */
function withPatches(files: Files, managedFiles: ManagedFiles, patches: readonly Patch[]): Files {
  const { path } = kustomizationOf(files, fluxFolder(managedFiles));
  const file = { path, text: files[path] ?? "" };
  return { ...files, [path]: withManagedEntries(file, "patches", [...managedFiles.patches, ...patches]) };
}
