import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** A checksum of the names and contents of files and folders under `root`. A missing one counts as empty. */
export function checksum(root: string, paths: readonly string[]): string {
  const hash = createHash("sha256");
  function add(path: string): void {
    const stats = statSync(join(root, path), { throwIfNoEntry: false });
    if (stats?.isDirectory()) for (const name of readdirSync(join(root, path)).sort()) add(join(path, name));
    else if (stats) hash.update(`${path}\0${stats.size}\0`).update(readFileSync(join(root, path)));
  }
  paths.forEach(add);
  return hash.digest("hex");
}
