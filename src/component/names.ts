import type { KeyRole } from "../git/remote";
import type { Manifest } from "../kube/object";
import type { KeyOptions } from "../sources/git/key-options";

// Type tokens and child names make up URNs, which every stack's state holds. Changing one needs an alias.

export const COMPONENT_TYPE = "flux-bootstrap:index:FluxBootstrap";
export const CRD_TYPE = "flux-bootstrap:index:CustomResourceDefinition";
export const FILE_TYPE = "flux-bootstrap:index:RepositoryFile";
export const COMMAND_TYPE = "command:local:Command";

/**
 * The github provider deletes a changed deploy key before it creates the next. So each setting that changes a key is in
 * the name: the new key is then a new resource, and Pulumi deletes the old key only after the sync gate has passed.
 */
function keyVariant(
  role: KeyRole,
  { algorithm, ecdsaCurve, rsaBits, generation, syncKeyCanWrite, pushKeyIsReadOnly }: KeyOptions,
): string {
  const size = { ecdsa: [ecdsaCurve], rsa: ["rsa", rsaBits] }[algorithm] ?? [];
  const rights = { push: pushKeyIsReadOnly ? ["ro"] : [], sync: syncKeyCanWrite ? ["rw"] : [] }[role];
  return [generation, ...size, ...rights].join("-");
}

/** Each name follows the component's own name and a dash. */
export const CHILD = {
  provider: "cluster",
  key: (role: KeyRole, keys: KeyOptions): string => `${role}-key-${keyVariant(role, keys)}`,
  deployKey: (role: KeyRole, keys: KeyOptions): string => `${role}-deploy-key-${keyVariant(role, keys)}`,
  deployKeyRepository: (role: KeyRole, keys: KeyOptions): string =>
    `${role}-deploy-key-${keyVariant(role, keys)}-repository`,
  webhookToken: (generation: number): string => `webhook-token-${generation}`,
  webhook: (generation: number): string => `webhook-${generation}`,
  hostKeys: (role: KeyRole): string => (role === "push" ? "host-keys" : "sync-host-keys"),
  pinContext: "pin-context",
  teardown: "teardown",
  commit: "commit",
  prepare: "prepare",
  controllersGate: "controllers-gate",
  syncGate: "sync-gate",
  /** `path` is relative to Flux's folder. */
  file: (path: string): string => path.replace("../", "root-"),
  /** The URN holds the kind already. */
  object: ({ metadata }: Manifest): string => metadata.name,
} as const;
