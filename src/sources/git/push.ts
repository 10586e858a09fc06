import { COMPONENTS_FILE, fluxFolder, statedVersion } from "../../flux/render/managed-files";
import { ForgeClient } from "../../forges/api/client";
import { AwaitedPullRequest } from "../../forges/api/pull-request";
import type { ForgeAccess } from "../../forges/api/rest-api";
import { commitAndPush, type CommitRequest, type PushTarget } from "../../git/push";
import type { GitEndpoint } from "../../git/remote";
import { Repository } from "../../git/repository";
import { Failure, problemIn } from "../../lib/failure";
import type { Step } from "../../lib/step";
import type { PushRequest } from "../source";
import { changesToAdd } from "./changes";

/** Pushes Flux's files to the branch in one commit, unless the branch holds them already. */
export async function pushFiles(
  { endpoint, target, forge }: { endpoint: GitEndpoint; target: PushTarget; forge?: ForgeAccess },
  { managedFiles: files, startFrom, summary }: PushRequest,
  step: Step,
): Promise<string> {
  const { branch, pushBranch } = target;
  const folder = fluxFolder(files);
  const request: CommitRequest = {
    startFrom,
    changes: (tree) => changesToAdd(tree, files),
    async subject(tree) {
      const verb = (await tree.entry(`${folder}/${COMPONENTS_FILE}`)) ? "Update" : "Add";
      return `${verb} Flux ${statedVersion(files.components) ?? ""} manifests in ${folder}`;
    },
  };
  const pullRequest =
    forge && pushBranch
      ? new AwaitedPullRequest(new ForgeClient(forge, step), { head: pushBranch, base: branch, folder, summary }, step)
      : undefined;

  const { state, commit } = await Repository.retry(`branch ${branch}`, endpoint, step, async (repository) => {
    const closed = await pullRequest?.refresh();
    // It is the files that show a merge. A squash gives another commit, and a merge queue may close the request.
    const result = await commitAndPush(repository, closed ? { ...target, pushBranch: false } : target, request).catch(
      (error: unknown) =>
        Promise.reject(closed && problemIn(error).code === "files-differ" ? closed : (error as Error)),
    );
    if (result.state !== "proposed") return result;
    const url = await pullRequest?.open(result.subject);
    throw new Failure({
      code: "awaiting-merge",
      cause: `merge ${url ?? `branch ${result.branch}`} (${result.commit.slice(0, 12)}) into ${branch}`,
      remedy: "Merge it, and run `pulumi up` again.",
      retryForSeconds: Infinity,
    });
  });
  step.report(state === "pushed" ? `Pushed ${commit} to ${branch}` : `Branch ${branch} already holds the files`);
  return commit;
}
