import { buildsFrom } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import { type FluxObject, SYNC_KINDS } from "../flux/model/kinds";
import { disablePruning } from "../flux/operations/disable-pruning";
import { migrateCrds } from "../flux/operations/migrate-crds";
import { pauseSelfManagement } from "../flux/operations/self-management";
import { liftOwnGuard } from "../guard/lift";
import { raisePlannedGuard } from "../guard/raise-planned";
import { KINDS } from "../kube/live";
import { idOf, refOf } from "../kube/object";
import { digest } from "../lib/digest";
import type { ErrorCode } from "../lib/error-codes";
import { Failure, problemIn, withEvidence } from "../lib/failure";
import { checkOwner } from "../teardown/claim";
import { recordReaders } from "../variables/record-readers";
import { renderVariables } from "../variables/render";
import type { Phase } from "./inputs";
import { awaitAdmission, isCheckedFirst, onCluster, plannedObjects } from "./phase";

export interface Committed {
  /** What Flux has to apply: our commit, or the revision that a tag, a range or a digest has resolved to. */
  readonly commit: string;
  /** A digest of what `commit` was chosen for. */
  readonly of: string;
  /** The token of the variables whose readers have been recorded. */
  readonly variables?: string;
}

/** After any other error, such as a dropped connection, the server may have taken the commit. */
const NOTHING_PUSHED: readonly ErrorCode[] = [
  ...(["key-rejected", "credentials-rejected", "repository-not-found", "read-only", "protected-branch"] as const),
  ...(["push-declined", "push-race", "files-differ", "signing-failed", "pull-request-closed"] as const),
];

/** Checks that the change can go through, protects a running Flux from it, and makes the source ready. */
export async function commit(phase: Phase, previous: Committed | undefined): Promise<Committed> {
  const { config, desired, plan, cluster, step } = phase;
  const { install, namespace } = config;
  const { variables, source: token } = plan.rerunTokens;
  const source = phase.openSource(step.next("Checking admission and access"));
  await Promise.all([
    awaitAdmission(phase, isCheckedFirst),
    // A URL or a key that the cluster cannot use must not reach a working Flux, not even through Git.
    source.checkClusterAccess?.(),
  ]);

  await onCluster(phase, async () => {
    // The wait for the cluster's key may have lasted minutes.
    await checkOwner(cluster, namespace, desired.owner.stack);
    await disablePruning(cluster, install);
    // A running Flux may apply the new CRDs before we do.
    await migrateCrds(cluster, plan.crdVersions, step);
    if (config.variables && previous?.variables !== variables)
      await recordReaders(cluster, namespace, renderVariables(config).map(refOf));
  });

  // The earlier commit stays while Git holds our files, because the tip may by now be somebody's broken commit.
  const of = digest([...source.location, ...(source.push ? [desired.rendered.managedFiles] : []), token]);
  const kept = previous?.of === of ? previous.commit : undefined;
  const resolved = kept ?? (source.push ? undefined : await resolveReference(phase));
  if (plan.guard) await raisePlannedGuard(cluster, plan.guard, step.next("Raising the guard"));
  const commit = resolved ?? (await push(phase));
  await pause(phase, commit);
  return { commit, of, variables };
}

async function push(phase: Phase): Promise<string> {
  const { config, desired, plan, cluster, step } = phase;
  const live = await onCluster(phase, () => cluster.get<FluxObject>(config.install.source));
  try {
    const source = phase.openSource(step.next("Pushing Flux's files"));
    const { managedFiles } = desired.rendered;
    const request = { managedFiles, startFrom: live?.spec?.ref?.branch, summary: plan.publicSummary };
    return (await source.push?.(request)) ?? "";
  } catch (error) {
    const problem = problemIn(error, NOTHING_PUSHED);
    const isLifted = await onCluster(phase, () => liftOwnGuard(cluster, config.namespace));
    throw isLifted ? new Failure(withEvidence(problem, "Nothing has changed, so the guard is lifted.")) : error;
  }
}

/** The prune proof has read the revision in the rerun token, and a running Flux is switched to no other. */
async function resolveReference(phase: Phase): Promise<string> {
  const { config, plan, cluster, step } = phase;
  const { install } = config;
  const upstream = phase.openSource(step.next());
  const revision = await upstream.resolve();
  if (revision === "") return revision;

  const [source, root] = await onCluster(phase, () =>
    Promise.all([install.source, install.root].map((ref) => cluster.get<FluxObject>(ref))),
  );
  const followsAlready = source && root && buildsFrom(root, install.source) && upstream.mismatches(source).length === 0;
  if (revision !== plan.rerunTokens.source && !followsAlready && inventoryEntries(root).length > 0) {
    throw new Failure({
      code: "unchecked-revision",
      cause: `the reference has come to name ${revision} during this run, and what that would prune was not checked`,
      remedy: "Run `pulumi up` again, which checks that revision.",
    });
  }
  step.report(`Resolved to ${revision}`);
  return revision;
}

/** Stops Flux from reconciling its own objects until the sync gate has seen it fetch `commit`. */
async function pause(phase: Phase, commit: string): Promise<void> {
  const { config, desired, cluster, step } = phase;
  const { install, path } = config;
  const objects = plannedObjects(phase, (kind) => kind === KINDS.deployment.kind || SYNC_KINDS.includes(kind));
  const isSuspended = await onCluster(phase, async () => {
    // The wait for a merge may have lasted minutes.
    await checkOwner(cluster, install.namespace, desired.owner.stack);
    return pauseSelfManagement(cluster, { install, path, objects }, commit);
  });
  if (!isSuspended) return;
  step.log(
    "info",
    `Suspended ${idOf(install.root)} until Flux has fetched the new path. If this update fails, it stays suspended until \`pulumi up\` succeeds, with either path.`,
  );
}
