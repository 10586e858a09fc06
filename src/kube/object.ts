import { isObject, type JsonObject } from "../lib/json";

export type Metadata = JsonObject & {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
};

/** A Kubernetes object as we write it. */
export type Manifest = JsonObject & { apiVersion: string; kind: string; metadata: Metadata };

/** Identifies an object in a cluster. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export function refOf(object: Named | ObjectRef): ObjectRef {
  if (!("metadata" in object)) return object;
  const { apiVersion, kind, metadata } = object;
  return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace };
}

/** A manifest that holds only the object's identity. */
export function manifestFor({ apiVersion, kind, name, namespace }: ObjectRef): Manifest {
  return { apiVersion, kind, metadata: { name, namespace } };
}

/** `Kind/namespace/name`, or `Kind/name` for a cluster-scoped object. */
export function idOf(object: Named | ObjectRef): string {
  const { kind, namespace, name } = refOf(object);
  return [kind, namespace, name].filter(Boolean).join("/");
}

/** The API group in an `apiVersion`. The core group is the empty string. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function isManifest(value: unknown): value is Manifest {
  return (
    isObject(value) &&
    typeof value.apiVersion === "string" &&
    typeof value.kind === "string" &&
    isObject(value.metadata) &&
    typeof value.metadata.name === "string"
  );
}

/** The object with these labels and annotations added to its own. */
export function withMetadata(object: Manifest, added: Pick<Metadata, "labels" | "annotations"> = {}): Manifest {
  const { metadata } = object;
  const labels = added.labels ? { ...metadata.labels, ...added.labels } : metadata.labels;
  const annotations = added.annotations ? { ...metadata.annotations, ...added.annotations } : metadata.annotations;
  return { ...object, metadata: { ...metadata, labels, annotations } };
}
