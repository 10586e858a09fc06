import { isObject, type JsonObject } from "../lib/json";
import { groupOf, type ObjectRef } from "./object";

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
}

export interface ManagedFields {
  readonly manager: string;
  readonly operation: string;
  readonly apiVersion: string;
  readonly subresource?: string;
  /** When this manager last changed the object. */
  readonly time?: string;
  readonly fieldsV1?: JsonObject;
}

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

export interface LiveMetadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Partial<Record<string, string>>;
  readonly annotations?: Partial<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly OwnerReference[];
  readonly managedFields?: readonly ManagedFields[];
}

/** An object as the API server holds it, with the fields that we read. */
export interface LiveObject<Spec = object, Status = object> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: LiveMetadata;
  readonly spec?: Partial<Spec>;
  readonly status?: Partial<Status & { conditions: readonly Condition[]; observedGeneration: number }>;
  readonly data?: Partial<Record<string, string>>;
}

export type Deployment = LiveObject<
  { replicas: number },
  { replicas: number; updatedReplicas: number; availableReplicas: number }
>;

export interface Termination {
  readonly reason?: string;
  readonly message?: string;
  readonly exitCode?: number;
}

interface ContainerState {
  readonly running?: { readonly startedAt?: string };
  readonly waiting?: { readonly reason?: string; readonly message?: string };
  readonly terminated?: Termination;
}

export interface ContainerStatus {
  readonly name: string;
  readonly ready: boolean;
  readonly restartCount: number;
  readonly state?: ContainerState;
  readonly lastState?: ContainerState;
}

export type Pod = LiveObject<
  object,
  { phase: string; containerStatuses: readonly ContainerStatus[]; initContainerStatuses: readonly ContainerStatus[] }
>;

export interface Event extends LiveObject {
  readonly involvedObject: { readonly uid?: string };
  readonly reason?: string;
  readonly message?: string;
  readonly lastTimestamp?: string | null;
  readonly eventTime?: string | null;
}

export type Volume = LiveObject<
  { claimRef: { uid?: string }; persistentVolumeReclaimPolicy: string },
  { phase: string }
>;

export type Crd = LiveObject<
  { group: string; names: { kind: string }; versions: readonly { name: string; storage: boolean }[] },
  { storedVersions: readonly string[] }
>;

export type ObjectKind = Pick<ObjectRef, "apiVersion" | "kind">;

export const KINDS = {
  namespace: { apiVersion: "v1", kind: "Namespace" },
  node: { apiVersion: "v1", kind: "Node" },
  configMap: { apiVersion: "v1", kind: "ConfigMap" },
  secret: { apiVersion: "v1", kind: "Secret" },
  pod: { apiVersion: "v1", kind: "Pod" },
  event: { apiVersion: "v1", kind: "Event" },
  service: { apiVersion: "v1", kind: "Service" },
  serviceAccount: { apiVersion: "v1", kind: "ServiceAccount" },
  claim: { apiVersion: "v1", kind: "PersistentVolumeClaim" },
  volume: { apiVersion: "v1", kind: "PersistentVolume" },
  quota: { apiVersion: "v1", kind: "ResourceQuota" },
  deployment: { apiVersion: "apps/v1", kind: "Deployment" },
  replicaSet: { apiVersion: "apps/v1", kind: "ReplicaSet" },
  endpointSlice: { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" },
  ingress: { apiVersion: "networking.k8s.io/v1", kind: "Ingress" },
  networkPolicy: { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy" },
  clusterRole: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" },
  clusterRoleBinding: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRoleBinding" },
  admissionPolicy: { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingAdmissionPolicy" },
  admissionPolicyBinding: { apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingAdmissionPolicyBinding" },
  crd: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
} as const satisfies Record<string, ObjectKind>;

export function condition(object: LiveObject | undefined, type: string): Condition | undefined {
  return object?.status?.conditions?.find((entry) => entry.type === type);
}

/** The union of two sets of managed fields. */
export function mergeFields(a: JsonObject, b: JsonObject): JsonObject {
  const merged = Object.entries(b).map(([key, value]) => {
    const other = a[key];
    return [key, isObject(value) && isObject(other) ? mergeFields(other, value) : value] as const;
  });
  return { ...a, ...Object.fromEntries(merged) };
}

export function hasEnded({ metadata, status }: Pod): boolean {
  return metadata.deletionTimestamp !== undefined || status?.phase === "Failed" || status?.phase === "Succeeded";
}

export function ownedBy(owner: LiveObject): (live: LiveObject) => boolean {
  return ({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function annotation(object: LiveObject | undefined, name: string): string | undefined {
  return object?.metadata.annotations?.[name];
}

export function label(object: LiveObject | undefined, name: string): string | undefined {
  return object?.metadata.labels?.[name];
}

/** The kind that a CRD defines, at the version that it stores. */
export function kindDefinedBy({ spec }: Crd): ObjectKind {
  const version = spec?.versions?.find(({ storage }) => storage)?.name ?? "";
  return { apiVersion: `${spec?.group ?? ""}/${version}`, kind: spec?.names?.kind ?? "" };
}

/** In any version of the kind's API group. */
export function isKind(wanted: ObjectKind, { apiVersion, kind }: ObjectKind): boolean {
  return kind === wanted.kind && groupOf(apiVersion) === groupOf(wanted.apiVersion);
}
