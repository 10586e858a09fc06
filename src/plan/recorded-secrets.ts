import { FIELD_MANAGER, REPLACE_TOKEN } from "../flux/model/metadata";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf, type Manifest } from "../kube/object";
import { withoutSecretValues } from "../kube/secret-values";
import { storedOf } from "./inputs";

// A read-only user may not get Secrets. With our annotations on them in the state ConfigMap, that user's preview registers
// the same inputs as an update will, which a saved plan requires.

/** Takes each of our Secrets that could not be read to be as the last update has left it. */
export function withRecordedSecrets(cluster: ClusterState, namespace: string, ours: readonly Manifest[]): ClusterState {
  const { secrets: recorded } = storedOf(cluster, { namespace });
  if (!recorded) return cluster;
  const unread = ours.filter((object) => object.kind === "Secret" && cluster.unreadable.includes(idOf(object)));
  const assumed = unread.flatMap((secret) => {
    const live = recorded[secret.metadata.name];
    const annotations = { ...secret.metadata.annotations, ...live };
    const fieldsV1 = { "f:metadata": { "f:annotations": { [`f:${REPLACE_TOKEN}`]: {} } } };
    const managedFields = [{ manager: FIELD_MANAGER, operation: "Apply", apiVersion: secret.apiVersion, fieldsV1 }];
    const metadata = { ...secret.metadata, annotations, managedFields };
    return live ? [[idOf(secret), withoutSecretValues({ ...secret, metadata })] as const] : [];
  });
  return {
    ...cluster,
    objects: { ...cluster.objects, ...Object.fromEntries(assumed) },
    unreadable: cluster.unreadable.filter((id) => !unread.map(idOf).includes(id)),
  };
}
