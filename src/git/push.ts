import { Failure } from "../lib/failure";
import { isMerged } from "./history";
import type { Repository } from "./repository";
import { signedCommit, type Signing } from "./sign";
import { type FileChanges, Tree } from "./tree";

export interface Base {
  readonly tree: Tree;
  /** Whether the branch exists. If not, `tree` is the commit that the branch would start from. */
  readonly exists: boolean;
}

/**
 * The commit to build on. A missing branch starts from `startFrom`, or else from the default branch, because a branch
 * that held only our files would make Flux prune every workload.
 */
export async function resolveBase(repository: Repository, branch: string, startFrom?: string): Promise<Base> {
  const tip = await repository.fetch(branch);
  if (tip !== undefined) return { tree: new Tree(repository, tip), exists: true };
  const fetch = async (name?: string): Promise<string | undefined> =>
    name === undefined || name === branch ? undefined : await repository.fetch(name);
  const start = (await fetch(startFrom)) ?? (await fetch(await repository.defaultBranch()));
  return { tree: new Tree(repository, start), exists: false };
}

export interface CommitAuthor {
  readonly name: string;
  readonly email: string;
  readonly appendix?: string;
  readonly signing?: Signing;
}

export interface PushTarget {
  readonly branch: string;
  /** Where commits go when `branch` is protected; `false` when we must not push at all. */
  readonly pushBranch?: string | false;
  readonly author: CommitAuthor;
}

export interface CommitRequest {
  readonly subject: (tree: Tree) => Promise<string>;
  readonly changes: (tree: Tree) => Promise<FileChanges>;
  readonly startFrom?: string;
}

export type PushResult =
  | { readonly state: "found" | "pushed"; readonly commit: string }
  | { readonly state: "proposed"; readonly commit: string; readonly branch: string; readonly subject: string };

/** Makes one attempt to commit the requested changes on the current tip of the branch, and to push that commit. */
export async function commitAndPush(
  repository: Repository,
  target: PushTarget,
  request: CommitRequest,
): Promise<PushResult> {
  const { branch, pushBranch, author } = target;
  const base = await resolveBase(repository, branch, request.startFrom);
  const changes = await request.changes(base.tree);
  const paths = Object.keys(changes);
  if (paths.length === 0 && base.exists && base.tree.id) return { state: "found", commit: base.tree.id };

  if (pushBranch === false) {
    throw new Failure({
      code: "files-differ",
      cause: `branch ${branch} does not hold the files that the arguments describe, and git.push is false`,
      evidence: paths.map((path) => `differs: ${path}`),
      remedy:
        "Commit the output of `renderFiles`, or let a stack with git.pushBranch propose it, then run `pulumi up` again.",
    });
  }
  const commitOn = async (parent: Tree, pending: FileChanges): Promise<string> => {
    if (parent.id !== undefined && Object.keys(pending).length === 0) return parent.id;
    return createCommit(parent, pending, await request.subject(parent), author);
  };
  if (pushBranch === undefined) {
    const commit = await commitOn(base.tree, changes);
    const isNew = !base.exists && base.tree.id !== undefined;
    await repository.push(commit, branch, { isNew });
    return { state: "pushed", commit };
  }

  const pushBranchTip = await repository.fetch(pushBranch);
  // Merging a branch again would bring back nothing that has been reverted since.
  const isOpen = pushBranchTip !== undefined && !(base.exists && (await isMerged(repository, branch, pushBranch)));
  const parent = isOpen ? new Tree(repository, pushBranchTip) : base.tree;
  const commit = await commitOn(parent, isOpen ? await request.changes(parent) : changes);
  const isNew = pushBranchTip === undefined && parent.id !== undefined;
  // After a squash or a rebase, the branch starts anew. Its old commits would conflict with their own copies.
  const replacing = isOpen ? undefined : pushBranchTip;
  if (commit !== pushBranchTip) await repository.push(commit, pushBranch, { isNew, replacing });
  return { state: "proposed", commit, branch: pushBranch, subject: await request.subject(base.tree) };
}

async function createCommit(
  parent: Tree,
  changes: FileChanges,
  subject: string,
  author: CommitAuthor,
): Promise<string> {
  const { repository } = parent;
  const { name, email, appendix, signing } = author;
  const args = ["commit-tree", (await parent.with(changes)).id ?? "", ...(parent.id ? ["-p", parent.id] : [])];
  const input = `${[subject, appendix].filter(Boolean).join("\n\n")}\n`;
  const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
  if (!signing) return repository.text(args, { input, env });
  return signedCommit(repository.workspace, signing, (config) =>
    repository.text([...args, "-S"], { input, env, config }),
  );
}
