import { drain } from "../drain/drain";
import type { Progress } from "../drain/progress";
import type { InstallRef } from "../flux/model/install-ref";
import { FLUX_KINDS } from "../flux/model/kinds";
import type { OwnObjects } from "../flux/model/own-objects";
import { samePath } from "../flux/model/paths";
import { readStored, stateConfigMapRef } from "../flux/model/stored";
import { deleteNamespaceIfOurs } from "../flux/operations/namespace";
import { openCluster } from "../flux/operations/open-cluster";
import { fluxFolder } from "../flux/render/managed-files";
import { commitAndPush, type PushTarget } from "../git/push";
import type { GitEndpoint } from "../git/remote";
import { Repository } from "../git/repository";
import type { KubeClient } from "../kube/client";
import { idOf, type ObjectRef } from "../kube/object";
import { followPin, type PinnedClusterAccess } from "../kube/pinned-context";
import { serverAnswers } from "../kube/server-answers";
import { environment } from "../lib/environment";
import type { ErrorCode } from "../lib/error-codes";
import { Failure, problemIn } from "../lib/failure";
import { retry, withTimeout } from "../lib/retry";
import type { Step } from "../lib/step";
import { changesToRemove } from "../sources/git/changes";
import { isClaimedBy, undoTakeover } from "./claim";
import type { Claimed } from "./claim-namespace";
import { FORGET_COMMAND, isToldToForget } from "./forget-unreachable";
import { readWhatIsLeft, summarize, summarizeForgotten, summarizeUndoneTakeover } from "./summary";
import { recordSyncedFolder, type SyncedFolder } from "./synced-folder";
import { uninstall } from "./uninstall";

/** All that a destroy needs. The state stores it, encrypted. */
export interface TeardownInput {
  readonly cluster: PinnedClusterAccess;
  readonly install: InstallRef;
  readonly timeoutSeconds: number;
  readonly ownObjects: OwnObjects;
  readonly keepNamespace: boolean;
  readonly forgetUnreachable: boolean;
  readonly drain?: { readonly timeoutSeconds: number; readonly keep: readonly ObjectRef[] };
  readonly hasGitHubKeys?: boolean;
  /** Set when a destroy deletes our files from Git. */
  readonly gitFiles?: GitFiles;
}

export interface GitFiles {
  readonly endpoint: GitEndpoint;
  readonly target: PushTarget;
  readonly path: string;
  /** The URL at which the cluster fetches the repository. */
  readonly syncUrl: string;
}

interface Context extends Step {
  readonly input: TeardownInput;
  readonly previous: Claimed | undefined;
}

/**
 * The teardown's delete, which drains and uninstalls Flux. Pulumi also deletes a resource that was renamed or replaced, but
 * by then the successor has overwritten the claim, and nothing is removed.
 */
export async function destroy(input: TeardownInput, previous: Claimed | undefined, step: Step): Promise<void> {
  const summary = await uninstallIfClaimed({ ...step, input, previous });
  // The github provider fails on a key that is gone, and a destroy runs no other code of ours that could explain that.
  if (input.hasGitHubKeys)
    step.report("If revoking a deploy key fails with 404, the key is already gone: run `pulumi destroy --refresh`");
  summary.forEach(step.report);
}

/** Returns the lines that say what went and what stayed. */
async function uninstallIfClaimed(context: Context): Promise<string[]> {
  const { install, keepNamespace, gitFiles, drain } = context.input;
  const { namespace } = install;
  const cluster = await claimedCluster(context);
  if (cluster === "gone") return summarizeForgotten({ drain: drain !== undefined, deleteGitFiles: !!gitFiles });
  if (cluster === "not ours") return ["Nothing to remove: the cluster's Flux is no longer this resource's"];
  const former = await retry("the cluster", context, () => undoTakeover(cluster, install));
  if (former) return summarizeUndoneTakeover(former.owner);

  const drainStarted = Date.now();
  const drained = await drainIfAsked(cluster, context);
  const afterDrain = { ...context, deadline: context.deadline + Date.now() - drainStarted };
  await removeFlux(cluster, afterDrain);
  const left = await retry(`namespace ${namespace} to be deleted`, afterDrain, async () => {
    if (!keepNamespace) await deleteNamespaceIfOurs(cluster, namespace, afterDrain);
    const left = await readWhatIsLeft(cluster, namespace);
    // The claim goes last, so that a destroy that was interrupted can be run again.
    await cluster.delete(stateConfigMapRef(namespace));
    return left;
  });
  const hasGitFiles = install.source.kind === FLUX_KINDS.gitRepository.kind;
  return summarize({ ...left, namespace, drained, keepsGitFiles: hasGitFiles ? !gitFiles : undefined });
}

