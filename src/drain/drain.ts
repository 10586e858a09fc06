import type { InstallRef } from "../flux/model/install-ref";
import type { OwnObjects } from "../flux/model/own-objects";
import { readStored } from "../flux/model/stored";
import { liftGuard } from "../guard/lift";
import type { KubeClient } from "../kube/client";
import { KINDS, type LiveObject } from "../kube/live";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { Failure, problemIn } from "../lib/failure";
import { retry, type RetryContext } from "../lib/retry";
import { advance, describeLeft, isBeingDeleted, uidRefOf } from "./deletion";
import { Dependents } from "./dependents";
import { type Deployed, isOwner, readDeployed, treeOf } from "./deployed";
import { HelmStorage } from "./helm-storage";
import { IMPLIED, keptObjects } from "./kept";
import { nextToDelete } from "./order";
import { type Progress, readProgress, writeProgress } from "./progress";
import { isStillApplying, isSuspendedByOthers, resumeAll, suspendAll } from "./suspend";

export interface DrainRequest {
  readonly install: InstallRef;
  readonly ownObjects: OwnObjects;
  readonly keep: readonly ObjectRef[];
}

/** A controller that was killed leaves its Reconciling condition for good, so the wait for that has a limit. */
const RECONCILIATION_MS = 30_000;
const MAX_LISTED = 100;

/** Deletes what the root has deployed, while Flux and the workloads' controllers still run. docs/destroy.md has the order. */
export async function drain(cluster: KubeClient, request: DrainRequest, context: RetryContext): Promise<Progress> {
  const run = new Drain(cluster, request);
  try {
    return await retry("the drain", context, () => run.attempt(), { maxDelay: 500, quiet: true });
  } catch (error) {
    const { evidence = [], ...problem } = problemIn(error, ["drain-stuck"]);
    const left = await describeLeft(cluster, run.left.slice(0, MAX_LISTED));
    throw new Failure({ ...problem, evidence: [...left, ...evidence] });
  }
}

/** Has Flux bring back what an unfinished destroy has drained. Returns whether there was such a destroy. */
export async function undoDrain(cluster: KubeClient, namespace: string): Promise<boolean> {
  if (!(await readProgress(cluster, namespace))) return false;
  // If this is interrupted, the next destroy has to start over.
  await writeProgress(cluster, namespace, { counts: {} });
  await resumeAll(cluster, namespace);
  await writeProgress(cluster, namespace, undefined);
  return true;
}

/** Each attempt reads the cluster anew, so an interrupted drain needs no other path than a running one. */
class Drain {
  left: readonly LiveObject[] = [];
  private readonly inUse = new Map<string, string>();
  private readonly helm: HelmStorage;
  private suspendedAt = 0;

  constructor(
    private readonly cluster: KubeClient,
    private readonly request: DrainRequest,
  ) {
    this.helm = new HelmStorage(cluster);
  }

  async attempt(): Promise<Progress> {
    const { cluster } = this;
    const { namespace } = this.request.install;
    let progress = await readProgress(cluster, namespace);
    if (progress?.hasEnded) return progress;
    if (progress?.deletion) this.waitFor(await advance(cluster, progress.deletion), "to go");

    // Without its network plugin or its cloud controller, the cluster could not finish the drain.
    for (const id of (await readStored(cluster, namespace)).beforeFlux ?? [])
      this.inUse.set(id, "beforeFlux has named it");
    const root = await this.suspendedTree(progress);
    // Not before the suspension, or Flux would finish the denied deletions, which know nothing of `keep`.
    await liftGuard(cluster, namespace);
    const dependents = new Dependents(cluster);
    const { next, kept } = await this.choose(root, dependents);
    const cloudResources = await dependents.cloudResources();
    const counts = { ...progress?.counts };
    if (next.length === 0) {
      if (progress?.deletion) this.waitFor(await advance(cluster, progress.deletion), "to go");
      const ofFlux = new Set(this.request.ownObjects.refs.map(idOf));
      const left = cloudResources.filter((live) => !ofFlux.has(idOf(live)));
      progress = { counts, kept: describeKept(kept, left), hasEnded: true };
      await writeProgress(cluster, namespace, progress);
      return progress;
    }

    const deleted = next.map(({ live }) => live);
    const fromCharts = next.flatMap(({ children }) => children.flatMap((child) => (kept.has(child) ? [] : child.live)));
    for (const { kind } of [...deleted, ...fromCharts]) counts[kind] = (counts[kind] ?? 0) + 1;
    const watchedBefore = new Set(progress?.deletion?.watched.map(({ uid }) => uid));
    const deletion = {
      deleted: deleted.map(uidRefOf),
      dependents: [...fromCharts, ...(await dependents.of([...deleted, ...fromCharts], cloudResources))].map(uidRefOf),
      watched: cloudResources
        .filter((live) => !isBeingDeleted(live) || watchedBefore.has(live.metadata.uid))
        .map(uidRefOf),
    };
    const left = next
      .flatMap(({ children }) => children)
      .flatMap(({ live, resourcePolicy }) => (resourcePolicy === undefined ? [] : { ...refOf(live), resourcePolicy }));
    await writeProgress(cluster, namespace, {
      counts,
      leftByHelm: [...(progress?.leftByHelm ?? []), ...left],
      deletion,
    });
    this.waitFor(await advance(cluster, deletion), "to go");
    return this.attempt();
  }

