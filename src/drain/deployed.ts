import type { InstallRef } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import { COMPONENT_KINDS, FLUX_KINDS, type FluxObject, isHelmRelease, isKustomization } from "../flux/model/kinds";
import { isPartOfFlux } from "../flux/model/metadata";
import type { OwnObjects } from "../flux/model/own-objects";
import type { KubeClient } from "../kube/client";
import { isKind, KINDS, label, type LiveObject, type ObjectKind } from "../kube/live";
import { groupOf, idOf } from "../kube/object";
import type { HelmStorage, ReleaseObject } from "./helm-storage";
import { storageOptOut } from "./opt-outs";
import { Snapshot } from "./snapshot";

/** The root, or an object that descends from the root. An object that stays and has no owner counts as the root's. */
export interface Deployed {
  readonly live: FluxObject;
  /** The Kustomization or HelmRelease that applied this object. */
  readonly owner?: Deployed;
  /** What this Kustomization or HelmRelease has applied to this cluster. */
  readonly children: Deployed[];
  readonly dependsOn: Deployed[];
  /** Set when an uninstall leaves, or has left, this object. */
  readonly resourcePolicy?: string;
  /** Set when reading the tree has shown that this object has to stay. */
  reasonToStay?: string;
}

export const isOwner = ({ live }: Deployed): boolean => isKustomization(live) || isHelmRelease(live);

/** The object, and then everything that descends from it. */
export function treeOf(object: Deployed): Deployed[] {
  return [object, ...object.children.flatMap(treeOf)];
}

/** The object, and then its owners up to the root. */
export function lineageOf(object: Deployed): Deployed[] {
  return object.owner ? [object, ...lineageOf(object.owner)] : [object];
}

/** The Kustomizations and HelmReleases that an object needs, through its own `dependsOn` or that of its owners. */
export function dependenciesOf(object: Deployed): Set<Deployed> {
  const found = new Set([object]);
  for (const next of found) {
    const lineage = lineageOf(next);
    for (const dependency of lineage.flatMap(({ dependsOn }) => dependsOn)) {
      // A child that depends on its own parent does not thereby depend on its siblings.
      const owners = lineage.includes(dependency) ? [dependency] : treeOf(dependency).filter(isOwner);
      for (const owner of owners) found.add(owner);
    }
  }
  found.delete(object);
  return found;
}

type Applied = Pick<Deployed, "live" | "resourcePolicy">;

/** The root, with what it has deployed apart from Flux itself, and with what the uninstalls so far have left. */
export async function readDeployed(
  cluster: KubeClient,
  { install, ownObjects }: { readonly install: InstallRef; readonly ownObjects: OwnObjects },
  helm: HelmStorage,
  leftByHelm: readonly ReleaseObject[],
): Promise<Deployed | undefined> {
  const snapshot = new Snapshot(cluster);
  const live = await snapshot.get(install.root);
  if (!live) return undefined;
  const ours = new Set([install.root, install.source, ...ownObjects.refs].map(idOf));
  const root: Deployed = { live, children: [], dependsOn: [] };
  const owners = new Map([[idOf(live), root]]);
  const add = (owner: Deployed, objects: readonly Applied[]): void => {
    for (const applied of objects) {
      const id = idOf(applied.live);
      const isOfInstall = ours.has(id);
      if (owners.has(id) || (isOfInstall ? !isHelmRelease(owner.live) : isFluxItself(applied.live))) continue;
      // An uninstall would delete what a chart holds of Flux's install, such as the namespace.
      const reasonToStay = isOfInstall ? "Flux needs it" : undefined;
      const child: Deployed = { ...applied, reasonToStay, owner, children: [], dependsOn: [] };
      owner.children.push(child);
      if (isOwner(child)) owners.set(id, child);
    }
  };
  add(root, await existing(leftByHelm, snapshot));
  for (const owner of owners.values()) {
    const applied = await appliedBy(owner.live, snapshot, helm);
    if (applied) add(owner, applied);
    else owner.reasonToStay = "the release in Helm's Secret cannot be read";
  }

  const found = new Set(treeOf(root).map(({ live }) => idOf(live)));
  const storage = (await Promise.all([KINDS.claim, KINDS.volume].map((kind) => snapshot.list(kind)))).flat();
  add(
    root,
    storage.flatMap((live) => (storageOptOut(live) && !found.has(idOf(live)) ? { live } : [])),
  );
  for (const { live, dependsOn } of owners.values()) {
    for (const { name, namespace = live.metadata.namespace } of live.spec?.dependsOn ?? []) {
      const dependency = owners.get(idOf({ apiVersion: live.apiVersion, kind: live.kind, namespace, name }));
      if (dependency) dependsOn.push(dependency);
    }
  }
  return root;
}

/** A shard, or a controller that the arguments have left out, is not among our own objects. */
function isFluxItself(live: LiveObject): boolean {
  return isPartOfFlux(live) && [...COMPONENT_KINDS, KINDS.crd].some((kind) => isKind(kind, live));
}

async function appliedBy(owner: FluxObject, snapshot: Snapshot, helm: HelmStorage): Promise<Applied[] | undefined> {
  if (owner.spec?.kubeConfig) return [];
  if (isHelmRelease(owner)) {
    const refs = await helm.objectsOf(owner, await snapshot.list(KINDS.secret));
    return refs && existing(refs, snapshot);
  }
  // As in Flux, an object whose labels name another Kustomization has moved there. Helm makes no such exception.
  const listed = await existing(inventoryEntries(owner), snapshot);
  return listed.filter(({ live }) => labelledOwner(live, FLUX_KINDS.kustomization) === idOf(owner));
}

async function existing(refs: readonly ReleaseObject[], snapshot: Snapshot): Promise<Applied[]> {
  const found = await Promise.all(refs.map((ref) => snapshot.get(ref)));
  return found.flatMap((live, index) => (live ? { live, resourcePolicy: refs[index]?.resourcePolicy } : []));
}

/** The id of the Kustomization or the HelmRelease that the object's labels name. */
export function labelledOwner(live: LiveObject, kind: ObjectKind): string | undefined {
  const [name, namespace] = ["name", "namespace"].map((key) => label(live, `${groupOf(kind.apiVersion)}/${key}`));
  return name === undefined ? undefined : idOf({ ...kind, name, namespace });
}
