import { posix } from "node:path";
import { cached } from "../../lib/batch";
import { digest } from "../../lib/digest";
import { canonicalJson, type JsonObject, objectsAt } from "../../lib/json";
import { normalizeSpecPath } from "../model/paths";
import { generateArtifact, type GeneratorSpec } from "./artifact-generator";
import { entriesAt, type FileTree, type Leaf, treeOf, unreadableTree } from "./file-tree";
import { type ArtifactRules, checkedOut, withoutIgnored } from "./source-ignore";

/** One revision of the files that a source object fetches. */
export interface Checkout {
  readonly kind: string;
  /** The source's `spec`, without the fields that cannot change its files. */
  readonly spec: JsonObject;
  /** A revision that Flux reported, in place of the one that `spec` names now. */
  readonly revision?: string;
  /** Set for the files after this run has published its own. */
  readonly afterOurCommit?: boolean;
  /** Reads from the mirror that the cluster fetches from, and not from where we publish. */
  readonly fromMirror?: boolean;
}

/** How Flux makes an artifact: from a source and the artifacts that it includes, or with an ArtifactGenerator. */
export type Artifact =
  | { readonly checkout: Checkout; readonly includes: readonly Include[] }
  | { readonly sources: Readonly<Record<string, Artifact>>; readonly generator: GeneratorSpec };

export interface Include {
  readonly artifact: Artifact;
  readonly fromPath: string;
  readonly toPath: string;
}

/** Gives the files of a checkout, or `undefined` when its ref does not exist. */
export type OpenCheckout = (checkout: Checkout) => Promise<FileTree | undefined>;

/** Gives the files of an artifact, or `undefined` when Flux would fail to make the artifact. */
export function artifactOpener(openCheckout: OpenCheckout): (artifact: Artifact) => Promise<FileTree | undefined> {
  const opened = new Map<string, Promise<FileTree | undefined>>();
  const open = (artifact: Artifact): Promise<FileTree | undefined> =>
    cached(opened, canonicalJson(artifact), () => make(artifact));

  async function make(artifact: Artifact): Promise<FileTree | undefined> {
    if ("generator" in artifact) {
      const sources = new Map<string, FileTree | undefined>();
      for (const [alias, source] of Object.entries(artifact.sources)) sources.set(alias, await open(source));
      return generateArtifact(artifact.generator, sources);
    }
    const rules = artifact.checkout.spec as ArtifactRules;
    const commit = await openCheckout(artifact.checkout);
    // source-controller stores a copied layer as it is.
    if (objectsAt(artifact.checkout.spec, "layerSelector").some(({ operation }) => operation === "copy")) return commit;
    let tree = commit && checkedOut(commit, rules);
    for (const { artifact: included, fromPath, toPath } of artifact.includes) {
      const from = await open(included);
      tree = tree && from && (await withInclude(tree, from, normalizeSpecPath(fromPath), normalizeSpecPath(toPath)));
    }
    return tree && withoutIgnored(tree, rules);
  }
  return open;
}

async function withInclude(
  tree: FileTree,
  from: FileTree,
  fromPath: string,
  toPath: string,
): Promise<FileTree | undefined> {
  const included = await entriesAt(from, fromPath);
  if (included.length === 0) return undefined;
  const leaves = new Map<string, Leaf>((await entriesAt(tree, "")).map((entry) => [entry.path, { tree, entry }]));
  const root = leaves.get("")?.entry;
  if (root?.kind === "unreadable")
    return unreadableTree([root.id, fromPath, toPath, included.map(({ path, id }) => [path, id])], root.reason ?? "");
  for (const entry of included) {
    const path = normalizeSpecPath(posix.join(toPath, entry.path.slice(fromPath.length)));
    leaves.set(path, {
      tree: from,
      entry: entry.kind === "unreadable" ? { ...entry, id: digest([entry.id, fromPath]) } : entry,
    });
  }
  return treeOf(leaves);
}
