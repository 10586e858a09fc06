import { isShardOf } from "../flux/model/controllers";
import { KINDS } from "../kube/live";
import { groupOf, type Manifest } from "../kube/object";
import { objectsAt, stringsIn } from "../lib/json";

/** The kinds that can keep a pod from starting or Flux from syncing, in the order in which they are applied. */
const CLUSTER_KINDS = [
  ...["SecurityContextConstraints", "PriorityClass", "RuntimeClass", "StorageClass", "PersistentVolume"],
  ...["ClusterRole", "ClusterRoleBinding"],
];
const NAMESPACED_KINDS = [
  ...["ResourceQuota", "LimitRange", "NetworkPolicy", "ServiceAccount", "Role", "RoleBinding"],
  ...["ConfigMap", "Secret", "PersistentVolumeClaim", "Service", "Deployment"],
];

/** Keeps out a custom resource that has the name of a built-in kind. */
const BUILT_IN_GROUP = /^(|apps|[\w.]+\.k8s\.io|security\.openshift\.io)$/;

/**
 * Picks, from the objects that Flux's folder has `added`, the shards and what `ours` and the shards need. An object is
 * needed when a needed object mentions its name. That may pick one too many, which Flux would apply moments later anyway.
 */
export function prerequisitesOf(ours: readonly Manifest[], added: readonly Manifest[]): Manifest[] {
  const namespace = ours.find(({ kind }) => kind === KINDS.namespace.kind)?.metadata.name;
  const candidates = added.filter(
    ({ apiVersion, kind, metadata }) =>
      BUILT_IN_GROUP.test(groupOf(apiVersion)) &&
      (CLUSTER_KINDS.includes(kind) || (NAMESPACED_KINDS.includes(kind) && metadata.namespace === namespace)),
  );
  const needed = new Set<Manifest>();
  const mentioned = new Set<string>();
  const shards = new Set(candidates.filter((object) => isShardOf(ours, object)).map(({ metadata }) => metadata.name));
  let hasPvc = false;

  const isNeeded = (object: Manifest): boolean => {
    switch (object.kind) {
      case "Deployment":
      case "Service":
        return shards.has(object.metadata.name);
      // These affect every pod in the namespace, and no pod names them.
      case "ResourceQuota":
      case "LimitRange":
      case "NetworkPolicy":
        return true;
      // A claim need not name its volume or its class.
      case "StorageClass":
      case "PersistentVolume":
        return hasPvc;
      case "RoleBinding":
      case "ClusterRoleBinding":
        return objectsAt(object, "subjects").some((subject) => {
          if (subject.kind === "Group") return subject.name === `system:serviceaccounts:${namespace ?? ""}`;
          const isLocal = (subject.namespace ?? object.metadata.namespace) === namespace;
          return isLocal && typeof subject.name === "string" && mentioned.has(subject.name);
        });
      default:
        return mentioned.has(object.metadata.name);
    }
  };

  for (let found = ours.filter(({ kind }) => kind !== KINDS.crd.kind); found.length > 0;) {
    for (const { kind, spec, roleRef, rules, imagePullSecrets } of found) {
      const names = stringsIn({ spec, roleRef, imagePullSecrets });
      for (const name of [...names, ...objectsAt(rules).flatMap((rule) => stringsIn(rule.resourceNames))])
        mentioned.add(name);
      hasPvc ||= kind === "PersistentVolumeClaim";
    }
    found = candidates.filter((object) => !needed.has(object) && isNeeded(object));
    for (const object of found) needed.add(object);
  }
  return [...CLUSTER_KINDS, ...NAMESPACED_KINDS].flatMap((kind) =>
    [...needed].filter((object) => object.kind === kind),
  );
}
