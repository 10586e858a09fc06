import { parentOf } from "../../git/tree";
import { cached } from "../../lib/batch";
import { digest } from "../../lib/digest";

export interface FileEntry {
  /** From the root of the tree. */
  readonly path: string;
  /** Equal for equal contents. */
  readonly id: string;
  /** `unreadable` is a folder whose contents Flux has and we cannot read. */
  readonly kind: "file" | "folder" | "symlink" | "submodule" | "unreadable";
  /** Why the folder is unreadable. */
  readonly reason?: string;
}

/** The files of a Git commit, of an OCI artifact, or of an artifact that Flux makes from those. */
export interface FileTree {
  /** The entries directly inside a folder. Empty when there is no such folder. */
  list(folder: string): Promise<FileEntry[]>;
  entry(path: string): Promise<FileEntry | undefined>;
  bytes(path: string): Promise<Buffer | undefined>;
}

/** An entry, and the tree that holds it. */
export interface Leaf {
  readonly tree: Pick<FileTree, "bytes">;
  readonly entry: FileEntry;
}

/** The entry at `path`, or else the unreadable folder that `path` lies in. The root has the empty path. */
export async function entryAt(tree: FileTree, path: string): Promise<FileEntry | undefined> {
  const entry = await tree.entry(path);
  if (entry) return entry;
  if (path === "") return { path, id: "", kind: "folder" };
  const parent = await entryAt(tree, parentOf(path));
  return parent?.kind === "unreadable" ? parent : undefined;
}

/** Every entry at or under `path`. A folder stands only for itself, so its id says nothing of what it holds. */
export async function entriesAt(tree: FileTree, path: string): Promise<FileEntry[]> {
  const visit = async (entry: FileEntry): Promise<FileEntry[]> =>
    entry.kind === "folder"
      ? [{ ...entry, id: "" }, ...(await Promise.all((await tree.list(entry.path)).map(visit))).flat()]
      : [entry];
  const entry = await entryAt(tree, path);
  return entry ? visit(entry) : [];
}

/** Every file and unreadable folder at or under `path`. */
export async function leavesAt(tree: FileTree, path: string): Promise<FileEntry[]> {
  return (await entriesAt(tree, path)).filter(({ kind }) => kind !== "folder");
}

/** A tree that holds each leaf at the path that is its key. */
export function treeOf(leaves: ReadonlyMap<string, Leaf>): FileTree {
  const entries = new Map<string, FileEntry>();
  const folders = new Map<string, FileEntry[]>();
  const add = (entry: FileEntry): void => {
    if (entries.has(entry.path)) return;
    entries.set(entry.path, entry);
    if (entry.path === "") return;
    const parent = parentOf(entry.path);
    cached(folders, parent, () => []).push(entry);
    add({ path: parent, id: "", kind: "folder" });
  };
  for (const [path, { entry }] of leaves) add({ ...entry, path });
  return {
    list: (folder) => Promise.resolve(folders.get(folder) ?? []),
    entry: (path) => Promise.resolve(entries.get(path)),
    async bytes(path) {
      const leaf = leaves.get(path);
      return leaf?.tree.bytes(leaf.entry.path);
    },
  };
}

/** Stands for files that we cannot read. Two such trees hold the same files if `identity` is equal. */
export function unreadableTree(identity: unknown, reason: string): FileTree {
  const entry = { path: "", id: digest(identity), kind: "unreadable", reason } as const;
  return {
    list: () => Promise.resolve([]),
    entry: (path) => Promise.resolve(path === "" ? entry : undefined),
    bytes: () => Promise.resolve(undefined),
  };
}
