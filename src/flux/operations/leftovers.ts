import type { KubeClient } from "../../kube/client";
import { annotation, KINDS, type LiveObject, type ObjectKind } from "../../kube/live";
import { idOf, type ObjectRef, refOf } from "../../kube/object";
import { buildsFrom, type InstallRef } from "../model/install-ref";
import {
  FLUX_KINDS,
  type FluxObject,
  isUncommitted,
  NEVER_PRUNED,
  REMOVABLE_KINDS,
  SOURCE_KINDS,
  UNCOMMITTED_KINDS,
} from "../model/kinds";
import { appliedByUs, CREATED, INSTANCE, provablyAppliedByUs, REPLACE_TOKEN } from "../model/metadata";
import { leftoversIn, type OwnObjects } from "../model/own-objects";
import { formerCredentialKeys } from "../model/secret-keys";
import { secretsNamedIn } from "../model/secret-references";
import { variableSourcesOf } from "../model/variables";

/** The objects of one kind that may be part of the install. Uncommitted ones are marked as created, and sources not at all. */
async function listCandidates(cluster: KubeClient, namespace: string, kind: ObjectKind): Promise<LiveObject[]> {
  const selection = { namespace, metadataOnly: true };
  if (SOURCE_KINDS.includes(kind)) return cluster.list(kind, selection);
  if (!isUncommitted(kind)) return cluster.list(kind, { ...selection, labelSelector: `${INSTANCE}=${namespace}` });
  return (await cluster.list(kind, selection)).filter((live) => annotation(live, CREATED) === "true");
}

/** The objects of one kind that we remove once they have left the program. */
export async function listRemovable(cluster: KubeClient, namespace: string, kind: ObjectKind): Promise<ObjectRef[]> {
  const candidates = await listCandidates(cluster, namespace, kind);
  return candidates.filter((live) => provablyAppliedByUs(live) && !live.metadata.deletionTimestamp).map(refOf);
}

/** The objects that a destroy deletes, in the program or not. Kinds in `NEVER_PRUNED` are left out. */
export async function objectsToDeleteOnDestroy(cluster: KubeClient, ownObjects: OwnObjects): Promise<LiveObject[]> {
  const { namespace, refs, userProvidedSecrets } = ownObjects;
  const allKinds = [...REMOVABLE_KINDS, ...UNCOMMITTED_KINDS, ...refs];
  const kinds = new Map(allKinds.map(({ apiVersion, kind }) => [kind, { apiVersion, kind }]));
  const lists = [...kinds.values()]
    .filter(({ kind }) => !NEVER_PRUNED.includes(kind))
    .map((kind) => listCandidates(cluster, namespace, kind));
  const wanted = new Set(refs.map(idOf));
  return (await Promise.all(lists)).flat().filter((live) => {
    if (live.kind === "Secret" && userProvidedSecrets.includes(live.metadata.name)) return false;
    // When Flux restores a deleted object, the object lacks our annotations.
    return provablyAppliedByUs(live) || wanted.has(idOf(live));
  });
}

/** Deletes our objects that have left the program, apart from those of `listSyncInputs`. Returns their ids. */
export async function deleteLeftovers(cluster: KubeClient, ownObjects: OwnObjects): Promise<string[]> {
  const lists = await Promise.all(REMOVABLE_KINDS.map((kind) => listRemovable(cluster, ownObjects.namespace, kind)));
  return deleteAll(cluster, leftoversIn(lists.flat(), ownObjects));
}

/** Our Secrets, ConfigMaps and sources. Flux may need one that has left the program until the sync gate has passed. */
export async function listSyncInputs(cluster: KubeClient, namespace: string): Promise<ObjectRef[]> {
  const kinds = [...SOURCE_KINDS, ...UNCOMMITTED_KINDS];
  return (await Promise.all(kinds.map((kind) => listRemovable(cluster, namespace, kind)))).flat();
}

/** For each of `refs`, the Kustomizations that read it, directly or through a source among `refs`. All by `idOf`. */
export async function readersOf(cluster: KubeClient, refs: readonly ObjectRef[]): Promise<Record<string, string[]>> {
  if (refs.length === 0) return {};
  const sourceRefs = refs.filter((ref) => !isUncommitted(ref));
  const [kustomizations, ...sources] = await Promise.all([
    cluster.list<FluxObject>(FLUX_KINDS.kustomization),
    ...sourceRefs.map((ref) => cluster.get(ref)),
  ]);
  const readers = Object.fromEntries(refs.map((ref): [string, string[]] => [idOf(ref), []]));
  for (const live of kustomizations) {
    const source = sources.find((candidate) => candidate && buildsFrom(live, refOf(candidate)));
    const { namespace } = source?.metadata ?? {};
    const secrets = secretsNamedIn(source?.spec).map((name) => ({ ...KINDS.secret, namespace, name }));
    for (const ref of [...variableSourcesOf(live), ...(source ? [refOf(source)] : []), ...secrets]) {
      if (idOf(ref) in readers) readers[idOf(ref)]?.push(idOf(live));
    }
  }
  return readers;
}

/** Deletes our Secrets, ConfigMaps and sources that have left the program and that nothing reads. Returns their ids. */
export async function deleteLeftoverSyncInputs(
  cluster: KubeClient,
  { namespace, source, root }: InstallRef,
  ownObjects: OwnObjects,
): Promise<string[]> {
  const leftovers = leftoversIn(await listSyncInputs(cluster, namespace), ownObjects);
  if (leftovers.length === 0) return [];
  // `--target` and `--exclude` can run the sync gate without updating the objects that use a Secret.
  const deployments = ownObjects.refs.filter(({ kind }) => kind === "Deployment");
  const users = await Promise.all([source, root, ...deployments].map((ref) => cluster.get(ref)));
  const inUse = secretsNamedIn(users.map((live) => live?.spec));
  const readers = await readersOf(cluster, leftovers);
  const isNamed = ({ kind, name }: ObjectRef): boolean => kind === KINDS.secret.kind && inUse.includes(name);
  return deleteAll(
    cluster,
    leftovers.filter((ref) => !isNamed(ref) && !readers[idOf(ref)]?.length),
  );
}

async function deleteAll(cluster: KubeClient, refs: readonly ObjectRef[]): Promise<string[]> {
  await Promise.all(refs.map((ref) => cluster.delete(ref)));
  return refs.map(idOf);
}

/** Removes our annotations from Secrets that the user has taken over, so that no later run deletes those Secrets. */
export async function disownSecrets(
  cluster: KubeClient,
  { namespace, userProvidedSecrets }: OwnObjects,
): Promise<void> {
  if (userProvidedSecrets.length === 0) return;
  const secrets = await cluster.list(KINDS.secret, { namespace, metadataOnly: true });
  for (const live of secrets.filter((live) => userProvidedSecrets.includes(live.metadata.name) && appliedByUs(live))) {
    await cluster.annotate(live, { [CREATED]: null, [REPLACE_TOKEN]: null });
  }
}

/** An adopted Secret keeps the keys of its former credentials, and a `bearerToken` among them would override ours. */
export async function removeFormerCredentials(
  cluster: KubeClient,
  secret: ObjectRef,
  ourKeys: readonly string[],
): Promise<void> {
  const liveKeys = Object.keys((await cluster.get(secret))?.data ?? {});
  const former = formerCredentialKeys(liveKeys, ourKeys);
  if (former.length > 0) await cluster.patch(secret, { data: Object.fromEntries(former.map((key) => [key, null])) });
}
