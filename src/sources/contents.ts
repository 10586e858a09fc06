import { entryAt, type FileTree } from "../flux/build/file-tree";
import { COMPONENTS_FILE, fluxFolder, type ManagedFiles } from "../flux/render/managed-files";
import { Failure } from "../lib/failure";

const PATH_REMEDIES = {
  tag: "Correct path, or name a tag that holds that folder.",
  artifact:
    'Write path from the folder that was given to `flux push artifact --path`. For that folder itself, use "./".',
};

/** Fails if a tag or an artifact lacks the sync path. Returns warnings. */
export async function checkContents(
  what: keyof typeof PATH_REMEDIES,
  revision: string,
  files: FileTree,
  managedFiles: ManagedFiles,
): Promise<string[]> {
  const { path } = managedFiles;
  const folder = await entryAt(files, path);
  if (folder?.kind === "unreadable") return [`The ${what} could not be checked: ${folder.reason ?? ""}.`];
  if (folder?.kind !== "folder") {
    const top = (await files.list("")).slice(0, 20).map((entry) => entry.path);
    throw new Failure({
      code: "missing-path",
      cause: `the ${what} ${revision} has no folder ${path}`,
      evidence: [`Its root holds: ${top.join(", ") || "nothing"}`],
      remedy: PATH_REMEDIES[what],
    });
  }
  const ownFolder = fluxFolder(managedFiles);
  if (!(await files.entry(`${ownFolder}/${COMPONENTS_FILE}`))) return [];
  return [
    `The ${what} holds Flux's manifests in ${ownFolder}. Flux skips the objects that Pulumi owns, with their patches, and applies any others. Leave that folder out of the next ${what}.`,
  ];
}
