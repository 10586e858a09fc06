import { posix } from "node:path";
import { parentOf } from "../../git/tree";
import { cached } from "../../lib/batch";
import { digest } from "../../lib/digest";
import { type FileEntry, type FileTree, leavesAt } from "./file-tree";
import { type IgnorePattern, isIgnored, patternsIn } from "./ignore-patterns";

/** The fields of a source's `spec` that decide which files reach its artifact. */
export interface ArtifactRules {
  readonly ignore?: string;
  readonly sparseCheckout?: readonly string[];
  readonly recurseSubmodules?: boolean;
}

const ALWAYS_IGNORED = patternsIn(".git/\n.gitignore\n.gitmodules\n.gitattributes", "");

/** Flux's default exclusions. One pattern in `spec.ignore` or in any .sourceignore turns all of them off. */
const IGNORED_BY_DEFAULT = patternsIn(
  [
    ...["*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip"],
    ...[".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml"],
    ...["codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml"],
  ].join("\n"),
  "",
);

/** What Flux archives of files for which nobody can give patterns. */
export function withoutDefaultExclusions(tree: FileTree): FileTree {
  return archived(tree, (entry) => (isIgnored(entry, [...ALWAYS_IGNORED, ...IGNORED_BY_DEFAULT]) ? undefined : entry));
}

/** A checkout as source-controller makes it: with only the sparse folders, and with submodules empty unless it is asked. */
export function checkedOut(tree: FileTree, { sparseCheckout = [], recurseSubmodules }: ArtifactRules): FileTree {
  // go-git compares plain prefixes, so `apps` also brings `apps-old`.
  const prefixes = sparseCheckout.map((folder) => folder.replace(/^\.\//, ""));
  const isSparse = ({ path, kind }: FileEntry): boolean =>
    prefixes.some((prefix) => path.startsWith(prefix) || (kind === "folder" && prefix.startsWith(`${path}/`)));
  return filtered(tree, (entry) => {
    if (sparseCheckout.length > 0 && !isSparse(entry)) return undefined;
    if (entry.kind !== "submodule") return entry.kind === "symlink" ? undefined : entry;
    if (!recurseSubmodules) return { ...entry, kind: "folder" };
    return { ...entry, kind: "unreadable", reason: `${entry.path} is a submodule` };
  });
}

/** The files and folders of a checkout that source-controller archives. */
export function withoutIgnored(tree: FileTree, rules: ArtifactRules): FileTree {
  const fromSpec = patternsIn(rules.ignore ?? "", "");
  const byFolder = new Map<string, Promise<IgnorePattern[]>>();
  const patternsFor = (folder: string): Promise<IgnorePattern[]> =>
    cached(byFolder, folder, async () => {
      const [inherited, own] = await Promise.all([
        folder === "" ? [] : patternsFor(parentOf(folder)),
        tree.bytes(posix.join(folder, ".sourceignore")),
      ]);
      return [...inherited, ...patternsIn(own?.toString() ?? "", folder)];
    });

  let usesDefaults: Promise<boolean> | undefined;
  const hasNoPatterns = async (): Promise<boolean> => {
    const files = (await leavesAt(tree, "")).filter(({ path }) => posix.basename(path) === ".sourceignore");
    return (await Promise.all(files.map(({ path }) => patternsFor(parentOf(path))))).flat().length === 0;
  };

  return archived(tree, async (entry) => {
    // The patterns also choose among the files that we cannot read.
    if (entry.kind === "unreadable")
      return { ...entry, id: digest([entry.id, rules.ignore, await ignoreFilesAbove(tree, entry.path)]) };
    const patterns = [...(await patternsFor(parentOf(entry.path))), ...fromSpec];
    if (isIgnored(entry, [...ALWAYS_IGNORED, ...patterns])) return undefined;
    const ignoredByDefault = patterns.length === 0 && isIgnored(entry, IGNORED_BY_DEFAULT);
    return ignoredByDefault && (await (usesDefaults ??= hasNoPatterns())) ? undefined : entry;
  });
}

/**
 * Flux judges each file and each folder by itself. So a folder stays when all that it holds is left out, and unlike in
 * Git, an entry can be brought back from inside an excluded folder, which then exists too.
 */
function archived(tree: FileTree, select: Select): FileTree {
  const archive = filtered(tree, async (entry) => {
    const selected = await select(entry);
    if (selected !== undefined || entry.kind !== "folder") return selected;
    for (const { path } of await tree.list(entry.path)) if (await archive.entry(path)) return entry;
    return undefined;
  });
  return archive;
}

async function ignoreFilesAbove(tree: FileTree, path: string): Promise<(string | undefined)[]> {
  if (path === "") return [];
  const folder = parentOf(path);
  return [(await tree.entry(posix.join(folder, ".sourceignore")))?.id, ...(await ignoreFilesAbove(tree, folder))];
}

type Select = (entry: FileEntry) => FileEntry | undefined | Promise<FileEntry | undefined>;

/** A view of `tree` in which `select` replaces or removes each entry. */
function filtered(tree: FileTree, select: Select): FileTree {
  const selected = new Map<string, Promise<FileEntry | undefined>>();
  const entry = (path: string): Promise<FileEntry | undefined> =>
    cached(selected, path, async () => {
      const found = await tree.entry(path);
      return found && path !== "" ? select(found) : found;
    });
  return {
    entry,
    list: async (folder) =>
      (await Promise.all((await tree.list(folder)).map(({ path }) => entry(path)))).filter(
        (found) => found !== undefined,
      ),
    bytes: async (path) => ((await entry(path)) ? tree.bytes(path) : undefined),
  };
}