  /** What the root has deployed, once Flux can no longer put anything back. */
  private async suspendedTree(progress: Progress | undefined): Promise<Deployed | undefined> {
    const { install } = this.request;
    const root = await readDeployed(this.cluster, this.request, this.helm, progress?.leftByHelm ?? []);
    if (!root) return undefined;
    if (!progress?.deletion) await this.refuseDoubtfulStart(root);
    if (!progress) await writeProgress(this.cluster, install.namespace, { counts: {} });
    const owners = treeOf(root)
      .filter(isOwner)
      .map(({ live }) => live);
    if (await suspendAll(this.cluster, install.namespace, owners)) {
      this.suspendedAt = Date.now();
      this.waitFor(owners, "to be suspended");
    }
    if (Date.now() < this.suspendedAt + RECONCILIATION_MS)
      this.waitFor(owners.filter(isStillApplying), "to stop applying");
    return root;
  }

  private async refuseDoubtfulStart({ live, children }: Deployed): Promise<void> {
    if (children.length === 0) return;
    const orSwitchOff = "run `pulumi up`, and destroy again. Nothing has been deleted.";
    if (isSuspendedByOthers(live)) {
      const remedy = `Resume it with \`flux resume\` and destroy again. Or switch destroy.drain off, ${orSwitchOff}`;
      throw new Failure({
        code: "suspended",
        cause: `${idOf(live)} is suspended, so nothing would be drained`,
        remedy,
      });
    }
    for (const ref of this.request.keep) {
      if (await this.cluster.get(ref)) continue;
      const cause = `destroy.keep names ${idOf(ref)}, which does not exist`;
      throw new Failure({ code: "drain-refused", cause, remedy: `Correct or remove that entry, ${orSwitchOff}` });
    }
  }

  /** What to delete now. An object that turns out to be in use is kept, which may keep more. */
  private async choose(
    root: Deployed | undefined,
    dependents: Dependents,
  ): Promise<{ next: Deployed[]; kept: Map<Deployed, string> }> {
    if (!root) return { next: [], kept: new Map() };
    const kept = keptObjects(root, this.request.keep, this.inUse);
    const next = nextToDelete(root, kept);
    const notKept = (objects: Deployed[]): LiveObject[] => objects.flatMap((one) => (kept.has(one) ? [] : one.live));
    const [staying, going] = [[...kept.keys()].map(({ live }) => live), notKept(treeOf(root))];
    const needed = await dependents.neededBy(staying, going);
    const found = needed.size > 0 ? needed : await dependents.inUse(notKept(next.flatMap(treeOf)), going);
    for (const [id, reason] of found) this.inUse.set(id, reason);
    return found.size > 0 ? this.choose(root, dependents) : { next, kept };
  }

  /** Ends the attempt unless `objects` is empty. */
  private waitFor(objects: readonly LiveObject[], goal: string): void {
    this.left = objects;
    if (objects.length === 0) return;
    const more = objects.length > 3 ? ` and ${objects.length - 3} more` : "";
    throw new Failure({
      code: "drain-stuck",
      cause: `${objects.slice(0, 3).map(idOf).join(", ")}${more} ${objects.length > 1 ? "have" : "has"} yet ${goal}`,
      remedy:
        "Repair whatever should remove these, and run `pulumi destroy` again. Flux is still installed, and `pulumi up` has it deploy the workloads again, without the data of deleted volumes.",
      retryForSeconds: Infinity,
    });
  }
}

function describeKept(kept: ReadonlyMap<Deployed, string>, cloudResources: readonly LiveObject[]): string[] {
  const known = new Set([...kept.keys()].map(({ live }) => idOf(live)));
  const others = cloudResources.filter((live) => !known.has(idOf(live)) && !isBound(live));
  const lines = [
    ...new Set([...kept].flatMap(([{ live }, reason]) => (reason === IMPLIED ? [] : `${idOf(live)}: ${reason}`))),
    ...others.map((live) => `${idOf(live)}: it is in no inventory of this Flux`),
  ];
  return lines.length > MAX_LISTED
    ? [...lines.slice(0, MAX_LISTED), `${lines.length - MAX_LISTED} more objects`]
    : lines;
}

/** A bound volume is named through its claim. */
function isBound({ kind, status }: LiveObject<object, { phase: string }>): boolean {
  return kind === KINDS.volume.kind && status?.phase === "Bound";
}
