import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, type Cluster } from "../../../sandbox";
import { caseOf } from "./layout";
import { listKind, type LiveObject } from "./live-objects";

const REQUESTED_AT = "reconcile.fluxcd.io/requestedAt";

/**
 * Waits until Flux has tried the revision everywhere and would delete no more, however long it ran. Kustomizations of
 * cases other than `cases` are deleted on the way, since some opt out of pruning. `reconcileAll` does what each one's
 * interval would, which shows a deletion that was only put off.
 */
export async function settle(
  cluster: Cluster,
  revision: string,
  cases: Set<string>,
  { reconcileAll = false } = {},
): Promise<void> {
  const isCurrent = ({ id }: LiveObject) => !caseOf(id) || cases.has(caseOf(id)!);
  const sources = async () => (await listKind(cluster, "GitRepository")).filter(isCurrent);
  const kustomizations = () => listKind(cluster, "Kustomization");
  const isOurs = ({ metadata }: LiveObject) => metadata.name === "flux-system";

  const outdated = (await sources()).filter((source) => isOurs(source) && source.status.artifact.revision !== revision);
  await requestReconciliation(cluster, outdated);
  await waitUntilNone(`the root to apply ${revision}`, async () =>
    (await kustomizations()).filter((root) => isOurs(root) && root.status.lastAppliedRevision !== revision),
  );

  // source-controller does not watch what a GitRepository includes.
  const lacksRevision = (source: LiveObject) =>
    !isOurs(source) && source.status?.includedArtifacts?.[0]?.revision !== revision;
  await requestReconciliation(cluster, (await sources()).filter(lacksRevision));
  await waitUntilNone("the sources to include it", async () =>
    (await sources()).filter((source) => lacksRevision(source) || (!isOurs(source) && !isReady(source))),
  );

  const readsOurSource = ({ spec }: LiveObject) => spec.sourceRef.name === "flux-system";
  // A failing Kustomization shows its error only between its retries.
  const failing = new Set<string>();
  const waitForKustomizations = () =>
    waitUntilNone("the Kustomizations to apply it", async () => {
      const all = await kustomizations();
      for (const stale of all.filter((object) => !isCurrent(object) && !object.metadata.deletionTimestamp)) {
        await cluster.delete(stale.path);
      }
      const hasApplied = (object: LiveObject) =>
        isReady(object) && (!readsOurSource(object) || object.status.lastAppliedRevision === revision);
      for (const object of all.filter(failsForGood)) failing.add(attemptOf(object));
      const isDone = (object: LiveObject) => hasApplied(object) || failing.has(attemptOf(object));
      return all.filter((object) => !isCurrent(object) || !isDone(object));
    });
  const inventories = async () =>
    JSON.stringify(
      (await kustomizations()).map(({ id, metadata, status }) => [id, metadata.generation, status?.inventory]),
    );

  // A new variable or a new included artifact has no effect before the next reconciliation.
  await waitForKustomizations();
  for (let previous = "", current; (current = await inventories()) !== previous; previous = current) {
    const all = await kustomizations();
    await requestReconciliation(
      cluster,
      all.filter(
        (object) =>
          object.spec.postBuild?.substituteFrom || !readsOurSource(object) || (reconcileAll && previous === ""),
      ),
    );
    await waitForKustomizations();
  }

  await waitUntilNone("the releases", async () => {
    const all = await listKind(cluster, "HelmRelease");
    for (const stale of all.filter((object) => !isCurrent(object) && !object.metadata.deletionTimestamp)) {
      await cluster.delete(stale.path);
    }
    return all.filter((object) => !isCurrent(object) || !isReady(object));
  });

  // A namespace takes the Kustomizations in it along, and stays until they have pruned their objects.
  await waitUntilNone("namespaces to be deleted", async () =>
    (await listKind(cluster, "Namespace")).filter((object) => isCurrent(object) && object.metadata.deletionTimestamp),
  );
  await waitForKustomizations();
}

const readyCondition = ({ status }: LiveObject) => status?.conditions?.find(({ type }: any) => type === "Ready");

/** Changes with the spec, with a deletion, and with each request to reconcile. */
const attemptOf = ({ metadata }: LiveObject) =>
  [metadata.uid, metadata.generation, metadata.annotations?.[REQUESTED_AT]].join();

/** Changes can take a Kustomization's folder away, leave it only components, or remove what one of its patches names. */
export function failsForGood(object: LiveObject): boolean {
  const { status, reason, message, observedGeneration } = readyCondition(object) ?? {};
  return (
    !object.metadata.deletionTimestamp &&
    status === "False" &&
    observedGeneration === object.metadata.generation &&
    (reason === "BuildFailed" || /kustomization path not found|namespaces "_placeholder" not found/.test(message)) &&
    object.status.lastHandledReconcileAt === object.metadata.annotations?.[REQUESTED_AT]
  );
}

function isReady(object: LiveObject): boolean {
  const { metadata, status } = object;
  return (
    !metadata.deletionTimestamp &&
    readyCondition(object)?.status === "True" &&
    status.observedGeneration === metadata.generation &&
    status.lastHandledReconcileAt === metadata.annotations?.[REQUESTED_AT]
  );
}

async function requestReconciliation(cluster: Cluster, objects: LiveObject[]): Promise<void> {
  for (const { path, metadata } of objects) {
    if (metadata.deletionTimestamp) continue;
    const request = { metadata: { annotations: { [REQUESTED_AT]: randomUUID() } } };
    await cluster.patch(`${path}?fieldManager=test`, request).catch((error) => {
      // Its namespace may be terminating.
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
  }
}

/** Polls slowly, since each list is large and the controllers need the CPU. */
async function waitUntilNone(what: string, pending: () => Promise<LiveObject[]>): Promise<void> {
  const deadline = Date.now() + 120_000;
  for (let objects; (objects = await pending()).length > 0; await sleep(700)) {
    if (Date.now() < deadline) continue;
    const reasons = objects.map((object) => `${object.id}: ${readyCondition(object)?.message ?? "has no status"}`);
    throw new Error(`Gave up waiting for ${what}\n${reasons.join("\n")}`);
  }
}
