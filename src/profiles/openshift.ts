import { PART_OF_FLUX } from "../flux/model/metadata";
import { podPatch, toPatch } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import { groupOf } from "../kube/object";
import type { Profile } from "./profile";

export const openShift: Profile = {
  patches({ platform, storage }) {
    if (platform !== "openshift") return [];
    const containers = [{ name: "manager", securityContext: { seccompProfile: null, runAsUser: 65534 } }];
    // A merge patch with a target cannot remove a label.
    const withoutLabels = ["pod-security.kubernetes.io/warn", "pod-security.kubernetes.io/warn-version"].map((key) =>
      toPatch([{ op: "remove", path: `/metadata/labels/${key.replace("/", "~1")}` }], {
        kind: KINDS.namespace.kind,
        labelSelector: `${PART_OF_FLUX},${key}`,
      }),
    );
    // Without a group, the volume belongs to root.
    const writable = storage ? [podPatch("source-controller", { securityContext: { fsGroup: 1337 } })] : [];
    return [podPatch("*", { securityContext: null, containers }), ...writable, ...withoutLabels];
  },

  objects({ platform, namespace }, components) {
    if (platform !== "openshift") return [];
    const name = `flux-scc-${namespace}`;
    const rule = {
      apiGroups: ["security.openshift.io"],
      resources: ["securitycontextconstraints"],
      resourceNames: ["nonroot"],
      verbs: ["use"],
    };
    const roleRef = { apiGroup: groupOf(KINDS.clusterRole.apiVersion), kind: KINDS.clusterRole.kind, name };
    const subjects = components
      .filter(({ kind }) => kind === KINDS.serviceAccount.kind)
      .map(({ kind, metadata }) => ({ kind, name: metadata.name, namespace }));
    return [
      { ...KINDS.clusterRole, metadata: { name }, rules: [rule] },
      { ...KINDS.clusterRoleBinding, metadata: { name }, roleRef, subjects },
    ];
  },
};
