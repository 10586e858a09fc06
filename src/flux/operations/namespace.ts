import type { KubeClient } from "../../kube/client";
import { annotation, KINDS, label, type LiveObject, type ObjectKind } from "../../kube/live";
import { groupOf, idOf } from "../../kube/object";
import { Failure, problemIn, reasonOf, withFallback } from "../../lib/failure";
import { retry, type RetryContext } from "../../lib/retry";
import { CREATED, FIELD_MANAGER } from "../model/metadata";
import { stateConfigMapRef } from "../model/stored";

/** Creates Flux's namespace, marked as ours, unless it exists. */
export async function ensureNamespace(
  cluster: KubeClient,
  name: string,
  labels?: Record<string, string>,
): Promise<void> {
  const live = await cluster.get({ ...KINDS.namespace, name });
  if (live?.metadata.deletionTimestamp) {
    throw new Failure({
      code: "namespace-terminating",
      cause: `namespace ${name} is being deleted`,
      evidence: live.status?.conditions?.flatMap(({ status, message }) => (status === "True" ? (message ?? []) : [])),
      remedy: "Let it finish: remove the finalizers of the objects named above. Then run `pulumi up` again.",
      retryForSeconds: 45,
    });
  }
  const metadata = { name, labels, annotations: { [CREATED]: "true" } };
  if (!live) await cluster.apply({ ...KINDS.namespace, metadata }, FIELD_MANAGER);
}

/** Deletes Flux's namespace if we created it and know that it holds nothing of anybody else's. */
export async function deleteNamespaceIfOurs(cluster: KubeClient, name: string, context: RetryContext): Promise<void> {
  const namespace = { ...KINDS.namespace, name };
  if (annotation(await cluster.get(namespace), CREATED) !== "true") return;
  let contents: LiveObject[];
  try {
    const goal = `the contents of namespace ${name}`;
    contents = await retry(goal, context, () => namespaceContents(cluster, name), { attempts: 4 });
  } catch (error) {
    // An aggregated API that is down must not block the destroy.
    context.report(`Keeping namespace ${name}, whose contents cannot all be listed: ${reasonOf(problemIn(error))}`);
    return;
  }
  const foreign = contents.map(idOf).filter((id) => id !== idOf(stateConfigMapRef(name)));
  if (foreign.length === 0) await cluster.delete(namespace);
  else context.report(`Keeping namespace ${name}, which also holds ${foreign.slice(0, 5).join(", ")}`);
}

/** Objects that Kubernetes, or a controller that is now gone, puts into every namespace. */
const SYSTEM_OBJECTS =
  /^(Lease|Endpoints|PodMetrics)\/|^ServiceAccount\/[^/]+\/default$|^ConfigMap\/[^/]+\/(kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert)$/;

const OPENSHIFT_OBJECTS =
  /^ServiceAccount\/[^/]+\/(builder|deployer)$|^RoleBinding\/[^/]+\/system:(deployers|image-builders|image-pullers)$/;

/** Whether OpenShift has put the object into every namespace, or has made it for an account, with which it goes. */
function isMadeByOpenShift(live: LiveObject): boolean {
  // Since 4.16 the account owns these Secrets.
  const account = annotation(live, "kubernetes.io/service-account.name");
  const isForAccount =
    live.kind === KINDS.secret.kind && /^(.+)-(token|dockercfg)-\w{5}$/.exec(live.metadata.name)?.[1] === account;
  const isCopiedOperator = live.kind === "ClusterServiceVersion" && label(live, "olm.copiedFrom") !== undefined;
  return OPENSHIFT_OBJECTS.test(idOf(live)) || (account !== undefined && isForAccount) || isCopiedOperator;
}

/**
 * The objects in one namespace or in all, without those that Kubernetes put there or that another listed object owns. With
 * `onDenied`, a kind that may not be listed is passed over.
 */
export async function namespaceContents(
  cluster: KubeClient,
  namespace?: string,
  onDenied?: (kind: string) => void,
): Promise<LiveObject[]> {
  const kinds = await deletableKinds(cluster);
  const objects: LiveObject[] = [];
  for (const kind of kinds.filter(({ kind, namespaced }) => namespaced && kind !== KINDS.event.kind)) {
    const listing = cluster.list(kind, { namespace, metadataOnly: true });
    const listed = await withFallback(listing, undefined, onDenied ? ["missing-rights"] : []);
    if (listed) objects.push(...listed);
    else onDenied?.(kind.kind);
  }
  // An owner in this namespace is judged itself, or is gone and takes the object with it. Any other owner lives on.
  const clusterScoped = kinds.filter(({ kind, namespaced }) => !namespaced && kind !== "Namespace");
  const hasOwnerInNamespace = ({ metadata }: LiveObject): boolean =>
    metadata.ownerReferences?.some((owner) => !clusterScoped.some(({ kind }) => kind === owner.kind)) ?? false;
  // Elsewhere, an account named "deployer" is somebody's own.
  const isOpenShift = kinds.some(({ apiVersion }) => groupOf(apiVersion) === "project.openshift.io");
  return objects
    .filter((live) => !hasOwnerInNamespace(live) && !live.metadata.deletionTimestamp)
    .filter((live) => !SYSTEM_OBJECTS.test(idOf(live)) && !(isOpenShift && isMadeByOpenShift(live)));
}

/** Reads every version of each group, because the preferred version need not serve all of the group's kinds. */
export async function deletableKinds(cluster: KubeClient): Promise<(ObjectKind & { namespaced: boolean })[]> {
  const discovery = await cluster.call<{ groups: { versions: { groupVersion: string }[] }[] }>("GET", "/apis");
  const versions = (discovery?.groups ?? []).flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion));
  const kinds = new Map<string, ObjectKind & { namespaced: boolean }>();
  for (const apiVersion of ["v1", ...versions]) {
    for (const { kind, namespaced, verbs } of await cluster.resources(apiVersion)) {
      const key = `${groupOf(apiVersion)}/${kind}`;
      const deletable = verbs.includes("list") && verbs.includes("delete");
      if (deletable && !kinds.has(key)) kinds.set(key, { apiVersion, kind, namespaced });
    }
  }
  return [...kinds.values()];
}
