import type { Cluster } from "../../../sandbox";

const COLLECTIONS = {
  Kustomization: ["/apis/kustomize.toolkit.fluxcd.io/v1", "kustomizations"],
  GitRepository: ["/apis/source.toolkit.fluxcd.io/v1", "gitrepositories"],
  HelmRelease: ["/apis/helm.toolkit.fluxcd.io/v2", "helmreleases"],
  Namespace: ["/api/v1", "namespaces"],
  ConfigMap: ["/api/v1", "configmaps"],
  Secret: ["/api/v1", "secrets"],
  ServiceAccount: ["/api/v1", "serviceaccounts"],
  ClusterRole: ["/apis/rbac.authorization.k8s.io/v1", "clusterroles"],
};

type Kind = keyof typeof COLLECTIONS;

export interface LiveObject {
  /** `Kind/namespace/name` or `Kind/name`. */
  id: string;
  /** Its path in the API. */
  path: string;
  metadata: any;
  spec?: any;
  status?: any;
}

export async function listKind(cluster: Cluster, kind: Kind): Promise<LiveObject[]> {
  const [group, plural] = COLLECTIONS[kind];
  return (await cluster.list<any>(`${group}/${plural}`)).map((object) => {
    const { name, namespace } = object.metadata;
    if (!namespace) return { ...object, id: `${kind}/${name}`, path: `${group}/${plural}/${name}` };
    return {
      ...object,
      id: `${kind}/${namespace}/${name}`,
      path: `${group}/namespaces/${namespace}/${plural}/${name}`,
    };
  });
}

/** The objects of every kind that a case can have, without those that Kubernetes and Helm add. */
export async function listObjects(cluster: Cluster): Promise<LiveObject[]> {
  const lists = await Promise.all((Object.keys(COLLECTIONS) as Kind[]).map((kind) => listKind(cluster, kind)));
  return lists
    .flat()
    .filter(
      ({ id }) => !/^ConfigMap\/.*\/kube-root-ca\.crt$|^ServiceAccount\/.*\/default$|\/sh\.helm\.release\./.test(id),
    );
}
