import { BEFORE_FLUX } from "../flux/model/metadata";
import type { KubeClient } from "../kube/client";
import { KINDS } from "../kube/live";
import { groupOf, idOf, type Manifest, type ObjectRef, refOf, withMetadata } from "../kube/object";
import { Failure, problemIn, reasonOf } from "../lib/failure";
import { awaitsAdoption, labelledObjects, labelOf } from "./adoption";
import type { BuiltEntry, EntryObject } from "./entry";
import { WORKLOAD_KINDS } from "./workloads";

/** Deleting one of these would delete more than we have made. */
const NEVER_DELETED: readonly string[] = [KINDS.namespace, KINDS.crd, KINDS.claim, KINDS.volume].map(
  ({ kind }) => kind,
);

/** The API server's wordings for a field that only a new object can change. */
const IMMUTABLE = /immutable|may not (change|be changed)|cannot change roleRef|updates to .* are forbidden/;

/** A webhook would block what follows it until its pod runs. */
export function inApplyOrder(objects: readonly EntryObject[]): EntryObject[] {
  const rank = ({ manifest: { apiVersion, kind } }: EntryObject): number => {
    if (kind === KINDS.namespace.kind || kind === KINDS.crd.kind) return 0;
    if (WORKLOAD_KINDS.includes(kind) || kind === "Job") return 2;
    if (kind.endsWith("WebhookConfiguration") || kind === "APIService") return 4;
    return /^(\w*|(rbac\.authorization|scheduling|node|storage)\.k8s\.io)$/.test(groupOf(apiVersion)) ? 1 : 3;
  };
  return objects.toSorted((a, b) => rank(a) - rank(b));
}

/** Applies under the name of the controller that will adopt the object. Returns false if the object is somebody else's. */
export async function applyObject(
  cluster: KubeClient,
  entry: ObjectRef,
  { manifest, manager }: EntryObject,
): Promise<boolean> {
  const ref = refOf(manifest);
  if ((await cluster.pathOf(ref)) === undefined) throw unserved(entry, manifest);
  const live = await cluster.get(ref);
  if (live && !awaitsAdoption(live)) return false;
  const labelled = withMetadata(manifest, { labels: { [BEFORE_FLUX]: labelOf(entry) } });
  try {
    await cluster.apply(labelled, manager);
  } catch (error) {
    const problem = problemIn(error, ["admission-refused"]);
    const isReplaceable = live && !NEVER_DELETED.includes(ref.kind) && IMMUTABLE.test(reasonOf(problem));
    if (!isReplaceable) {
      const cause = `the API server refuses ${idOf(ref)} of ${idOf(entry)} in beforeFlux`;
      throw new Failure({ ...problem, cause, remedy: `Correct ${idOf(entry)} in Git, and run \`pulumi up\` again.` });
    }
    await cluster.delete(live);
    await cluster.apply(labelled, manager);
  }
  return true;
}

/** Deletes what an earlier run has applied for the entry and Git no longer holds. Flux would never learn of it. */
export async function deleteDropped(
  cluster: KubeClient,
  namespace: string,
  entry: ObjectRef,
  entries: readonly BuiltEntry[],
): Promise<string[]> {
  const wanted = new Set(entries.flatMap(({ objects }) => objects.map(({ manifest }) => idOf(manifest))));
  const dropped = (await labelledObjects(cluster, namespace, entry)).filter(
    (live) => awaitsAdoption(live) && !wanted.has(idOf(live)) && !NEVER_DELETED.includes(live.kind),
  );
  await Promise.all(dropped.map((live) => cluster.delete(live)));
  return dropped.map(idOf);
}

function unserved(entry: ObjectRef, { apiVersion, kind }: Manifest): Failure {
  return new Failure({
    code: "crd-not-served",
    cause: `${idOf(entry)} in beforeFlux applies a ${kind} of ${apiVersion}, which the cluster does not serve`,
    remedy: "Check the CRD's versions and conditions, and the object's apiVersion.",
    retryForSeconds: 60,
  });
}