async function drainIfAsked(cluster: KubeClient, context: Context): Promise<Progress | undefined> {
  const { install, ownObjects, drain: settings } = context.input;
  if (!settings) return undefined;
  const [{ claim }, root] = await retry("the cluster", context, () =>
    Promise.all([readStored(cluster, install.namespace), cluster.get(install.root)]),
  );
  // Without its claim, an install that looks like ours may be a successor's.
  if (root && claim === undefined) {
    throw new Failure({
      code: "drain-refused",
      cause: `${idOf(stateConfigMapRef(install.namespace))} has lost the claim that says whose Flux this is`,
      remedy:
        "If this Flux is this stack's, run `pulumi up`, which claims it again, and then destroy. " +
        "If not, leave it running with `pulumi state delete --target-dependents` on this resource. Nothing has been deleted.",
    });
  }
  const deadline = Date.now() + settings.timeoutSeconds * 1000;
  return drain(cluster, { install, ownObjects, keep: settings.keep }, { ...context, deadline });
}

async function removeFlux(cluster: KubeClient, context: Context): Promise<void> {
  const { install, ownObjects, gitFiles } = context.input;
  const synced = gitFiles && (await retry("the cluster", context, () => recordSyncedFolder(cluster, install)));
  await uninstall(cluster, install, ownObjects, context);
  if (!gitFiles) return;
  // If the files went first, the running Flux would prune itself and every workload.
  await deleteGitFiles(gitFiles, context);
  if (synced) await deleteSyncedFiles(gitFiles, synced, context);
}

/** The cluster, unless its Flux is no longer this resource's, or it is gone and the user lets us forget it. */
async function claimedCluster(context: Context): Promise<KubeClient | "not ours" | "gone"> {
  const { input, previous } = context;
  const forget = input.forgetUnreachable || isToldToForget(environment().variables);
  try {
    const cluster = openCluster(input.cluster, context);
    const isClaimed = (): Promise<boolean> => isClaimedBy(cluster, input.install.namespace, previous?.claim ?? "");
    return (await retry("the cluster", withTimeout(forget ? 10 : 30, context), isClaimed)) ? cluster : "not ours";
  } catch (error) {
    const problem = problemIn(error);
    const remedy = await remedyIfClusterExists(problem.code, context);
    if (forget && remedy === undefined) return "gone";
    const ifGone = `If the cluster is gone for good, run \`${FORGET_COMMAND}\`. Otherwise, restore access and destroy again.`;
    throw new Failure({ ...problem, remedy: remedy ?? ifGone });
  }
}

/** Gives `undefined` when the cluster may be gone. A cluster that answers still exists, and so does its Flux. */
async function remedyIfClusterExists(code: ErrorCode, { input, previous }: Context): Promise<string | undefined> {
  if (code === "unauthorized" || code === "missing-rights") {
    return "Renew the credentials. If they are in the kubeconfig argument, run `pulumi up` first: destroy uses the stored ones.";
  }
  // After these errors the server has not been asked yet. Deleting a cluster causes them too.
  if (code !== "credentials-failed" && code !== "bad-kubeconfig") return undefined;
  if (!(await serverAnswers(followPin(input.cluster), previous?.server ?? ""))) return undefined;
  if (code === "credentials-failed") {
    return "The cluster still answers. Log in again, check that kubectl works with this kubeconfig, and destroy again.";
  }
  return (
    `${previous?.server ?? ""} still answers. Restore its kubeconfig, and destroy again. ` +
    "If another cluster has that address now, remove this resource with `pulumi state delete --target-dependents`."
  );
}

/** After a change of path or branch that failed, our files are also in the folder that Flux still syncs. */
async function deleteSyncedFiles(
  gitFiles: GitFiles,
  { url, branch, path }: SyncedFolder,
  context: Context,
): Promise<void> {
  const { target, syncUrl } = gitFiles;
  if (branch === target.branch && samePath(path, gitFiles.path)) return;
  // One `pushBranch` cannot propose changes to two branches.
  if (url === syncUrl && (branch === target.branch || target.pushBranch === undefined)) {
    await deleteGitFiles({ ...gitFiles, target: { ...target, branch }, path }, context);
  } else {
    context.report(`Keeping Flux's files in ./${path} on branch ${branch} of ${url}, which Flux synced until now`);
  }
}

function deleteGitFiles({ endpoint, target, path }: GitFiles, context: Context): Promise<void> {
  const { namespace } = context.input.install;
  return Repository.retry(`branch ${target.branch}`, endpoint, context, async (repository) => {
    if ((await repository.fetch(target.branch)) === undefined) return;
    const result = await commitAndPush(repository, target, {
      changes: (tree) => changesToRemove(tree, { path, namespace }),
      subject: () => Promise.resolve(`Remove Flux manifests from ${fluxFolder({ path, namespace })}`),
    });
    if (result.state === "proposed")
      context.report(`To remove the files, merge ${result.branch} into ${target.branch}`);
  });
}
