import type { KeyRole } from "../../git/remote";

/** How SSH keys are generated. */
export interface KeyOptions {
  readonly algorithm: string;
  readonly ecdsaCurve: string;
  readonly rsaBits: number;
  readonly generation: number;
  readonly syncKeyCanWrite: boolean;
  /** Set when the component registers the push key itself, and pushes nothing. */
  readonly pushKeyIsReadOnly: boolean;
}

export function describeKeys({
  generation,
  algorithm,
  ecdsaCurve,
  rsaBits,
  syncKeyCanWrite,
  pushKeyIsReadOnly,
}: KeyOptions): string {
  const size = { ecdsa: ` ${ecdsaCurve}`, rsa: ` ${rsaBits}` }[algorithm] ?? "";
  const rights = `${syncKeyCanWrite ? ", sync key can write" : ""}${pushKeyIsReadOnly ? ", push key is read-only" : ""}`;
  return `generation ${generation}, ${algorithm}${size}${rights}`;
}

export function canWrite(role: KeyRole, keys: KeyOptions): boolean {
  return role === "sync" ? keys.syncKeyCanWrite : !keys.pushKeyIsReadOnly;
}
