import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { collectBuildInputs } from "../../flux/build/inputs";
import { type TextFile, kustomizationIn, resourcesOf } from "../../flux/build/kustomization";
import { holdsComponents, updatedComponents, withoutComponents } from "../../flux/render/components-file";
import { EMPTY_KUSTOMIZATION, withEntries, withManagedEntries, withoutResource } from "../../flux/render/kustomization";
import {
  COMPONENTS_FILE,
  defaultFiles,
  fluxFolder,
  type ManagedFiles,
  PROFILES_FILE,
  rootEntries,
  SYNC_FILE,
} from "../../flux/render/managed-files";
import { updatedSync, withoutSync } from "../../flux/render/sync-file";
import type { FileChanges, Tree } from "../../git/tree";
import { objectsIn } from "../../kube/parse-manifests";
import { Failure } from "../../lib/failure";

/** The changes that make `tree` hold our files. There are none when its files define the same objects. */
export async function changesToAdd(tree: Tree, managedFiles: ManagedFiles): Promise<FileChanges> {
  const folder = fluxFolder(managedFiles);
  // Once our texts are in the clone, Git need not download a file with the same contents.
  await Promise.all(Object.values(defaultFiles(managedFiles)).map((text) => tree.store(text)));
  await requireUtf8(tree, managedFiles);

  const changes = await profilesChanges(tree, folder, managedFiles.profiles);
  const generated = { [COMPONENTS_FILE]: updatedComponents, [SYNC_FILE]: updatedSync };
  for (const [name, update] of Object.entries(generated)) {
    const path = `${folder}/${name}`;
    const found = (await tree.read(path)) ?? "";
    const text = update({ path, text: found }, managedFiles);
    if (text !== found) changes[path] = text;
  }

  const existing = await kustomizationIn(tree, folder);
  const file = existing ?? { path: `${folder}/kustomization.yaml`, text: EMPTY_KUSTOMIZATION };
  // A new kustomization lists what is already in the folder, or Flux would prune that.
  const present = existing ? [] : await manifestsIn(tree, folder);
  const needed = [...Object.keys(generated), ...(managedFiles.profiles ? [PROFILES_FILE] : []), ...present];
  const unlisted = [...new Set(needed)].filter((name) => !resourcesOf(file).includes(name));
  const added = { path: file.path, text: withEntries(file, "resources", unlisted) };
  const listed = withoutDeletedProfiles(added, folder, changes);
  const text = withManagedEntries(listed, "patches", [...managedFiles.patches, ...(managedFiles.neededPatches ?? [])]);
  if (text !== existing?.text) changes[file.path] = text;

  return { ...changes, ...(await rootChanges(tree, managedFiles.path, rootEntries(managedFiles))) };
}

/** The changes that remove our files and entries from `tree`. What people wrote stays. */
export async function changesToRemove(
  tree: Tree,
  place: Pick<ManagedFiles, "path" | "namespace">,
): Promise<FileChanges> {
  const folder = fluxFolder(place);
  await requireUtf8(tree, place);
  const changes = await profilesChanges(tree, folder, undefined);
  const generated = { [COMPONENTS_FILE]: withoutComponents, [SYNC_FILE]: withoutSync };
  for (const [name, remove] of Object.entries(generated)) {
    const path = `${folder}/${name}`;
    const found = await tree.read(path);
    if (found === undefined) continue;
    const text = remove({ path, text: found }, place);
    if (text === "") changes[path] = null;
    else if (text !== found) changes[path] = text;
  }
  const file = await kustomizationIn(tree, folder);
  if (file) {
    const text = withManagedEntries(withoutDeletedProfiles(file, folder, changes), "patches", []);
    const plain = defaultFiles({ ...place, components: "", sync: "", patches: [] })[file.path];
    if (text === plain || text !== file.text) changes[file.path] = text === plain ? null : text;
  }
  return { ...changes, ...(await rootChanges(tree, place.path, [])) };
}

/** Documents that people have added to gotk-profiles.yaml keep the file in place. */
async function profilesChanges(
  tree: Tree,
  folder: string,
  profiles: string | undefined,
): Promise<Record<string, string | null>> {
  const path = `${folder}/${PROFILES_FILE}`;
  const file = { path, text: (await tree.read(path)) ?? "" };
  if (!profiles && !holdsComponents(file)) return {};
  const text = profiles ? updatedComponents(file, { components: profiles }) : withoutComponents(file);
  return text === file.text ? {} : { [path]: text === "" ? null : text };
}

function withoutDeletedProfiles(file: TextFile, folder: string, changes: FileChanges): TextFile {
  const isDeleted = changes[`${folder}/${PROFILES_FILE}`] === null;
  return isDeleted ? { path: file.path, text: withoutResource(file, PROFILES_FILE) } : file;
}

async function rootChanges(tree: Tree, folder: string, entries: readonly string[]): Promise<FileChanges> {
  const existing = await kustomizationIn(tree, folder);
  const file = existing ?? { path: posix.join(folder, "kustomization.yaml"), text: EMPTY_KUSTOMIZATION };
  const text = withManagedEntries(file, "resources", entries);
  return text === file.text ? {} : { [file.path]: text === EMPTY_KUSTOMIZATION ? null : text };
}

/** The manifests that Flux would discover in a folder without a kustomization, relative to that folder. */
async function manifestsIn(tree: Tree, folder: string): Promise<string[]> {
  const { files, autoDiscovered = [] } = await collectBuildInputs(tree, folder);
  return autoDiscovered
    .filter((path) => files[path] === undefined || objectsIn(files[path]).length > 0)
    .map((path) => path.slice(folder.length + 1))
    .sort();
}

/** We edit these files as text, which would change any byte that is not UTF-8. */
async function requireUtf8(tree: Tree, place: Pick<ManagedFiles, "path" | "namespace">): Promise<void> {
  const folder = fluxFolder(place);
  const kustomizations = [await kustomizationIn(tree, folder), await kustomizationIn(tree, place.path)];
  const generated = [COMPONENTS_FILE, SYNC_FILE, PROFILES_FILE].map((name) => `${folder}/${name}`);
  for (const path of [...generated, ...kustomizations.flatMap((file) => file?.path ?? [])]) {
    const lines = (await tree.bytes(path))?.toString("latin1").split("\n") ?? [];
    const line = lines.findIndex((text) => !isUtf8(Buffer.from(text, "latin1"))) + 1;
    if (line === 0) continue;
    throw new Failure({
      code: generated.includes(path) ? "bad-manifests" : "bad-kustomization",
      cause: `line ${line} of ${path} is not UTF-8`,
      remedy: "Save the file as UTF-8, and commit it.",
    });
  }
}
