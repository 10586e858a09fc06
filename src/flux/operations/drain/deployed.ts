import type { KubeClient } from "../../../kube/client";
import {
  annotation,
  type Crd,
  kindDefinedBy,
  KINDS,
  label,
  type LiveObject,
  type ObjectKind,
} from "../../../kube/live";
import { groupOf, idOf } from "../../../kube/object";
import type { InstallRef } from "../../model/install-ref";
import { type Inventory, inventoryEntries } from "../../model/inventory";
import { COMPONENT_KINDS, FLUX_KINDS, type FluxObject } from "../../model/kinds";
import { isPartOfFlux } from "../../model/metadata";
import { Snapshot } from "./snapshot";

/** The root, or an object that descends from the root. */
export interface Deployed {
  readonly live: FluxObject;
  /** The Kustomization or HelmRelease that applied this object. */
  readonly owner?: Deployed;
  /** What this Kustomization or HelmRelease has applied to this cluster. */
  readonly children: Deployed[];
  readonly dependsOn: Deployed[];
}

const isKind = (wanted: ObjectKind, { apiVersion, kind }: ObjectKind): boolean =>
  kind === wanted.kind && groupOf(apiVersion) === groupOf(wanted.apiVersion);

export const isKustomization = (object: ObjectKind): boolean => isKind(FLUX_KINDS.kustomization, object);
export const isHelmRelease = (object: ObjectKind): boolean => isKind(FLUX_KINDS.helmRelease, object);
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

/** The root, with what it has deployed apart from Flux itself. */
export async function readDeployed(
  cluster: KubeClient,
  install: InstallRef,
  inventory: Inventory,
): Promise<Deployed | undefined> {
  const snapshot = new Snapshot(cluster);
  const live = await snapshot.get(install.root);
  if (!live) return undefined;
  const ours = new Set([install.root, install.source, ...inventory.refs].map(idOf));
  const root: Deployed = { live, children: [], dependsOn: [] };
  const owners = new Map([[idOf(live), root]]);
  for (const owner of owners.values()) {
    for (const applied of await appliedBy(owner.live, snapshot)) {
      if (ours.has(idOf(applied)) || isFluxItself(applied) || owners.has(idOf(applied))) continue;
      const child: Deployed = { live: applied, owner, children: [], dependsOn: [] };
      owner.children.push(child);
      if (isOwner(child)) owners.set(idOf(applied), child);
    }
  }
  for (const { live, dependsOn } of owners.values()) {
    for (const { name, namespace = live.metadata.namespace } of live.spec?.dependsOn ?? []) {
      const dependency = owners.get(idOf({ apiVersion: live.apiVersion, kind: live.kind, namespace, name }));
      if (dependency) dependsOn.push(dependency);
    }
  }
  return root;
}

/** A shard, or a controller that the arguments have left out, is not in our inventory. */
function isFluxItself(live: LiveObject): boolean {
  return isPartOfFlux(live) && [...COMPONENT_KINDS, KINDS.crd].some((kind) => isKind(kind, live));
}

/** As in Flux, an object whose labels name another owner has moved there. */
async function appliedBy(owner: FluxObject, snapshot: Snapshot): Promise<LiveObject[]> {
  if (owner.spec?.kubeConfig) return [];
  const listed = owner.status?.inventory
    ? await Promise.all(inventoryEntries(owner).map((ref) => snapshot.get(ref)))
    : isHelmRelease(owner)
      ? await everythingFromCharts(snapshot)
      : [];
  const group = groupOf(owner.apiVersion);
  return listed.filter(
    (live): live is LiveObject =>
      label(live, `${group}/name`) === owner.metadata.name &&
      label(live, `${group}/namespace`) === owner.metadata.namespace &&
      // An uninstall leaves a chart's hooks and its crds folder, which lack this annotation.
      (isKustomization(owner) || annotation(live, "meta.helm.sh/release-name") !== undefined),
  );
}

/** Before Flux 2.8 a HelmRelease has no inventory, so we search the kinds that decide the order of a drain. */
async function everythingFromCharts(snapshot: Snapshot): Promise<LiveObject[]> {
  const { namespace, crd, service, ingress, claim, deployment, statefulSet, daemonSet } = KINDS;
  const kinds = [namespace, crd, service, ingress, claim, deployment, statefulSet, daemonSet];
  const customKinds = ((await snapshot.list(crd)) as Crd[]).map(kindDefinedBy);
  return (await Promise.all([...kinds, ...customKinds].map((kind) => snapshot.list(kind)))).flat();
}
