import { posix } from "node:path";
import { onlyAddsResources } from "../../flux-folder/build";
import { overwrittenFields, type OverwrittenValue } from "../../flux-folder/overwritten";
import { parentOverlay } from "../../flux-folder/parent-overlay";
import { collectBuildInputs } from "../../flux/build/inputs";
import { kustomizationIn, resourcesOf } from "../../flux/build/kustomization";
import type { ArtifactRules } from "../../flux/build/source-ignore";
import {
  COMPONENTS_FILE,
  fluxFolder,
  type ManagedFiles,
  PROFILES_FILE,
  statedVersion,
  SYNC_FILE,
} from "../../flux/render/managed-files";
import { resolveBase } from "../../git/push";
import type { Repository } from "../../git/repository";
import { type FileChanges, Tree } from "../../git/tree";
import type { FileChange, SourceState, SourceStateRequest } from "../source";
import { changesToAdd } from "./changes";

export async function readBranch(
  repository: Repository,
  branch: string,
  { managedFiles, startFrom, atCommit }: SourceStateRequest,
): Promise<SourceState> {
  const folder = fluxFolder(managedFiles);
  const { tree, exists } = atCommit
    ? { tree: new Tree(repository, await repository.fetchRef(atCommit)), exists: true }
    : await resolveBase(repository, branch, startFrom);
  const changed = await changesToAdd(tree, managedFiles);
  const after = await tree.with(changed);

  const changes: FileChange[] = [];
  for (const path of Object.keys(changed)) changes.push(await fileChange(path, tree, after));
  const overwritten = await overwrittenIn(tree, changed, managedFiles);
  const parent = await parentOverlay(after, managedFiles.path);
  return {
    missingRef: exists ? undefined : `branch ${branch}`,
    changes,
    overwritten: overwritten.length > 0 ? overwritten : undefined,
    version: statedVersion((await tree.read(`${folder}/${COMPONENTS_FILE}`)) ?? ""),
    overlay:
      !parent && (await hasNoOverlay(after, managedFiles))
        ? undefined
        : (await collectBuildInputs(after, folder, IGNORE_NOTHING)).files,
    parentOverlay: parent,
    rootWithoutFlux: await rootWithoutFlux(after, managedFiles),
  };
}

async function fileChange(path: string, before: Tree, after: Tree): Promise<FileChange> {
  const [from, to] = [await before.entry(path), await after.entry(path)];
  if (!from || !to) return { path, action: to ? "add" : "delete" };
  if (posix.basename(path) === COMPONENTS_FILE) return { path, action: "update" };
  const diff = await before.repository.text(["diff", "--text", "--unified=2", from.id, to.id]);
  return { path, action: "update", diff: diff.slice(diff.indexOf("\n@@") + 1) };
}

/** If an ignore rule hides Flux's own folder, the prune check reports that. */
const IGNORE_NOTHING: ArtifactRules = { ignore: "!*" };

async function hasNoOverlay(tree: Tree, managedFiles: ManagedFiles): Promise<boolean> {
  const folder = fluxFolder(managedFiles);
  const file = await kustomizationIn(tree, folder);
  const generated = [COMPONENTS_FILE, SYNC_FILE];
  if (!file || resourcesOf(file).some((resource) => !generated.includes(resource))) return false;
  const files = { [file.path]: file.text };
  for (const name of generated) files[`${folder}/${name}`] = (await tree.read(`${folder}/${name}`)) ?? "";
  return onlyAddsResources(files, managedFiles);
}

async function overwrittenIn(
  tree: Tree,
  changed: FileChanges,
  managedFiles: ManagedFiles,
): Promise<OverwrittenValue[]> {
  const overwritten: OverwrittenValue[] = [];
  for (const name of [COMPONENTS_FILE, SYNC_FILE, PROFILES_FILE]) {
    const path = `${fluxFolder(managedFiles)}/${name}`;
    const [before, after] = [await tree.read(path), changed[path]];
    const lost = before && after ? overwrittenFields(path, before, after) : [];
    // The arguments can remove any one object of a profile.
    overwritten.push(...lost.filter(({ field }) => field ?? name !== PROFILES_FILE));
  }
  return overwritten;
}

async function rootWithoutFlux(tree: Tree, managedFiles: ManagedFiles): Promise<string | undefined> {
  const root = await kustomizationIn(tree, managedFiles.path);
  if (!root || resourcesOf(root).includes(managedFiles.namespace)) return undefined;
  const { files } = await collectBuildInputs(tree, managedFiles.path, IGNORE_NOTHING);
  const reached = [COMPONENTS_FILE, SYNC_FILE].every((name) => posix.join(fluxFolder(managedFiles), name) in files);
  return reached ? undefined : root.path;
}
