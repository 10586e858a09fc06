import { canonicalJson, type JsonObject } from "../../lib/json";
import { normalizeSpecPath } from "../model/paths";
import type { BuildSpec } from "./generate";

// Specs are compared without the fields that cannot change what is built. A field that is not listed here counts.

const WITHOUT_EFFECT = ["interval", "timeout", "serviceAccountName"];

const KUSTOMIZATION_FIELDS_WITHOUT_EFFECT = [
  ...WITHOUT_EFFECT,
  ...["retryInterval", "wait", "healthChecks", "healthCheckExprs", "dependsOn", "force", "deletionPolicy"],
  ...["commonMetadata", "ignore", "decryption", "kubeConfig"],
];

const SOURCE_FIELDS_WITHOUT_EFFECT = [
  ...WITHOUT_EFFECT,
  ...["secretRef", "certSecretRef", "proxySecretRef", "provider", "insecure", "sts", "verify", "commonMetadata"],
];

/** The fields that `filesToBuild` and the substitution understand. */
const MODELLED_FIELDS: readonly (keyof KustomizationSpec)[] = [
  ...(["sourceRef", "path", "targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "components"] as const),
  ...(["ignoreMissingComponents", "buildMetadata", "postBuild", "prune", "suspend"] as const),
];

export interface KustomizationSpec extends BuildSpec {
  readonly prune?: boolean;
  readonly suspend?: boolean;
}

export function kustomizationSpec(spec: object = {}): KustomizationSpec {
  const significant = significantFields(spec, KUSTOMIZATION_FIELDS_WITHOUT_EFFECT) as KustomizationSpec;
  return { ...significant, path: normalizeSpecPath(significant.path) };
}

export function comparableSourceSpec(spec: object = {}): JsonObject {
  return significantFields(spec, SOURCE_FIELDS_WITHOUT_EFFECT);
}

/** Also leaves out what equals the API server's default, which for these fields is `false` or an empty list. */
function significantFields(spec: object, withoutEffect: readonly string[]): JsonObject {
  const fields = Object.entries(spec).filter(([name]) => !withoutEffect.includes(name));
  const isDefault = (value: unknown): boolean =>
    value === false || value === null || (Array.isArray(value) && value.length === 0);
  return JSON.parse(
    JSON.stringify(Object.fromEntries(fields), (_, value: unknown) => (isDefault(value) ? undefined : value)),
  ) as JsonObject;
}

export function changedFields(before: object, after: object): string[] {
  const value = (spec: object, name: string): string => canonicalJson([(spec as JsonObject)[name]]);
  return Object.keys({ ...before, ...after }).filter((name) => value(before, name) !== value(after, name));
}

export function isModelled(field: string): boolean {
  return (MODELLED_FIELDS as readonly string[]).includes(field);
}
