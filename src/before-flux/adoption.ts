import { BEFORE_FLUX } from "../flux/model/metadata";
import { patchStored, readStored } from "../flux/model/stored";
import type { KubeClient } from "../kube/client";
import { label, type LiveObject, type ObjectKind } from "../kube/live";
import { idOf, type ObjectRef } from "../kube/object";
import { digest } from "../lib/digest";
import type { BuiltEntry } from "./entry";

// Each object of an entry carries a label until Flux has adopted it. The state ConfigMap says which kinds to look in.

export const labelOf = (entry: ObjectRef): string => digest(idOf(entry));

/** Whether we have applied the object, and Flux has not. A client-side apply leaves our label, but adds Flux's. */
export function awaitsAdoption(live: LiveObject): boolean {
  const owners = ["helm", "kustomize"].map((name) => label(live, `${name}.toolkit.fluxcd.io/name`));
  return label(live, BEFORE_FLUX) !== undefined && owners.every((owner) => owner === undefined);
}

/** Records what is about to be applied, so that a later run finds all of it. */
export async function recordEntries(
  cluster: KubeClient,
  namespace: string,
  listed: readonly ObjectRef[],
  entries: readonly BuiltEntry[],
): Promise<void> {
  const { beforeFlux = [], adopting = {} } = await readStored(cluster, namespace);
  for (const { ref, objects } of entries) {
    const kinds = [...(adopting[idOf(ref)] ?? []), ...objects.map(({ manifest }) => manifest)];
    const distinct = new Map(kinds.map(({ apiVersion, kind }) => [`${apiVersion} ${kind}`, { apiVersion, kind }]));
    adopting[idOf(ref)] = [...distinct.values()];
  }
  await patchStored(cluster, namespace, {
    beforeFlux: [...new Set([...beforeFlux, ...listed.map(idOf)])],
    ...(entries.length > 0 && { adopting }),
  });
}

/** The entries among `listed` that an update has installed, and whose adoption no update has seen. */
export async function awaitedEntries(
  cluster: KubeClient,
  namespace: string,
  listed: readonly ObjectRef[],
): Promise<ObjectRef[]> {
  const { adopting = {} } = listed.length > 0 ? await readStored(cluster, namespace) : {};
  return listed.filter((ref) => idOf(ref) in adopting);
}

export async function labelledObjects(cluster: KubeClient, namespace: string, entry: ObjectRef): Promise<LiveObject[]> {
  const kinds = (await readStored(cluster, namespace)).adopting?.[idOf(entry)] ?? [];
  const selection = { labelSelector: `${BEFORE_FLUX}=${labelOf(entry)}`, metadataOnly: true };
  return (await Promise.all(kinds.map((kind: ObjectKind) => cluster.list(kind, selection)))).flat();
}

/**
 * Gives up what Flux has not taken, and returns it. It is not deleted, since a chart may leave out an object because it
 * has found the object with `lookup`.
 */
export async function finishAdoption(
  cluster: KubeClient,
  namespace: string,
  entries: readonly ObjectRef[],
): Promise<string[]> {
  const left = (await Promise.all(entries.map((entry) => labelledObjects(cluster, namespace, entry)))).flat();
  await Promise.all(left.map((live) => cluster.patch(live, { metadata: { labels: { [BEFORE_FLUX]: null } } })));
  if (entries.length > 0) await patchStored(cluster, namespace, { adopting: undefined });
  return left.filter(awaitsAdoption).map(idOf);
}
