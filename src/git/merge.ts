import { atMost, Failure } from "../lib/failure";
import { compareVersions } from "../lib/version";
import type { Repository } from "./repository";

export interface Merge {
  /** The commits that are merged, and the tree that results. */
  readonly tip: string;
  readonly head: string;
  readonly tree: string;
  /** The messages of the commits that the merge would add to the branch. */
  readonly messages: string;
}

/** The last depth is Git's word for the whole history. */
const DEPTHS = [32, 1024, 2 ** 31 - 1];

/** Merges `ref` into the tip of `branch` as a forge would. Nothing leaves the clone. */
export async function mergeInto(repository: Repository, branch: string, ref: string): Promise<Merge> {
  const version = await repository.text(["version"]);
  if (compareVersions(version, "2.39") < 0) {
    const remedy = "Install git 2.39 or later.";
    throw new Failure({ code: "missing-program", cause: `${version} is too old for previewRef`, remedy });
  }
  const { tip, head } = await fetchUntilTheyMeet(repository, `refs/heads/${branch}`, ref);
  const args = ["merge-tree", "--write-tree", "--stdin", "--name-only", "--no-messages"];
  const output = await repository.text(args, { input: `${tip} ${head}\n`, tolerate: /unrelated histories/ });
  const [status, tree = "", ...conflicts] = output.split("\0").filter(Boolean);
  if (status !== "1") {
    throw new Failure({
      code: "merge-conflict",
      cause: `${ref} ${status ? "conflicts" : "shares no history"} with branch ${branch}`,
      evidence: atMost(20, conflicts),
      remedy: `Merge ${branch} into it or rebase it, and preview again.`,
    });
  }
  return { tip, head, tree, messages: await repository.text(["log", "--format=%B", `${tip}..${head}`]) };
}

/** In a shallow clone, Git could choose the wrong merge base, and take old commits of the branch for new ones. */
export async function fetchUntilTheyMeet(
  repository: Repository,
  branch: string,
  ref: string,
  [depth, ...deeper] = DEPTHS,
): Promise<Pick<Merge, "tip" | "head">> {
  const fetch = async (name: string): Promise<string> => {
    const isFull = /^refs\/|^[0-9a-f]{40}$/.test(name);
    const commit = await repository.fetchRef(isFull ? name : `refs/heads/${name}`, depth);
    if (commit !== undefined) return commit;
    throw new Failure({
      code: "missing-ref",
      cause: `the repository has no ${name}`,
      remedy: 'Set previewRef to a branch, a commit with all 40 digits, or a ref like "refs/pull/12/head".',
      // A forge may delete a side branch as it merges it, or be late with a request's ref.
      retryForSeconds: 10,
    });
  };
  const [tip, head] = [await fetch(branch), await fetch(ref)];
  // A commit at the end of a shallow history seems to have no parent.
  const ends = await repository.text(["rev-list", "--max-parents=0", `${tip}...${head}`]);
  return ends === "" || deeper.length === 0 ? { tip, head } : fetchUntilTheyMeet(repository, branch, ref, deeper);
}
