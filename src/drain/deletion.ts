import { type FluxObject, isHelmRelease, isKustomization } from "../flux/model/kinds";
import { type KubeClient } from "../kube/client";
import { type Event, KINDS, type LiveObject, type Volume } from "../kube/live";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { inChunks } from "../lib/batch";
import { withFallback } from "../lib/failure";
import { isReclaimed } from "./dependents";
import { Snapshot } from "./snapshot";

export type UidRef = ObjectRef & { readonly uid?: string };

/** Objects that are deleted side by side. The drain goes on when all of them are gone. */
export interface Deletion {
  readonly deleted: readonly UidRef[];
  /** Helm, the garbage collector or a controller deletes these in turn. */
  readonly dependents: readonly UidRef[];
  /** The other load balancers, claims and volumes. One of them is awaited once a controller has begun to delete it. */
  readonly watched: readonly UidRef[];
}

export const uidRefOf = (live: LiveObject): UidRef => ({ ...refOf(live), uid: live.metadata.uid });

export function isBeingDeleted(live: Volume): boolean {
  const isReleased = live.kind === KINDS.volume.kind && /^(Released|Failed)$/.test(live.status?.phase ?? "");
  return live.metadata.deletionTimestamp !== undefined || (isReleased && isReclaimed(live));
}

/** Deletes what has not been deleted yet, and returns what was still there. It never touches a finalizer. */
export async function advance(cluster: KubeClient, deletion: Deletion): Promise<LiveObject[]> {
  const snapshot = new Snapshot(cluster);
  const existing = async (refs: readonly UidRef[]): Promise<LiveObject[]> =>
    (await Promise.all(refs.map((ref) => snapshot.get(ref)))).filter(
      (live, index): live is LiveObject => live !== undefined && live.metadata.uid === refs[index]?.uid,
    );
  const [deleted, dependents, watched] = await Promise.all([
    existing(deletion.deleted),
    existing(deletion.dependents),
    existing(deletion.watched),
  ]);
  await inChunks(
    deleted.filter(({ metadata }) => !metadata.deletionTimestamp),
    async (live: FluxObject) => {
      // helm-controller uninstalls only a release that is not suspended. A Kustomization must not prune a second time.
      if (isHelmRelease(live)) await cluster.patch(live, { spec: { suspend: null } });
      if (isKustomization(live) && !live.spec?.suspend) await cluster.patch(live, { spec: { suspend: true } });
      await cluster.delete(live);
    },
  );
  return [...new Set([...deleted, ...dependents, ...watched.filter(isBeingDeleted)])];
}

/** One line for each object, with its finalizers and its last event. */
export function describeLeft(cluster: KubeClient, objects: readonly LiveObject[]): Promise<string[]> {
  return inChunks(objects, async (live) => {
    const { uid = "", namespace, finalizers = [] } = live.metadata;
    const listing = cluster.list<Event>(KINDS.event, { namespace, fieldSelector: `involvedObject.uid=${uid}` });
    const timeOf = ({ lastTimestamp, eventTime }: Event): string => lastTimestamp ?? eventTime ?? "";
    const events = (await withFallback(listing, undefined))?.sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
    const last = events?.at(-1);
    const event = last ? `${last.reason ?? ""}: ${last.message?.slice(0, 300) ?? ""}` : events ? "none" : "unreadable";
    return `${idOf(live)}; finalizers: ${finalizers.join(", ") || "none"}; last event: ${event}`;
  });
}
