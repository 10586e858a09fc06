import type { ComponentContext } from "../component/context";
import { readLiveVariables } from "../component/live-state";
import type { Overlaid } from "../flux-folder/build";
import { mergeVariables } from "../flux/build/merge-variables";
import { isStrict, usesVariables } from "../flux/build/substitute";
import { SUBSTITUTE } from "../flux/model/metadata";
import { currentReady } from "../flux/model/status";
import { isEncrypted, variablesIn, type VariablesObject, variableSources } from "../flux/model/variables";
import type { Patch } from "../flux/render/patch";
import type { LiveObject } from "../kube/live";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { type JsonObject, objectsAt } from "../lib/json";
import { hasUnknown, orUnknown } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import { renderVariables } from "./render";
import { withoutCrdSubstitution, withVariables } from "./substitute-object";

type Reads = Pick<Observed, "cluster" | "source">;

export interface Substituted extends Pick<Overlaid, "objects" | "prerequisites"> {
  readonly secretStrings?: readonly string[];
  readonly neededPatches?: readonly Patch[];
}

/** Applies the root Kustomization's `postBuild` to the objects of Flux's own folder, as Flux will. */
export async function substituteVariables(
  context: ComponentContext,
  version: string,
  { objects, prerequisites }: Overlaid,
  reads: Reads,
): Promise<Substituted> {
  const { root } = context.config.install;
  const all = [...objects, ...prerequisites];
  const [postBuild] = objectsAt(
    objects.find((object) => idOf(object) === idOf(root)),
    "spec",
    "postBuild",
  );
  if (!postBuild || !all.some(usesVariables)) return { objects, prerequisites };

  const optedOut = syncsAsItIs(root, objects, reads) ? { objects, patches: [] } : withoutCrdSubstitution(objects);
  const neededPatches = optedOut.patches.length > 0 ? optedOut.patches : undefined;
  const unchanged = { objects: optedOut.objects, prerequisites, neededPatches };
  if (![...optedOut.objects, ...prerequisites].some(usesVariables)) return unchanged;

  const sources = await readSources(context, postBuild, [...all, ...renderVariables(context.config)]);
  const variables = await mergeVariables(postBuild, root.namespace, (ref) => sources?.get(idOf(ref)) ?? "unknown");
  if (variables.isSkipped) return unchanged;

  // A source that does not exist yet may come from Git. Until then Flux's objects go without its variables.
  const strict = !variables.unreadSource && isStrict(version, objects);
  const unset = sources ? undefined : orUnknown(undefined);
  const substituteAll = (manifests: readonly Manifest[]): ReturnType<typeof withVariables>[] =>
    manifests.map((object) => withVariables(object, variables, { strict, unset }));
  const ours = substituteAll(optedOut.objects);
  return {
    objects: ours.map(({ object }) => object),
    prerequisites: substituteAll(prerequisites).map(({ object }) => object),
    secretStrings: ours.flatMap(({ secretStrings }) => secretStrings),
    neededPatches,
  };
}

/**
 * Whether Flux has applied its folder with `postBuild` and without our patch, and we have nothing else to commit. No patch
 * is then needed. A live object that still opts out means that Flux has yet to meet the commit that dropped the patch.
 */
function syncsAsItIs(root: ObjectRef, objects: readonly Manifest[], { cluster, source }: Reads): boolean {
  const liveOf = (ref: ObjectRef | Manifest): LiveObject | undefined => cluster.state?.objects[idOf(ref)];
  const live = liveOf(root);
  if (!live?.spec || !("postBuild" in live.spec)) return false;
  if (objects.filter(usesVariables).some((object) => liveOf(object)?.metadata.annotations?.[SUBSTITUTE])) return false;
  const hasApplied = live.status?.observedGeneration === live.metadata.generation && currentReady(live).ready !== false;
  return hasApplied && source.state?.changes.length === 0;
}

/**
 * The sources of the root's variables by `idOf`, unless a preview does not know them. One that is in Flux's folder or in
 * `variables` is about to be applied, so it wins over the live one.
 */
async function readSources(
  context: ComponentContext,
  postBuild: JsonObject,
  objects: readonly Manifest[],
): Promise<ReadonlyMap<string, VariablesObject | undefined> | undefined> {
  const { namespace } = context.config;
  const readable = objects.filter((object) => ["ConfigMap", "Secret"].includes(object.kind) && !isEncrypted(object));
  const found = new Map<string, VariablesObject | undefined>(
    readable.map((object) => [idOf(object), variablesIn(object)]),
  );
  const others = variableSources(postBuild, namespace).filter((ref) => !found.has(idOf(ref)));
  const live = await readLiveVariables(context, others);
  const isUnknown = readable.some((object) => hasUnknown(object.data));
  if (!live || isUnknown) return undefined;
  for (const [index, ref] of others.entries()) found.set(idOf(ref), live[index]);
  return found;
}
