import type { KubeClient } from "../../kube/client";
import { label, type LiveObject } from "../../kube/live";
import { groupOf, type ObjectRef } from "../../kube/object";
import { cached } from "../../lib/batch";
import { inventoryEntries } from "../model/inventory";
import { FLUX_KINDS, type FluxObject } from "../model/kinds";
import { deletableKinds } from "./namespace";

/** Reads the metadata of many objects with one request for each kind and namespace. */
export class LiveObjects {
  private readonly lists = new Map<string, Promise<Map<string, LiveObject>>>();

  constructor(private readonly cluster: KubeClient) {}

  async get({ apiVersion, kind, namespace, name }: ObjectRef): Promise<LiveObject | undefined> {
    const listed = await cached(this.lists, `${apiVersion} ${kind} ${namespace ?? ""}`, async () => {
      const objects = await this.cluster.list({ apiVersion, kind }, { namespace, metadataOnly: true });
      return new Map(objects.map((live) => [live.metadata.name, live]));
    });
    return listed.get(name);
  }

  /** Those that exist, each once. */
  async getAll(refs: readonly ObjectRef[]): Promise<LiveObject[]> {
    return [...new Set(await Promise.all(refs.map((ref) => this.get(ref))))].filter((live) => live !== undefined);
  }

  /** What a Kustomization or a HelmRelease has applied to this cluster and still owns. */
  async appliedBy(owner: FluxObject, inventory: readonly ObjectRef[] = inventoryEntries(owner)): Promise<LiveObject[]> {
    if (owner.spec?.kubeConfig) return [];
    const hasInventory = owner.kind === FLUX_KINDS.kustomization.kind || owner.status?.inventory !== undefined;
    const objects = hasInventory ? await this.getAll(inventory) : await this.search(owner);
    return objects.filter((live) => isOwnedBy(owner, live));
  }

  /** Before Flux 2.8 a HelmRelease has no inventory. */
  private async search({ apiVersion, metadata }: FluxObject): Promise<LiveObject[]> {
    const selection = { labelSelector: `${groupOf(apiVersion)}/name=${metadata.name}`, metadataOnly: true };
    const kinds = await deletableKinds(this.cluster);
    return (await Promise.all(kinds.map((kind) => this.cluster.list(kind, selection)))).flat();
  }
}

/** As in Flux, an object whose labels name another owner has moved there. */
function isOwnedBy({ apiVersion, metadata }: FluxObject, live: LiveObject): boolean {
  const group = groupOf(apiVersion);
  return label(live, `${group}/name`) === metadata.name && label(live, `${group}/namespace`) === metadata.namespace;
}
