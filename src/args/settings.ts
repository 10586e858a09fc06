import type { Arguments } from "./schema";
import type { SourceConfig } from "./source";

export const DEFAULTS = {
  branch: "main",
  namespace: "flux-system",
  components: ["source-controller", "kustomize-controller", "helm-controller", "notification-controller"],
  registry: "ghcr.io/fluxcd",
  tolerationKeys: [] as string[],
  watchAllNamespaces: true,
  networkPolicy: true,
  logLevel: "info",
  clusterDomain: "cluster.local",
  interval: "1m0s",
  secretName: "flux-system",
  sshKeyAlgorithm: "ed25519",
  sshEcdsaCurve: "p384",
  sshRsaBits: 2048,
  keyGeneration: 1,
  allow: [] as string[],
  allowPrune: [] as string[],
  timeout: "10m0s",
  maxRestarts: 2,
};

/** The normalized arguments, with the defaults filled in. `components` includes `componentsExtra`. */
export type Settings = Arguments & typeof DEFAULTS;

export function withDefaults(args: Arguments): Settings {
  const components = [...new Set([...(args.components ?? DEFAULTS.components), ...(args.componentsExtra ?? [])])];
  return { ...DEFAULTS, ...args, components };
}

/** The Secrets that Flux's objects refer to, whoever provides them. */
export interface SecretNames {
  /** Absent when the cluster pulls an artifact anonymously or with a cloud identity. */
  readonly source?: string;
  readonly certificate?: string;
  readonly verification?: string;
  readonly imagePull?: string;
  readonly decryption?: string;
  readonly proxy?: string;
  readonly webhook?: string;
  readonly commitStatus?: string;
}

export function secretNamesOf(
  { secretName, imagePullSecret, decryption, sync, webhook, commitStatus }: Settings,
  source: SourceConfig,
): SecretNames {
  const nameIf = (condition: unknown, suffix: string): string | undefined =>
    condition ? `${secretName}-${suffix}` : undefined;
  return {
    source: source.secretName,
    certificate: nameIf(source.clusterCa, "ca"),
    verification: nameIf(Object.keys(source.verification?.keys ?? {}).length, "verify"),
    imagePull: imagePullSecret,
    decryption: decryption?.secretName ?? (decryption?.ageKey === undefined ? undefined : "sops-age"),
    proxy: nameIf(sync?.proxy, "proxy"),
    webhook: nameIf(webhook, "webhook"),
    commitStatus: nameIf(commitStatus, "commit-status"),
  };
}
