import type { Checkout, OpenCheckout } from "../../flux/build/artifact";
import { type FileTree, unreadableTree } from "../../flux/build/file-tree";
import type { Reference } from "../../flux/model/reference";
import { commitOf } from "../../flux/model/revision";
import type { Merge } from "../../git/merge";
import { ObjectReader } from "../../git/objects";
import { resolveBase } from "../../git/push";
import { sameRepository } from "../../git/remote";
import type { Repository } from "../../git/repository";
import { Tree } from "../../git/tree";
import { cached } from "../../lib/batch";
import { problemIn } from "../../lib/failure";
import { textAt } from "../../lib/json";
import type { SourceStateRequest } from "../source";
import { changesToAdd } from "./changes";
import { findTag, type TagReference } from "./tags";

export type RetryMirror = <T>(read: (mirror: Repository) => Promise<T>) => Promise<T>;

/** Opens any GitRepository that fetches from our repository, be it our own source or another one. */
export function checkoutOpener(
  repository: Repository,
  retryMirror: RetryMirror,
  request: SourceStateRequest & { branch: string; ref?: TagReference; syncUrl: string },
): OpenCheckout {
  const { branch, syncUrl, managedFiles, startFrom } = request;
  const trees = new Trees(repository, syncUrl);
  const withOurFiles = async (tree: Tree): Promise<Tree> => tree.with(await changesToAdd(tree, managedFiles));

  return async (checkout) => {
    const { revision, afterOurCommit, fromMirror } = checkout;
    if (!trees.holds(checkout)) return otherSource(checkout);
    if (fromMirror) {
      return retryMirror(async (mirror) => {
        const name = await nameIn(mirror, checkout);
        const tip = name === undefined ? undefined : await mirror.fetchRef(name);
        return tip === undefined ? undefined : new Tree(mirror, tip);
      }).catch((error: unknown) =>
        unreadable(checkout, `sync.url cannot be read from here: ${problemIn(error).cause}`),
      );
    }
    const name = await nameIn(repository, checkout);
    const tree = await trees.fetch(name);
    if (revision !== undefined && !tree) return lostRevision(checkout);
    const getsOurCommit = afterOurCommit && !request.ref && (revision !== undefined || name === `refs/heads/${branch}`);
    if (!getsOurCommit) return tree;
    return withOurFiles(tree ?? (await resolveBase(repository, branch, startFrom)).tree);
  };
}

/** The same for a merge into `branch`, whose tip stays the one that was merged. */
export function mergeOpener(
  repository: Repository,
  merge: Merge,
  { branch, syncUrl }: { branch: string; syncUrl: string },
): OpenCheckout {
  const trees = new Trees(repository, syncUrl);
  return async (checkout) => {
    if (!trees.holds(checkout)) return otherSource(checkout);
    const name = await nameIn(repository, checkout);
    if (name === `refs/heads/${branch}`) return trees.at(checkout.afterOurCommit ? merge.tree : merge.tip);
    return (await trees.fetch(name)) ?? (checkout.revision === undefined ? undefined : lostRevision(checkout));
  };
}

/** The commits of our repository, each fetched once. */
class Trees {
  private readonly objects: ObjectReader;
  private readonly commits = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly repository: Repository,
    private readonly syncUrl: string,
  ) {
    this.objects = new ObjectReader(repository);
  }

  holds({ kind, spec, revision }: Checkout): boolean {
    const urls = [this.syncUrl, this.repository.endpoint.remote.url];
    return (
      kind === "GitRepository" && (Boolean(revision) || urls.some((ours) => sameRepository(textAt(spec, "url"), ours)))
    );
  }

  at(id: string): Tree {
    return new Tree(this.repository, id, this.objects);
  }

  async fetch(name: string | undefined): Promise<Tree | undefined> {
    const commit =
      name === undefined ? undefined : await cached(this.commits, name, () => this.repository.fetchRef(name));
    return commit === undefined ? undefined : this.at(commit);
  }
}

const unreadable = ({ kind, spec, revision }: Checkout, reason: string): FileTree =>
  unreadableTree([kind, spec, revision], reason);
const otherSource = (checkout: Checkout): FileTree =>
  unreadable(checkout, `its ${checkout.kind} is not the source that we push to`);
const lostRevision = (checkout: Checkout): FileTree =>
  unreadable(checkout, `the repository does not hold the revision ${checkout.revision ?? ""}`);

async function nameIn(repository: Repository, { spec, revision }: Checkout): Promise<string | undefined> {
  return commitOf(revision) ?? refName(repository, (spec as { ref?: Reference }).ref ?? {});
}

/** In source-controller's order of precedence. */
async function refName(repository: Repository, ref: Reference): Promise<string | undefined> {
  const { commit, name, semver, tag, branch = "master" } = ref;
  if (commit ?? name) return commit ?? name;
  if (!semver) return tag ? `refs/tags/${tag}` : `refs/heads/${branch}`;
  const highest = await findTag(repository, { semver });
  return highest && `refs/tags/${highest.name}`;
}
