import { Failure } from "../lib/failure";
import { fetchUntilTheyMeet } from "./merge";
import type { Repository } from "./repository";
import { Tree } from "./tree";

/** How far back a revision is looked for. Flux is asked to fetch first, so it is never far behind the tip. */
const HISTORY = 200;

/** Whether `branch` has had all that the branch `side` has changed: by a merge, a squash or a rebase. Both must exist. */
export async function isMerged(repository: Repository, branch: string, side: string): Promise<boolean> {
  const { tip, head: sideTip } = await fetchUntilTheyMeet(repository, `refs/heads/${branch}`, `refs/heads/${side}`);
  const base = await repository.text(["merge-base", tip, sideTip], { tolerate: /^$/ });
  if (base === "") return false;
  const changedPaths = async (from: string): Promise<string[]> =>
    (await repository.recall(["diff-tree", "-r", "-z", "--name-only", from, sideTip]))
      .toString()
      .split("\0")
      .slice(0, -1);
  const paths = await changedPaths(base);
  if (paths.length === 0) return true;
  const input = [`${base}..${tip}`, "--", ...paths].join("\n");
  const touching = await repository.text(["rev-list", "--stdin"], { input, env: { GIT_LITERAL_PATHSPECS: "1" } });
  for (const commit of touching.split("\n").filter(Boolean)) {
    if (!(await changedPaths(commit)).some((path) => paths.includes(path))) return true;
  }
  return false;
}

/**
 * Whether `candidate` is on the branch, at `commit` or after it. When `commit` is not in the recent history, it is either
 * further back or the branch has been rewritten, and `holdsOurFiles` decides. Fails if the tip has lost those files too.
 */
export async function isAtOrAfter(
  repository: Repository,
  branch: string,
  commit: string,
  candidate: string,
  holdsOurFiles: (tree: Tree) => Promise<boolean>,
): Promise<boolean> {
  const tip = await repository.fetch(branch, HISTORY, "tree:0");
  if (tip === undefined) return false;
  const history = (await repository.text(["rev-list", tip])).split("\n");
  const isOnBranch = history.includes(candidate);
  if (history.includes(commit)) {
    return isOnBranch && (await repository.text(["rev-list", candidate])).split("\n").includes(commit);
  }
  if (isOnBranch && (await holdsOurFiles(new Tree(repository, candidate)))) return true;
  if (await holdsOurFiles(new Tree(repository, tip))) return false;
  throw new Failure({
    code: "branch-rewritten",
    cause: `branch ${branch} no longer holds our commit ${commit.slice(0, 12)} or its changes`,
    evidence: [`The branch is now at ${tip}.`],
    remedy: "Find out who reset or force-pushed the branch. Then run `pulumi up` again, which pushes the files again.",
    // A replica of the Git server may be behind.
    retryForSeconds: 10,
  });
}
