import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RUN_FOLDER_PREFIX } from "../../command/protocol";
import { removeProviderCopies } from "../../kube/provider-copies";

/** This process's folder in each temporary folder that a run has named. */
const folders = new Map<string, string>();

function removeFolders(): void {
  for (const [tmpdir, folder] of folders) {
    rmSync(folder, { recursive: true, force: true });
    if (existsSync(tmpdir)) removeProviderCopies(tmpdir);
  }
}

/** The private folder in which the Commands find the address of this process. */
export function runFolderIn(tmpdir: string): string {
  const known = folders.get(tmpdir);
  // A process that runs inline programs may outlive a cleaning of the temporary folder.
  if (known !== undefined && existsSync(known)) return known;
  if (folders.size === 0) process.once("exit", removeFolders);
  const created = mkdtempSync(join(tmpdir, RUN_FOLDER_PREFIX));
  folders.set(tmpdir, created);
  return created;
}
