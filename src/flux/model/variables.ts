import type { Manifest, ObjectRef } from "../../kube/object";
import { isObject, type Json, type JsonObject, objectsAt, stringsIn } from "../../lib/json";
import { hasUnknown } from "../../lib/unknown";

export type Variables = Readonly<Partial<Record<string, string>>>;

/** The variables in a ConfigMap or a Secret: `missing` if there is no such object, `unknown` if we cannot read them. */
export type VariablesObject = Variables | "missing" | "unknown";

export const SET_VARIABLE =
  "Set it in variables.values or variables.secrets, give it a default as in ${name:=value}, or write $${ for a literal ${.";

interface ConfigMapOrSecret {
  readonly kind: string;
  readonly data?: unknown;
  readonly stringData?: unknown;
}

export function variableSources(postBuild: JsonObject, namespace?: string): (ObjectRef & { optional: boolean })[] {
  return objectsAt(postBuild, "substituteFrom").flatMap(({ kind, name, optional }) =>
    (kind === "ConfigMap" || kind === "Secret") && typeof name === "string"
      ? [{ apiVersion: "v1", kind, name, namespace, optional: optional === true }]
      : [],
  );
}

/** The ConfigMaps and Secrets from which a Kustomization takes variables. */
export function variableSourcesOf({
  metadata,
  spec,
}: {
  metadata: { namespace?: string };
  spec?: unknown;
}): ObjectRef[] {
  return objectsAt(spec as Json, "postBuild").flatMap((postBuild) => variableSources(postBuild, metadata.namespace));
}

export function variablesIn(object: ConfigMapOrSecret): VariablesObject {
  return isEncrypted(object) || hasUnknown(object.data) ? "unknown" : decodedData(object);
}

/** Whether SOPS has encrypted the object, or a file from which kustomize generated it. Only Flux can decrypt either. */
export function isEncrypted(object: ConfigMapOrSecret): boolean {
  return "sops" in object || holdsCiphertext(JSON.stringify([object.data, decodedData(object)]));
}

export function holdsCiphertext(value: unknown): boolean {
  return typeof value === "string" && value.includes("ENC[AES256_GCM,");
}

export function decodedData({ kind, data, stringData }: ConfigMapOrSecret): Record<string, string> {
  const decode = (text: string): string => (kind === "Secret" ? Buffer.from(text, "base64").toString() : text);
  const decoded = stringifiedEntries(data).map(([name, text]) => [name, decode(text)] as const);
  return Object.fromEntries([...decoded, ...stringifiedEntries(stringData)]);
}

/** The values of a Secret, both encoded and decoded, for redaction. */
export function secretValues(object: Manifest): string[] {
  return object.kind === "Secret" ? [...stringsIn(object.data), ...Object.values(decodedData(object))] : [];
}

export function stringifiedEntries(map: unknown): [name: string, text: string][] {
  const entries = Object.entries(isObject(map) ? map : {});
  return entries.map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
}
