import type { KubeClient } from "../../../kube/client";
import { kindDefinedBy, KINDS, type LiveObject, type OwnerReference, type Volume } from "../../../kube/live";
import { idOf } from "../../../kube/object";
import { cached } from "../../../lib/batch";
import { Failure } from "../../../lib/failure";
import { namespaceContents } from "../namespace";
import { Snapshot } from "./snapshot";
import { isLoadBalancer } from "./stages";

/** Finds the objects that are in no inventory, and that a deletion takes along. */
export class Dependents {
  private readonly owners = new Map<string, Promise<LiveObject | undefined>>();

  constructor(private readonly cluster: KubeClient) {}

  /** The load balancers, claims and volumes of the whole cluster. They hold resources in the cloud. */
  async cloudResources(): Promise<LiveObject[]> {
    const snapshot = new Snapshot(this.cluster);
    const [services = [], ...others] = await Promise.all(
      [KINDS.service, KINDS.claim, KINDS.volume].map((kind) => snapshot.list(kind)),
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

  /** For each namespace and CRD that holds anything besides `deleted`, the reason to keep it, by its id. */
  async inUse(namespacesAndCrds: readonly LiveObject[], deleted: readonly LiveObject[]): Promise<Map<string, string>> {
    const uids = uidsOf(deleted);
    const reasons = new Map<string, string>();
    let inNamespaces: Promise<LiveObject[]> | undefined;
    for (const holder of namespacesAndCrds) {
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
        if (!(error instanceof Failure)) throw error;
        reasons.set(
          idOf(holder),
          `its contents could not be checked: ${error.problem.evidence?.[0] ?? error.problem.cause}`,
        );
      }
    }
    return reasons;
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
