import type * as pulumi from "@pulumi/pulumi";
import type { RenderedInstall } from "../flux/render/install";
import { defaultFiles, fluxFolder, SYNC_FILE } from "../flux/render/managed-files";
import { onlyAddsResources, overlayFiles, readOverlay, rootOverlayFiles } from "../flux/render/overlay";
import type { Patch } from "../flux/render/patch";
import { userPatches } from "../flux/render/patches";
import { requireRootVariables } from "../flux/render/variables";
import { objectsIn } from "../kube/parse-manifests";
import { normalizeQuantities } from "../kube/quantity";
import { hasUnknown, isUnknown } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import type { ComponentContext } from "./context";
import { type BuildResult, kustomize } from "./kustomize";
import { substituteVariables } from "./post-build";

export interface BuiltFolder extends Pick<Observed, "patchedObjects" | "prerequisites" | "secretStrings"> {
  readonly neededPatches?: readonly Patch[];
}

/**
 * Our objects as Flux will build them from the source, because Flux would revert anything else. If the source was not
 * read, only the arguments' patches are applied. The result is empty when a preview cannot build the objects.
 */
export async function buildFluxFolder(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  rendered: RenderedInstall,
  reads: Pick<Observed, "cluster" | "source">,
): Promise<BuiltFolder> {
  const { managedFiles } = rendered;
  const folder = fluxFolder(managedFiles);
  if (managedFiles.patches.some(({ patch, target }) => isUnknown(patch) || hasUnknown(target))) return {};
  const files =
    reads.source.state?.overlay ?? (managedFiles.patches.length > 0 ? defaultFiles(managedFiles) : undefined);
  const unpatched = { patchedObjects: rendered.objects.map(normalizeQuantities), prerequisites: [] };
  if (!files) return unpatched;

  const patches = userPatches(context.config);
  const built = await build(context, provider, overlayFiles(files, folder, patches), folder);
  if (built.error !== undefined) {
    if (onlyAddsResources(files, managedFiles)) {
      // Our objects do not depend on this build, and somebody's bad manifest must not block a repair.
      context.log("warn", `The other resources in ${folder} are left to Flux, as their build failed: ${built.error}`);
      return unpatched;
    }
    throw context.error({
      code: "patch-failed",
      cause: `kustomize cannot build ${folder}`,
      evidence: [built.error],
      remedy: "Correct the patch that it names: in patches, or in that folder's kustomization.yaml in Git.",
    });
  }
  if (!built.objects) return {};
  const overlaid = readOverlay(rendered.objects, built.objects, patches);
  requireRootVariables(context.config, objectsIn(files[`${folder}/${SYNC_FILE}`] ?? ""), overlaid.objects);
  for (const index of overlaid.unmatched) {
    context.log(
      "warn",
      `patches[${index}] changes nothing: no object matches its target ${JSON.stringify(patches[index]?.target)}.`,
    );
  }
  // The root's variables reach Flux's objects only where the root builds those.
  const { objects, ...rest } = context.config.source.holdsFlux
    ? await substituteVariables(context, rendered.version, overlaid, reads)
    : { objects: overlaid.objects, prerequisites: overlaid.prerequisites };
  return { ...rest, patchedObjects: objects.map(normalizeQuantities) };
}

/** Builds the folder, and then applies the `patches` and `images` of the root Kustomization in it. */
async function build(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  files: Record<string, string>,
  folder: string,
): Promise<BuildResult> {
  const built = await kustomize(context, provider, files, folder);
  const { source, install } = context.config;
  const rootOverlay = source.holdsFlux && built.objects && rootOverlayFiles(built.objects, install.root);
  return rootOverlay ? kustomize(context, provider, rootOverlay, "") : built;
}
