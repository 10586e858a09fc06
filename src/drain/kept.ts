import { FLUX_KINDS, type FluxObject, isHelmRelease, isKustomization } from "../flux/model/kinds";
import { pruneOptOut } from "../flux/model/metadata";
import { KINDS, type LiveObject } from "../kube/live";
import { idOf, type ObjectRef } from "../kube/object";
import { cached } from "../lib/batch";
import { valuesUnder } from "../lib/json";
import { dependenciesOf, type Deployed, isOwner, labelledOwner, lineageOf, treeOf } from "./deployed";
import { RESOURCE_POLICY } from "../flux/model/helm-release";
import { helmOptOut, storageOptOut } from "./opt-outs";
import { STAGE, stageOf } from "./stages";
import { isSuspendedByOthers } from "./suspend";

/** The reason of an object that stays only because its owner or its namespace does. A summary leaves it out. */
export const IMPLIED = "";

type Binding = LiveObject & { readonly subjects?: readonly { name: string; namespace?: string }[] };

const SYSTEM_NAMESPACES = /^Namespace\/(default|kube-(system|public|node-lease))$/;

/** What a drain leaves, each with the reason. `inUse` has the reasons that only the cluster can tell, by id. */
export function keptObjects(
  root: Deployed,
  keep: readonly ObjectRef[],
  inUse: ReadonlyMap<string, string>,
): Map<Deployed, string> {
  const all = treeOf(root);
  const named = new Set(keep.map(idOf));
  const kept = new Map<Deployed, string>();
  const add = (objects: Iterable<Deployed>, reason: string | undefined): void => {
    for (const object of objects) if (reason !== undefined && !kept.has(object)) kept.set(object, reason);
  };
  // A child that depends on its own parent keeps the parent's objects, but not its siblings.
  const neededParents = new Set<Deployed>();
  const isInKeptNamespace = ({ live }: Deployed): boolean => named.has(`Namespace/${live.metadata.namespace ?? ""}`);

  // A chart's manifest may list an object that another owner has applied too.
  const byUid = new Map<string | undefined, Deployed[]>();
  for (const object of all) cached(byUid, object.live.metadata.uid, () => []).push(object);
  const duplicatesOf = (object: Deployed): Deployed[] =>
    byUid.get(object.live.metadata.uid)?.filter((other) => other !== object) ?? [];

  for (const object of all) {
    const id = idOf(object.live);
    add([object], named.has(id) ? "destroy.keep names it" : (optOutOf(object) ?? inUse.get(id)));
    if (duplicatesOf(object).length === 0) add([object], movedOutOfChart(object));
  }
  add(all.filter(isInKeptNamespace), IMPLIED);

  const supporting = all.filter((object) => ([STAGE.volumes, STAGE.others] as number[]).includes(stageOf(object)));
  // The loop also visits what it adds.
  for (const object of kept.keys()) {
    const { live, owner, children } = object;
    const needed = `${idOf(live)} needs it`;
    add(neededParents.has(object) ? children.filter((child) => !isOwner(child)) : children, IMPLIED);
    for (const dependency of isOwner(object) || isInKeptNamespace(object) ? dependenciesOf(object) : []) {
      if (!kept.has(dependency) && lineageOf(object).includes(dependency)) neededParents.add(dependency);
      add([dependency], needed);
    }
    if (!isOwner(object)) add(neededBy(live, supporting), needed);
    add(duplicatesOf(object), IMPLIED);
    const goesWithRelease = owner && isHelmRelease(owner.live) && object.resourcePolicy === undefined;
    if (goesWithRelease) add([owner], `its chart holds ${idOf(live)}`);
  }
  return kept;
}

function optOutOf({ live, owner, resourcePolicy, reasonToStay }: Deployed): string | undefined {
  if (SYSTEM_NAMESPACES.test(idOf(live))) return "Kubernetes needs it";
  if (reasonToStay !== undefined) return reasonToStay;
  if (resourcePolicy !== undefined) return `it has ${RESOURCE_POLICY}: ${resourcePolicy}`;
  const optOut = owner && (storageOptOut(live) ?? (isHelmRelease(owner.live) ? helmOptOut(live) : pruneOptOut(live)));
  if (optOut) return `it has ${optOut}`;
  return isKustomization(live) || isHelmRelease(live) ? reasonToOrphan(live) : undefined;
}

/** An uninstall would also delete an object that somebody else has taken over. */
function movedOutOfChart({ live, owner }: Deployed): string | undefined {
  if (!owner || !isHelmRelease(owner.live)) return undefined;
  const labelled = labelledOwner(live, FLUX_KINDS.helmRelease) ?? labelledOwner(live, FLUX_KINDS.kustomization);
  return labelled === undefined || labelled === idOf(owner.live) ? undefined : `it has moved to ${labelled}`;
}

/** Why deleting a Kustomization or a HelmRelease would not, or must not, delete what it has applied. */
function reasonToOrphan(live: FluxObject): string | undefined {
  const { kubeConfig, prune, deletionPolicy = "MirrorPrune", uninstall } = live.spec ?? {};
  if (kubeConfig) return "it applies to another cluster";
  if (isSuspendedByOthers(live)) return "it is suspended";
  if (isHelmRelease(live)) return uninstall?.deletionPropagation === "orphan" ? "its uninstall orphans" : undefined;
  if (deletionPolicy === "Orphan") return "it has deletionPolicy: Orphan";
  return deletionPolicy === "MirrorPrune" && !prune ? "it has prune: false" : undefined;
}

/** The Secrets, claims, accounts, classes and so on that an object names, and the bindings of an account. */
function neededBy(object: LiveObject, candidates: readonly Deployed[]): Deployed[] {
  const { name, namespace } = object.metadata;
  const names = new Set(valuesUnder({ ...object, metadata: undefined, status: undefined }, /name$/i));
  const isNamed = ({ metadata }: LiveObject): boolean =>
    names.has(metadata.name) && [undefined, namespace].includes(metadata.namespace);
  const bindsAccount = ({ metadata, subjects = [] }: Binding): boolean =>
    object.kind === KINDS.serviceAccount.kind &&
    subjects.some((subject) => subject.name === name && (subject.namespace ?? metadata.namespace) === namespace);
  return candidates.filter(({ live }) => isNamed(live) || bindsAccount(live));
}
