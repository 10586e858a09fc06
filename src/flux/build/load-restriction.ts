import { posix } from "node:path";
import { parentOf } from "../../git/tree";
import { canonicalJson } from "../../lib/json";
import { relativePath } from "../model/paths";
import { KUSTOMIZATION_NAMES, readKustomization } from "./kustomization";
import { mapReferences, resolveReference } from "./references";

/** Contents by path from the root of the source. */
export type BuildFiles = Readonly<Record<string, string | Buffer>>;

/**
 * Flux lets a kustomization name files outside its own folder, and the kustomize in the Kubernetes provider does not. So
 * each such file is copied into the folder, under its own name because a generator uses that name as a key.
 */
export function withoutLoadRestriction(files: BuildFiles): BuildFiles {
  const result = { ...files };
  for (const [path, text] of Object.entries(files)) {
    if (!KUSTOMIZATION_NAMES.includes(posix.basename(path)) || !text.includes("..")) continue;
    const folder = parentOf(path);
    const content = readKustomization({ path, text: text.toString() });
    const rewritten = mapReferences(content, ({ target }) => {
      const file = resolveReference(folder, target);
      const contents = Object.hasOwn(files, file) ? files[file] : undefined;
      if (contents === undefined || !relativePath(folder, file).startsWith("../")) return target;
      const copy = posix.join(OUTSIDE, file);
      result[posix.join(folder, copy)] = contents;
      return copy;
    });
    if (canonicalJson(rewritten) !== canonicalJson(content)) result[path] = JSON.stringify(rewritten);
  }
  return result;
}

/** The folder for the copies, inside the kustomization's own. */
const OUTSIDE = ".outside";

/** Kustomize's error with the copies named as the files that they stand for. */
export function withOriginalPaths(error: string): string {
  return error.replace(new RegExp(`[^\\s'"]*\\${OUTSIDE}/`, "g"), "");
}
