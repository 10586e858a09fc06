import { namespaceContents } from "../flux/operations/namespace";
import type { KubeClient } from "../kube/client";
import { kindDefinedBy, KINDS, type LiveObject, type OwnerReference, type Volume } from "../kube/live";
import { idOf } from "../kube/object";
import { cached } from "../lib/batch";
import { problemIn, reasonOf } from "../lib/failure";
import { Snapshot } from "./snapshot";
import { isLoadBalancer, isNamespaceOrCrd } from "./stages";

type ClaimRef = Partial<Record<"name" | "namespace" | "uid", string>>;

/** Finds the objects that are in no inventory, and that a deletion takes along. */
export class Dependents {
  private readonly owners = new Map<string, Promise<LiveObject | undefined>>();
  private readonly snapshot: Snapshot;

  constructor(private readonly cluster: KubeClient) {
    this.snapshot = new Snapshot(cluster);
  }

  /** The load balancers, claims and volumes of the whole cluster. They hold resources in the cloud. */
  async cloudResources(): Promise<LiveObject[]> {
    const [services = [], ...others] = await Promise.all(
      [KINDS.service, KINDS.claim, KINDS.volume].map((kind) => this.snapshot.list(kind)),
    );
    return [...services.filter(isLoadBalancer), ...others.flat()];
  }

  /** The pods, Ingresses and `cloudResources` that go when `deleted` go. */
  async of(deleted: readonly LiveObject[], cloudResources: readonly LiveObject[]): Promise<LiveObject[]> {
    const uids = uidsOf(deleted);
    const lists = [KINDS.pod, KINDS.ingress].map((kind) => this.cluster.list(kind, { metadataOnly: true }));
    const gateways = deleted.filter(({ kind }) => kind === "Gateway");
    const found: LiveObject[] = [];
    for (const live of [...(await Promise.all(lists)).flat(), ...cloudResources]) {
      if (live.metadata.deletionTimestamp) continue;
      if (gateways.some((gateway) => wasMadeFor(gateway, live)) || (await this.goesWith(uids, live))) found.push(live);
    }
    const claims = uidsOf([...deleted, ...found]);
    const volumes = cloudResources.filter(
      (live: Volume) => claims.has(live.spec?.claimRef?.uid ?? "") && isReclaimed(live),
    );
    return [...found, ...volumes];
  }

  /** For each namespace, CRD and volume that holds anything besides `deleted`, the reason to keep it, by its id. */
  async inUse(objects: readonly LiveObject[], deleted: readonly LiveObject[]): Promise<Map<string, string>> {
    const uids = uidsOf(deleted);
    const reasons = new Map<string, string>();
    for (const volume of objects) {
      const claim = await this.claimOf(volume);
      if (claim && !claim.metadata.deletionTimestamp && !(await this.goesWith(uids, claim)))
        reasons.set(idOf(volume), `${idOf(claim)} needs it`);
    }
    let inNamespaces: Promise<LiveObject[]> | undefined;
    for (const holder of objects.filter(isNamespaceOrCrd)) {
      try {
        const contents =
          holder.kind === KINDS.crd.kind
            ? await this.cluster.list(kindDefinedBy(holder), { metadataOnly: true })
            : (await (inNamespaces ??= namespaceContents(this.cluster))).filter(
                ({ metadata }) => metadata.namespace === holder.metadata.name,
              );
        for (const live of contents) {
          if (live.metadata.deletionTimestamp || (await this.goesWith(uids, live))) continue;
          reasons.set(idOf(holder), `deleting it would delete ${idOf(live)}`);
          break;
        }
      } catch (error) {
        reasons.set(idOf(holder), `its contents could not be checked: ${reasonOf(problemIn(error))}`);
      }
    }
    return reasons;
  }

  /** For each of `deleted` that would take along one of `kept`, as its owner or its claim, the reason to keep it, by its id. */
  async neededBy(kept: readonly LiveObject[], deleted: readonly LiveObject[]): Promise<Map<string, string>> {
    const byUid = new Map(deleted.map((live) => [live.metadata.uid, live]));
    const reasons = new Map<string, string>();
    for (const live of kept) {
      const chain = new Map([[live.metadata.uid, live]]);
      // The loop also visits what it adds.
      for (const link of chain.values()) {
        const { namespace, ownerReferences = [] } = link.metadata;
        const owners = ownerReferences.map(async (ref) => byUid.get(ref.uid) ?? this.owner(ref, namespace));
        for (const next of await Promise.all([this.claimOf(link), ...owners])) {
          if (!next) continue;
          chain.set(next.metadata.uid, next);
          if (byUid.has(next.metadata.uid)) reasons.set(idOf(next), `${idOf(live)} needs it`);
        }
      }
    }
    return reasons;
  }

  private async claimOf({ kind, spec }: LiveObject<{ claimRef: ClaimRef }>): Promise<LiveObject | undefined> {
    if (kind !== KINDS.volume.kind || !spec?.claimRef) return undefined;
    const { name = "", namespace, uid } = spec.claimRef;
    const claim = await this.snapshot.get({ ...KINDS.claim, name, namespace });
    return uid === undefined || uid === claim?.metadata.uid ? claim : undefined;
  }

  /** The garbage collector deletes an object once all its owners are gone. */
  private async goesWith(uids: ReadonlySet<string>, { metadata }: LiveObject, depth = 0): Promise<boolean> {
    const { uid = "", namespace, ownerReferences = [] } = metadata;
    if (uids.has(uid)) return true;
    // Owner references can form a cycle.
    if (ownerReferences.length === 0 || depth > 10) return false;
    for (const reference of ownerReferences.filter((owner) => !uids.has(owner.uid))) {
      // An owner that cannot be read in the version that names it may still exist.
      if (!(await this.cluster.pathOf(reference))) return false;
      const owner = await this.owner(reference, namespace);
      if (owner && !(await this.goesWith(uids, owner, depth + 1))) return false;
    }
    return true;
  }

  private owner({ apiVersion, kind, name, uid }: OwnerReference, namespace?: string): Promise<LiveObject | undefined> {
    return cached(this.owners, uid, () => this.cluster.get({ apiVersion, kind, name, namespace }));
  }
}

export function isReclaimed({ spec }: Volume): boolean {
  return spec?.persistentVolumeReclaimPolicy === "Delete";
}

function uidsOf(objects: readonly LiveObject[]): Set<string> {
  return new Set(objects.flatMap(({ metadata }) => metadata.uid ?? []));
}

/** An owner reference cannot cross namespaces, so a Gateway's controller may name the Gateway in labels instead. */
function wasMadeFor({ metadata: gateway }: LiveObject, live: LiveObject): boolean {
  const labels = Object.entries(live.metadata.labels ?? {});
  const labelled = (suffix: string): string | undefined => labels.find(([key]) => key.endsWith(suffix))?.[1];
  const namespace = labelled("gateway-namespace") ?? live.metadata.namespace;
  return isLoadBalancer(live) && labelled("gateway-name") === gateway.name && namespace === gateway.namespace;
}
