import { COMPONENTS_FILE, fluxFolder, type ManagedFiles, statedVersion } from "../../flux/render/managed-files";
import { commitAndPush, type CommitRequest, type PushTarget } from "../../git/push";
import type { GitEndpoint } from "../../git/remote";
import { Repository } from "../../git/repository";
import { Failure } from "../../lib/failure";
import type { RetryContext } from "../../lib/retry";
import { changesToAdd } from "./changes";

/** Pushes Flux's files to the branch in one commit, unless the branch holds them already. */
export async function pushFiles(
  endpoint: GitEndpoint,
  target: PushTarget,
  files: ManagedFiles,
  startFrom: string | undefined,
  context: RetryContext,
): Promise<string> {
  const { branch } = target;
  const folder = fluxFolder(files);
  const request: CommitRequest = {
    startFrom,
    changes: (tree) => changesToAdd(tree, files),
    async subject(tree) {
      const verb = (await tree.entry(`${folder}/${COMPONENTS_FILE}`)) ? "Update" : "Add";
      return `${verb} Flux ${statedVersion(files.components) ?? ""} manifests in ${folder}`;
    },
  };
  const { state, commit } = await Repository.retry(`branch ${branch}`, endpoint, context, async (repository) => {
    const result = await commitAndPush(repository, target, request);
    if (result.state !== "proposed") return result;
    throw new Failure({
      code: "awaiting-merge",
      cause: `merge branch ${result.branch} (${result.commit.slice(0, 12)}) into ${branch}`,
      remedy: `Merge it, delete ${result.branch}, and run \`pulumi up\` again.`,
      retryForSeconds: Infinity,
    });
  });
  context.report(state === "pushed" ? `Pushed ${commit} to ${branch}` : `Branch ${branch} already holds the files`);
  return commit;
}
