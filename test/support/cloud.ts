import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../sandbox";

export const FINALIZER = "service.kubernetes.io/load-balancer-cleanup";
const CLEANUP_MS = 3000;

export const yamlOf = (...objects: object[]) => objects.map((object) => `${JSON.stringify(object)}\n`).join("---\n");

export const object = (apiVersion: string, kind: string, id: string, rest: any = {}) => {
  const [name, namespace] = id.split("/").reverse();
  return { apiVersion, kind, ...rest, metadata: { name, namespace, ...rest.metadata } };
};

export function workload(id: string, podSpec: object = {}, kind = "Deployment", spec: object = {}) {
  const labels = { app: id.split("/")[1] };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: "main", image: "example.com/a:1" }], ...podSpec },
  };
  return object("apps/v1", kind, id, { spec: { selector: { matchLabels: labels }, template, ...spec } });
}

export const loadBalancer = (id: string, metadata: object = {}) =>
  object("v1", "Service", id, { metadata, spec: { type: "LoadBalancer", ports: [{ port: 80 }] } });

export const CLAIM_SPEC = {
  accessModes: ["ReadWriteOnce"],
  storageClassName: "cloud",
  resources: { requests: { storage: "1Gi" } },
};

export const GATEWAY_CRD = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "gateways.cloud.example.com", {
  spec: {
    group: "cloud.example.com",
    scope: "Namespaced",
    names: { kind: "Gateway", plural: "gateways" },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
});

/** The Deployment of `runCloudController`. */
export const CLOUD_CONTROLLER = workload("default/cloud-controller");

/**
 * A cloud's controller, which works only while the pod of `CLOUD_CONTROLLER` runs. It takes some seconds to clean up after
 * a load balancer or a volume, and never finishes for a Service that is annotated `stuck`. It gives each Gateway a Service.
 */
export function runCloudController(cluster: Cluster): () => Promise<void> {
  let running = true;
  const cleanups = new Map<string, number>();
  const isCleanedUp = ({ uid }: any) =>
    Date.now() > (cleanups.get(uid) ?? cleanups.set(uid, Date.now() + CLEANUP_MS).get(uid)!);

  async function reconcile(): Promise<void> {
    const pods = await cluster.list<any>("/api/v1/namespaces/default/pods?labelSelector=app=cloud-controller");
    if (!pods.some(({ metadata, status }) => status.phase === "Running" && !metadata.deletionTimestamp)) return;

    for (const { metadata, spec } of await cluster.list<any>("/api/v1/services")) {
      const path = `/api/v1/namespaces/${metadata.namespace}/services/${metadata.name}`;
      if (spec.type !== "LoadBalancer") continue;
      if (!metadata.deletionTimestamp) {
        if (!metadata.finalizers) await cluster.patch(path, { metadata: { finalizers: [FINALIZER] } });
      } else if (isCleanedUp(metadata) && !metadata.annotations?.stuck) {
        await cluster.patch(path, { metadata: { finalizers: null } });
      }
    }
    for (const { metadata, spec } of await cluster.list<any>("/api/v1/persistentvolumeclaims")) {
      const { name, namespace, uid } = metadata;
      if (spec.volumeName || metadata.deletionTimestamp) continue;
      const volume = {
        ...{
          accessModes: spec.accessModes,
          storageClassName: spec.storageClassName,
          capacity: spec.resources.requests,
        },
        ...{ claimRef: { name, namespace, uid }, persistentVolumeReclaimPolicy: "Delete" },
        csi: { driver: "cloud.example.com", volumeHandle: uid },
      };
      const annotations = { "pv.kubernetes.io/provisioned-by": "cloud.example.com" };
      await cluster.apply(object("v1", "PersistentVolume", name, { metadata: { annotations }, spec: volume }));
    }
    for (const { metadata, status } of await cluster.list<any>("/api/v1/persistentvolumes")) {
      if (status.phase === "Released" && isCleanedUp(metadata))
        await cluster.delete(`/api/v1/persistentvolumes/${metadata.name}`);
    }
    for (const { metadata } of (await cluster.get<any>("/apis/cloud.example.com/v1/gateways"))?.items ?? []) {
      const owner = { apiVersion: "cloud.example.com/v1", kind: "Gateway", name: metadata.name, uid: metadata.uid };
      await cluster.apply(loadBalancer(`${metadata.namespace}/${metadata.name}`, { ownerReferences: [owner] }));
    }
  }

  const done = (async () => {
    // As in any controller, the next pass makes up for a conflict.
    while (running)
      await reconcile().then(
        () => sleep(400),
        () => sleep(400),
      );
  })();
  return () => ((running = false), done);
}

/** Fills a map with the etcd revision at which each object of these collections is deleted, by `Kind/name`. */
export async function recordDeletions(cluster: Cluster, ...paths: string[]): Promise<Map<string, number>> {
  const deletions = new Map<string, number>();
  for (const path of paths) {
    const { resourceVersion } = (await cluster.get<any>(path)).metadata;
    void (async () => {
      for await (const { type, object } of cluster.watch<any>(path, resourceVersion)) {
        if (type === "DELETED")
          deletions.set(`${object.kind}/${object.metadata.name}`, Number(object.metadata.resourceVersion));
      }
    })().catch(() => undefined);
  }
  return deletions;
}

/** Each of `ids` was deleted, and before the next one. */
export function expectDeletedInOrder(deletions: Map<string, number>, ...ids: string[]): void {
  expect(ids.filter((id) => deletions.has(id)).sort((a, b) => deletions.get(a)! - deletions.get(b)!)).toEqual(ids);
}
