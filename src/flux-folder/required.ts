import { SYNC_KINDS } from "../flux/model/kinds";
import { COMPONENT } from "../flux/model/metadata";
import { KINDS } from "../kube/live";
import type { Manifest } from "../kube/object";
import { objectsAt } from "../lib/json";

/** Whether Flux cannot run without `deleted`, given our `remaining` objects and those that the folder has `added`. */
export function isRequired(deleted: Manifest, remaining: readonly Manifest[], added: readonly Manifest[]): boolean {
  const { name, labels } = deleted.metadata;
  const all = [...remaining, ...added];
  switch (deleted.kind) {
    case KINDS.namespace.kind:
      return true;
    case KINDS.deployment.kind:
      return name === "source-controller" || name === "kustomize-controller";
    case KINDS.service.kind:
      return name === "source-controller";
    // A controller exits when one of its CRDs is missing.
    case KINDS.crd.kind:
      return all.some(({ kind, metadata }) => kind === KINDS.deployment.kind && metadata.name === labels?.[COMPONENT]);
    case KINDS.serviceAccount.kind:
      return objectsAt(all, "spec", "template", "spec").some(({ serviceAccountName }) => serviceAccountName === name);
    case KINDS.clusterRole.kind:
      return objectsAt(all, "roleRef").some((role) => role.kind === deleted.kind && role.name === name);
    // People replace these with narrower bindings of their own.
    case KINDS.clusterRoleBinding.kind:
      return !added.some(({ kind }) => kind.endsWith("RoleBinding"));
    default:
      return SYNC_KINDS.includes(deleted.kind);
  }
}
