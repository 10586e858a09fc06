import { isKind, KINDS, type LiveObject, type ObjectKind } from "../../kube/live";
import type { InventoryEntry } from "./inventory";
import type { Reference } from "./reference";

export const FLUX_KINDS = {
  gitRepository: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "GitRepository" },
  kustomization: { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization" },
  helmRelease: { apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease" },
  ociRepository: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "OCIRepository" },
  bucket: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "Bucket" },
  helmChart: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "HelmChart" },
  helmRepository: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "HelmRepository" },
  externalArtifact: { apiVersion: "source.toolkit.fluxcd.io/v1", kind: "ExternalArtifact" },
  artifactGenerator: { apiVersion: "source.extensions.fluxcd.io/v1beta1", kind: "ArtifactGenerator" },
  receiver: { apiVersion: "notification.toolkit.fluxcd.io/v1", kind: "Receiver" },
  provider: { apiVersion: "notification.toolkit.fluxcd.io/v1beta3", kind: "Provider" },
  alert: { apiVersion: "notification.toolkit.fluxcd.io/v1beta3", kind: "Alert" },
} as const satisfies Record<string, ObjectKind>;

export const isKustomization = (object: ObjectKind): boolean => isKind(FLUX_KINDS.kustomization, object);
export const isHelmRelease = (object: ObjectKind): boolean => isKind(FLUX_KINDS.helmRelease, object);

/** Names a source, by default in the namespace of the object that holds the reference. */
export interface SourceRef {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** The kinds of source that the root can sync from. */
export const SOURCE_KINDS: readonly ObjectKind[] = [FLUX_KINDS.gitRepository, FLUX_KINDS.ociRepository];

/** The kinds of our source and of the root. */
export const SYNC_KINDS: readonly string[] = [...SOURCE_KINDS, FLUX_KINDS.kustomization].map(({ kind }) => kind);

/** Deleting an object of these kinds deletes other objects too. So Flux may not prune ours, and only a destroy does. */
export const NEVER_PRUNED: readonly string[] = [KINDS.crd.kind, KINDS.namespace.kind, ...SYNC_KINDS];

/** The other kinds in a Flux release or a profile. */
export const COMPONENT_KINDS: readonly ObjectKind[] = [
  ...[KINDS.deployment, KINDS.clusterRoleBinding, KINDS.clusterRole, KINDS.serviceAccount],
  ...[KINDS.service, KINDS.networkPolicy, KINDS.quota, KINDS.claim],
];

/** The kinds that we remove as soon as they leave the program. */
export const REMOVABLE_KINDS: readonly ObjectKind[] = [
  ...COMPONENT_KINDS,
  ...[FLUX_KINDS.receiver, FLUX_KINDS.provider, FLUX_KINDS.alert],
];

/** The kinds that we make from the arguments and never commit. An annotation marks those that we may delete. */
export const UNCOMMITTED_KINDS: readonly ObjectKind[] = [KINDS.secret, KINDS.configMap];

export const isUncommitted = ({ kind }: { kind: string }): boolean =>
  UNCOMMITTED_KINDS.some((entry) => entry.kind === kind);

/** A source, a Kustomization or a HelmRelease. */
export type FluxObject = LiveObject<
  {
    suspend: boolean;
    url: string;
    ref: Reference;
    ignore: string;
    sparseCheckout: readonly string[];
    secretRef: { name: string };
    path: string;
    prune: boolean;
    force: boolean;
    type: string;
    sourceRef: SourceRef;
    deletionPolicy: string;
    kubeConfig: object;
    dependsOn: readonly { name: string; namespace?: string }[];
    uninstall: { deletionPropagation?: string };
    healthChecks: readonly { apiVersion?: string; kind: string; name: string; namespace?: string }[];
  },
  {
    artifact: { revision: string };
    lastAppliedRevision: string;
    lastAttemptedRevision: string;
    lastHandledReconcileAt: string;
    /** A HelmRelease's HelmChart, as `namespace/name`. */
    helmChart: string;
    /** A HelmRelease's releases, the latest first. */
    history: readonly { chartName?: string }[];
    /** A Receiver's. */
    webhookPath: string;
    inventory: { entries?: readonly InventoryEntry[] };
  }
>;

/** The kinds that decide what Kustomizations build. */
export const BUILD_KINDS: readonly ObjectKind[] = [
  ...[FLUX_KINDS.kustomization, FLUX_KINDS.artifactGenerator],
  ...[FLUX_KINDS.gitRepository, FLUX_KINDS.ociRepository, FLUX_KINDS.bucket, FLUX_KINDS.helmChart],
];
