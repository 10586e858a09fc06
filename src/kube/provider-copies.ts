import { lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isObject, tryParseJson } from "../lib/json";

// The Kubernetes provider copies its kubeconfig to the temporary folder for Helm, and leaves it there. Our provider runs no
// Helm, but the user's providers may. So we mark our kubeconfig, and remove only the copies with that mark.

const MARK = "flux-bootstrap/provider-copy";

/** `contents` is a kubeconfig in JSON. */
export function withCopyMark(contents: string): string {
  const kubeconfig = tryParseJson(contents);
  if (!isObject(kubeconfig)) return contents;
  return JSON.stringify({ ...kubeconfig, extensions: [{ name: MARK, extension: { removable: true } }] });
}

export function removeProviderCopies(tmpdir: string): void {
  for (const name of readdirSync(tmpdir).filter((entry) => /^kubeconfig\d+$/.test(entry))) {
    const path = join(tmpdir, name);
    try {
      const stats = lstatSync(path);
      if (stats.isFile() && stats.uid === process.getuid?.() && readFileSync(path, "utf8").includes(MARK)) rmSync(path);
    } catch (error) {
      // Another run may have removed it first.
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
  }
}
