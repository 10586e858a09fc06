import type { OpenCheckout } from "../../flux/build/artifact";
import { type FileTree, unreadableTree } from "../../flux/build/file-tree";
import type { Reference } from "../../flux/model/reference";
import { commitOf } from "../../flux/model/revision";
import { ObjectReader } from "../../git/objects";
import { resolveBase } from "../../git/push";
import { sameRepository } from "../../git/remote";
import type { Repository } from "../../git/repository";
import { Tree } from "../../git/tree";
import { cached } from "../../lib/batch";
import { problemIn } from "../../lib/failure";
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
  const objects = new ObjectReader(repository);
  const commits = new Map<string, Promise<string | undefined>>();
  const fetch = (name: string): Promise<string | undefined> => cached(commits, name, () => repository.fetchRef(name));
  const withOurFiles = async (tree: Tree): Promise<Tree> => tree.with(await changesToAdd(tree, managedFiles));

  const nextCommit = async (): Promise<Tree> => withOurFiles((await resolveBase(repository, branch, startFrom)).tree);

  return async ({ kind, spec, revision, afterOurCommit, fromMirror }) => {
    const { url = "", ref = {} } = spec as { url?: string; ref?: Reference };
    const nameIn = async (from: Repository): Promise<string | undefined> => commitOf(revision) ?? refName(from, ref);
    const unreadable = (reason: string): FileTree => unreadableTree([kind, spec, revision], reason);
    const isOurs = [syncUrl, repository.endpoint.remote.url].some((ours) => sameRepository(url, ours));
    if (kind !== "GitRepository" || !(isOurs || revision))
      return unreadable(`its ${kind} is not the source that we push to`);

    if (fromMirror) {
      return retryMirror(async (mirror) => {
        const name = await nameIn(mirror);
        const tip = name === undefined ? undefined : await mirror.fetchRef(name);
        return tip === undefined ? undefined : new Tree(mirror, tip);
      }).catch((error: unknown) => unreadable(`sync.url cannot be read from here: ${problemIn(error).cause}`));
    }
    const name = await nameIn(repository);
    const commit = name === undefined ? undefined : await fetch(name);
    const tree = commit === undefined ? undefined : new Tree(repository, commit, objects);
    if (revision !== undefined && !tree) return unreadable(`the repository does not hold the revision ${revision}`);
    const getsOurCommit = afterOurCommit && !request.ref && (revision !== undefined || name === `refs/heads/${branch}`);
    if (!getsOurCommit) return tree;
    return tree ? withOurFiles(tree) : nextCommit();
  };
}

/** In source-controller's order of precedence. */
async function refName(repository: Repository, ref: Reference): Promise<string | undefined> {
  const { commit, name, semver, tag, branch = "master" } = ref;
  if (commit ?? name) return commit ?? name;
  if (!semver) return tag ? `refs/tags/${tag}` : `refs/heads/${branch}`;
  const highest = await findTag(repository, { semver });
  return highest && `refs/tags/${highest.name}`;
}
