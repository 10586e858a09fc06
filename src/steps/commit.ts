import type { InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { checkOwner } from "../flux/operations/claim";
import { liftOwnGuard } from "../flux/operations/guard/lift";
import { COMPONENTS_FILE, fluxFolder, type ManagedFiles, statedVersion } from "../flux/render/managed-files";
import { changesToAdd } from "../flux/sources/git/changes";
import { commitAndPush, type CommitRequest, type PushTarget } from "../git/push";
import type { GitEndpoint } from "../git/remote";
import { Repository } from "../git/repository";
import { digest } from "../lib/digest";
import type { ErrorCode } from "../lib/error-codes";
import { Failure } from "../lib/failure";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

interface Input extends ClusterInput {
  readonly install: InstallRef;
  readonly owner: string;
  readonly endpoint: GitEndpoint;
  readonly target: PushTarget;
  readonly managedFiles: ManagedFiles;
}

interface Output {
  readonly commit: string;
  /** A digest of the inputs that `commit` was chosen for. */
  readonly of: string;
}

/** After any other error, such as a dropped connection, the server may have taken the commit. */
const NOTHING_PUSHED: readonly ErrorCode[] = [
  ...(["key-rejected", "credentials-rejected", "repository-not-found", "read-only", "protected-branch"] as const),
  ...(["push-declined", "push-race", "files-differ", "signing-failed"] as const),
];

/** Pushes Flux's files to the branch in one commit, unless the branch holds them already. */
export const step: Step<Input, Output> = {
  type: "command",
  async run(context) {
    const { install, owner, endpoint, target, managedFiles } = context.input;
    const { branch } = target;
    const source = await withCluster(context, async (cluster) => {
      // The wait for the sync key may have lasted minutes.
      await checkOwner(cluster, install.namespace, owner);
      return cluster.get<FluxObject>(install.source);
    });
    const folder = fluxFolder(managedFiles);
    const request: CommitRequest = {
      startFrom: source?.spec?.ref?.branch,
      changes: (tree) => changesToAdd(tree, managedFiles),
      async subject(tree) {
        const verb = (await tree.entry(`${folder}/${COMPONENTS_FILE}`)) ? "Update" : "Add";
        return `${verb} Flux ${statedVersion(managedFiles.components) ?? ""} manifests in ${folder}`;
      },
    };
    const pushing = Repository.retry(`branch ${branch}`, endpoint, context, async (repository) => {
      const result = await commitAndPush(repository, target, request);
      if (result.state !== "proposed") return result;
      throw new Failure({
        code: "awaiting-merge",
        cause: `merge branch ${result.branch} (${result.commit.slice(0, 12)}) into ${branch}`,
        remedy: `Merge it, delete ${result.branch}, and run \`pulumi up\` again.`,
        retryForSeconds: Infinity,
      });
    });
    const { state, commit } = await pushing.catch(async (error: unknown) => {
      if (error instanceof Failure && NOTHING_PUSHED.includes(error.problem.code)) {
        const isLifted = await withCluster(context, (cluster) => liftOwnGuard(cluster, install.namespace));
        const evidence = [...(error.problem.evidence ?? []), "Nothing has changed, so the guard is lifted."];
        if (isLifted) throw new Failure({ ...error.problem, evidence });
      }
      throw error;
    });

    // A rerun for new credentials keeps the earlier commit, because the tip may by now be somebody's broken commit.
    const of = digest([endpoint.remote.url, branch, managedFiles, context.rerunToken]);
    if (state === "found" && context.previous?.of === of) return context.previous;
    context.report(state === "pushed" ? `Pushed ${commit} to ${branch}` : `Branch ${branch} already holds the files`);
    return { commit, of };
  },
};
