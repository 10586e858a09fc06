import { posix } from "node:path";
import type { FileTree } from "../flux/build/file-tree";
import { kustomizationIn, listIn, readKustomization } from "../flux/build/kustomization";
import { objectsIn } from "../kube/parse-manifests";
import { isObject, type Json, type JsonObject } from "../lib/json";
import { emitYaml } from "../lib/yaml/emit";

const TRANSFORMS = ["images", "labels", "commonLabels", "commonAnnotations", "replicas"];

/**
 * The fields with which the kustomization in `folder` changes the objects that it lists. Each patch is inline and has a
 * target, so that the fields also build with only some of those objects. Absent when there are none.
 */
export async function parentOverlay(tree: FileTree, folder: string): Promise<JsonObject | undefined> {
  const file = await kustomizationIn(tree, folder);
  const content = file ? readKustomization(file) : {};
  const read = async (path: string): Promise<string | undefined> =>
    (await tree.bytes(posix.join(folder, path)))?.toString();

  async function inline(entry: Json): Promise<JsonObject[]> {
    const { patch, path, ...rest } = isObject(entry) ? entry : { patch: entry, path: entry };
    const fromFile = typeof path === "string" && !path.includes("\n") ? await read(path) : undefined;
    const text = fromFile ?? patch;
    if (typeof text !== "string") return [];
    if (rest.target) return [{ ...rest, patch: text }];
    return objectsIn(text).map((object) => {
      const { name, namespace } = object.metadata;
      return { ...rest, patch: emitYaml(object), target: { kind: object.kind, name, ...(namespace && { namespace }) } };
    });
  }

  const entries = ["patchesStrategicMerge", "patches", "patchesJson6902"].flatMap((key) => listIn(content, key));
  const patches = (await Promise.all(entries.map(inline))).flat();
  const transforms = Object.entries(content).filter(([key]) => TRANSFORMS.includes(key));
  return patches.length + transforms.length > 0 ? { ...Object.fromEntries(transforms), patches } : undefined;
}
