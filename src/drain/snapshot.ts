import type { KubeClient } from "../kube/client";
import { KINDS, type LiveObject, type ObjectKind } from "../kube/live";
import { groupOf, idOf, type ObjectRef } from "../kube/object";
import { cached } from "../lib/batch";

/** A drain has no use for their contents, which are secret or large. */
const METADATA_ONLY: readonly string[] = [KINDS.secret.kind, KINDS.configMap.kind];

/** Lists each kind once, so that the number of requests does not grow with the number of objects. */
export class Snapshot {
  private readonly kinds = new Map<string, Promise<Map<string, LiveObject>>>();

  constructor(private readonly cluster: KubeClient) {}

  async get(ref: ObjectRef): Promise<LiveObject | undefined> {
    const objects = await this.byId(ref);
    // A manifest may give a namespace to a cluster-scoped object, and the API server ignores that.
    return objects.get(idOf(ref)) ?? objects.get(idOf({ ...ref, namespace: undefined }));
  }

  async list(kind: ObjectKind): Promise<LiveObject[]> {
    return [...(await this.byId(kind)).values()];
  }

  private byId({ apiVersion, kind }: ObjectKind): Promise<Map<string, LiveObject>> {
    return cached(this.kinds, `${apiVersion}/${kind}`, async () => {
      const served = await this.served({ apiVersion, kind });
      const objects = served ? await this.cluster.list(served, { metadataOnly: METADATA_ONLY.includes(kind) }) : [];
      return new Map(objects.map((live) => [idOf(live), live]));
    });
  }

  /** An inventory may name an API version that has since been removed. Its objects live on in another version. */
  private async served(kind: ObjectKind): Promise<ObjectKind | undefined> {
    if (await this.cluster.pathOf(kind)) return kind;
    const path = `/apis/${groupOf(kind.apiVersion)}`;
    const group = await this.cluster.call<{ versions?: { groupVersion: string }[] }>("GET", path);
    for (const { groupVersion: apiVersion } of group?.versions ?? []) {
      if (await this.cluster.pathOf({ ...kind, apiVersion })) return { ...kind, apiVersion };
    }
    return undefined;
  }
}
