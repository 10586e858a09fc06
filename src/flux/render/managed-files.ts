import { posix } from "node:path";
import { EMPTY_KUSTOMIZATION, withEntries, withManagedEntries } from "./kustomization";
import type { Patch } from "./patch";

export const COMPONENTS_FILE = "gotk-components.yaml";

export const SYNC_FILE = "gotk-sync.yaml";

/** Exists only while a profile adds objects. */
export const PROFILES_FILE = "gotk-profiles.yaml";

/** What we keep in the repository. People edit the two kustomizations too, so only our entries in those are given. */
export interface ManagedFiles {
  /** The sync path. The root of the repository is the empty string. */
  readonly path: string;
  /** The name of Flux's folder inside `path`. */
  readonly namespace: string;
  /** The text of gotk-components.yaml. */
  readonly components: string;
  /** The text of gotk-sync.yaml. */
  readonly sync: string;
  /** The text of gotk-profiles.yaml. */
  readonly profiles?: string;
  readonly patches: readonly Patch[];
  readonly rootResources?: readonly string[];
  /** Patches that the arguments do not ask for, but that Flux needs in order to build the folder as it is in Git. */
  readonly neededPatches?: readonly Patch[];
}

export function fluxFolder({ path, namespace }: Pick<ManagedFiles, "path" | "namespace">): string {
  return posix.join(path, namespace);
}

export function rootEntries({ namespace, rootResources }: ManagedFiles): string[] {
  return rootResources ? [...new Set([namespace, ...rootResources])] : [];
}

/** The files by their paths, as they are in a repository where nobody has added anything. */
export function defaultFiles(managedFiles: ManagedFiles): Record<string, string> {
  const folder = fluxFolder(managedFiles);
  const path = `${folder}/kustomization.yaml`;
  const { profiles } = managedFiles;
  const resources = [COMPONENTS_FILE, SYNC_FILE, ...(profiles ? [PROFILES_FILE] : [])];
  const listed = withEntries({ path, text: EMPTY_KUSTOMIZATION }, "resources", resources);
  const files = {
    [`${folder}/${COMPONENTS_FILE}`]: managedFiles.components,
    [`${folder}/${SYNC_FILE}`]: managedFiles.sync,
    [path]: withManagedEntries({ path, text: listed }, "patches", managedFiles.patches),
  };
  if (profiles) files[`${folder}/${PROFILES_FILE}`] = profiles;
  if (managedFiles.rootResources) {
    const root = { path: posix.join(managedFiles.path, "kustomization.yaml"), text: EMPTY_KUSTOMIZATION };
    files[root.path] = withManagedEntries(root, "resources", rootEntries(managedFiles));
  }
  return files;
}

/** The release that a gotk-components.yaml was made from. */
export function statedVersion(components: string): string | undefined {
  return /^(?:# Flux Version|\s+app\.kubernetes\.io\/version): "?(v\d[\w.-]*)/m.exec(components)?.[1];
}
