import { posix } from "node:path";
import { parentOf } from "../../git/tree";
import { isValidGlob, matchesGlob, matchesName } from "../../lib/glob";
import { normalizeSpecPath, relativePath } from "../model/paths";
import { entriesAt, type FileEntry, type FileTree, type Leaf, treeOf, unreadableTree } from "./file-tree";
import { withoutDefaultExclusions } from "./source-ignore";

/** What an ArtifactGenerator says about one of its artifacts. */
export interface GeneratorSpec {
  readonly copy: readonly CopyOperation[];
  readonly pathPattern?: string;
}

export interface CopyOperation {
  /** `@alias/pattern`. */
  readonly from: string;
  /** `@artifact/path`. */
  readonly to: string;
  readonly exclude?: readonly string[];
  readonly strategy?: string;
}

/** The entries that one copy operation can reach. */
interface Selection {
  readonly operation: CopyOperation;
  readonly tree: FileTree;
  /** The parts of the pattern, if the pattern is a glob. */
  readonly glob?: readonly string[];
  /** The path before the first glob. */
  readonly base: string;
  readonly candidates: readonly FileEntry[];
}

/** The paths by which an `exclude` pattern can name `path`, which is `match` or lies in that folder. */
type Spellings = (path: string, match: string, base: string) => string[];

const SINCE_FLUX_2_9: Spellings = (path, _, base) => (path === base ? [path] : [path, relativePath(base, path)]);
const BEFORE_FLUX_2_9: Spellings = (path, match) => [path === match ? path : relativePath(match, path)];

/** Copies files as source-watcher does. Gives `undefined` when a source is missing or a pattern matches nothing. */
export async function generateArtifact(
  spec: GeneratorSpec,
  sources: ReadonlyMap<string, FileTree | undefined>,
): Promise<FileTree | undefined> {
  const selections: Selection[] = [];
  for (const operation of spec.copy) {
    const [, alias = "", pattern = ""] = /^@([^/]*)\/(.*)$/.exec(operation.from) ?? [];
    const tree = sources.get(alias);
    if (!tree) return undefined;
    // source-watcher normalizes a path, but not a glob.
    const parts = pattern.split("/");
    const firstGlob = parts.findIndex((part) => /[*?[\]]/.test(part));
    const glob = firstGlob < 0 ? undefined : parts;
    const base = normalizeSpecPath(glob?.slice(0, firstGlob).join("/") ?? pattern);
    selections.push({ operation, tree, glob, base, candidates: await entriesAt(tree, base) });
  }

  const candidates = selections.flatMap((selection) => selection.candidates);
  const unreadable = (reason: string): FileTree =>
    unreadableTree([spec, candidates.map(({ path, id }) => [path, id])], reason);
  const strategy = spec.copy.find(({ strategy = "Overwrite" }) => strategy !== "Overwrite")?.strategy;
  const feature = spec.pathPattern === undefined ? strategy && `the ${strategy} strategy` : "pathPattern";
  const reason = feature
    ? `its ArtifactGenerator uses ${feature}`
    : candidates.find(({ kind }) => kind === "unreadable")?.reason;
  if (reason !== undefined) return unreadable(reason);

  const malformed = spec.copy.flatMap(({ exclude = [] }) => exclude).find((pattern) => !isValidGlob(pattern));
  if (malformed !== undefined) return unreadable(`its ArtifactGenerator excludes ${malformed}, which is not a glob`);

  const [artifact, earlier] = [SINCE_FLUX_2_9, BEFORE_FLUX_2_9].map((spellings) => copyAll(selections, spellings));
  const listing = async (tree?: FileTree): Promise<string> =>
    JSON.stringify(tree ? (await entriesAt(tree, "")).map(({ path, id }) => [path, id]) : null);
  if ((await listing(artifact)) !== (await listing(earlier))) {
    return unreadable("its ArtifactGenerator has an `exclude` pattern whose meaning changed in Flux 2.9");
  }
  return artifact;
}

function copyAll(selections: readonly Selection[], spellings: Spellings): FileTree | undefined {
  const leaves = new Map<string, Leaf>();
  const isFolder = (path: string): boolean =>
    leaves.get(path)?.entry.kind === "folder" || [...leaves.keys()].some((other) => other.startsWith(`${path}/`));
  for (const selection of selections) {
    const { operation, tree, glob, base } = selection;
    const entries = selectedEntries(selection, spellings);
    if (!entries) return undefined;
    const to = normalizeSpecPath(operation.to.replace(/^@artifact/, ""));
    for (const entry of entries) {
      let path: string;
      if (glob) {
        const stripsBase = glob.join("/") === `${base}/**`;
        path = posix.join(to, stripsBase ? entry.path.slice(base.length) : entry.path);
      } else {
        const isRenamed = entry.path === base && entry.kind === "file" && !operation.to.endsWith("/") && !isFolder(to);
        path = isRenamed ? to : posix.join(to, entry.path.slice(parentOf(base).length));
      }
      leaves.set(normalizeSpecPath(path), { tree, entry });
    }
  }
  return withoutDefaultExclusions(treeOf(leaves));
}

/** Gives `undefined` when nothing matches, or when every match of a glob is excluded. A folder is copied whole. */
function selectedEntries(
  { operation, glob, base, candidates }: Selection,
  spellings: Spellings,
): FileEntry[] | undefined {
  const isExcluded = (path: string, match: string): boolean =>
    (operation.exclude ?? []).some((pattern) =>
      [...spellings(path, match, base), ...(pattern.includes("/") ? [] : [posix.basename(path)])].some((text) =>
        matchesGlob(text, pattern),
      ),
    );
  const isExcludedBelow = (path: string, match: string): boolean =>
    path !== match && (isExcluded(path, match) || isExcludedBelow(parentOf(path), match));

  const matched = candidates.flatMap((entry) => {
    const match = glob ? matchOf(entry.path, glob) : base;
    return match === undefined || (glob && isExcluded(match, match)) ? [] : [{ entry, match }];
  });
  if (matched.length === 0) return undefined;
  return matched
    .filter(
      ({ entry: { path, kind }, match }) =>
        !(path === match && kind === "file" ? isExcluded : isExcludedBelow)(path, match),
    )
    .map(({ entry }) => entry);
}

/** The entry, or the folder above it, that a glob matches. As in Go's fs.Glob, each part of the glob matches one name. */
function matchOf(path: string, glob: readonly string[]): string | undefined {
  const names = path === "" ? [] : path.split("/").slice(0, glob.length);
  const matches = names.length === glob.length && names.every((name, index) => matchesName(name, glob[index] ?? ""));
  return matches ? names.join("/") : undefined;
}
