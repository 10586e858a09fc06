import { InvalidValue } from "../lib/invalid-value";
import { matching } from "./fields";

// Kubernetes' rules for names, labels and quantities.

export const dnsLabel = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  "at most 63 lower-case letters, digits and dashes",
);
export const dnsName = matching(
  /^(?!.*(\.[.-]|-\.))[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/,
  "lower-case letters, digits, dashes and dots",
);
export const labelKey = matching(/^([a-z0-9.-]+\/)?[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i, 'a key like "example.com/role"');
export const labelValue = matching(
  /^([a-z0-9]([\w.-]{0,61}[a-z0-9])?)?$/i,
  "at most 63 letters, digits, dashes and dots",
);
export const quantity = matching(/^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|e\d+)?$/, 'a quantity like "500m" or "1Gi"');

/** A Service's name has at most 63 characters, and a shard's name follows `kustomize-controller-`. */
export const shardName = matching(
  /^[a-z0-9]([a-z0-9-]{0,40}[a-z0-9])?$/,
  "at most 42 lower-case letters, digits and dashes",
);

const RESERVED_KEY =
  /^(app|control-plane|app\.kubernetes\.io\/(component|instance|part-of|version))$|^(flux-bootstrap|pulumi\.com|.*\bfluxcd\.io)\//;

/** The key of a label or an annotation for all of Flux's objects. */
export function commonKey(key: string): string {
  if (!RESERVED_KEY.test(key.trim())) return labelKey(key);
  throw new InvalidValue("is a key that Flux or this component depends on; choose another, or use patches");
}
