// The fields of Kubernetes objects that the node reads.
import type { Metadata } from "../cluster/objects";

export interface Probe {
  httpGet?: { path?: string; port: string | number };
  initialDelaySeconds?: number;
  periodSeconds: number;
  timeoutSeconds: number;
  failureThreshold: number;
}

export interface EnvVar {
  name: string;
  value?: string;
  valueFrom?: {
    fieldRef?: { fieldPath: string };
    secretKeyRef?: { name: string; key: string };
    configMapKeyRef?: { name: string; key: string };
  };
}

export interface ContainerSpec {
  name: string;
  image: string;
  args?: string[];
  env?: EnvVar[];
  envFrom?: { secretRef?: { name: string }; configMapRef?: { name: string } }[];
  resources?: { limits?: { memory?: string } };
  readinessProbe?: Probe;
  livenessProbe?: Probe;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Pod {
  metadata: Metadata & { namespace: string; uid: string };
  spec: {
    containers: ContainerSpec[];
    serviceAccountName: string;
    volumes?: { persistentVolumeClaim?: { claimName: string } }[];
    nodeName?: string;
    nodeSelector?: Record<string, string>;
    tolerations?: (Partial<Taint> & { operator?: string })[];
  };
  status: {
    phase?: string;
    podIP?: string;
    conditions?: { type: string; message?: string }[];
    containerStatuses?: { containerID?: string; state: { running?: object } }[];
  };
}

export interface Node {
  metadata: Metadata;
  spec: { taints?: Taint[]; unschedulable?: boolean };
}

export interface Service {
  metadata: Metadata;
  spec: { clusterIP?: string };
}

export interface EndpointSlice {
  metadata: Metadata;
  endpoints: { conditions: { ready?: boolean }; targetRef?: { uid: string } }[] | null;
}

export const podPath = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** The controller that a pod belongs to. Flux labels each with its name. */
export const appOf = ({ metadata }: Pod): string => metadata.labels?.app ?? metadata.name;

/** An evicted pod is Succeeded, and has no reason, if its containers exit cleanly before the kubelet kills them. */
export const hasEnded = ({ status }: Pod): boolean => status.phase === "Failed" || status.phase === "Succeeded";

/** The API keeps times to the second. */
export const timestamp = (): string => new Date().toISOString().replace(/\.\d+/, "");
