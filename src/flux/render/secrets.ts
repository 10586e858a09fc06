import type { Config } from "../../args/config";
import type { Remote } from "../../git/remote";
import { publicKeyOf } from "../../git/ssh/key";
import { KINDS } from "../../kube/live";
import type { Manifest } from "../../kube/object";
import { splitProxy } from "../../lib/http/proxy";
import { hasUnknown, whenKnown } from "../../lib/unknown";
import { commonMetadataOf } from "../../profiles/common-metadata";

/** The keys of a Secret with their values as text. A key without a value is left out. */
export type SecretData = Record<string, string | undefined>;

const DOCKER_CONFIG = ".dockerconfigjson";

/** The Secrets that the arguments ask for, which are never committed. `source` is absent if the user provides it. */
export function renderSecrets(config: Config, source: SecretData | undefined, webhookToken?: string): Manifest[] {
  const { namespace, secretNames, registry, registryCredentials, decryption, sync, commitStatus, forge } = config;
  const secret = (name: string | undefined, data: SecretData | undefined): Manifest[] => {
    if (!name || !data) return [];
    const type = DOCKER_CONFIG in data ? "kubernetes.io/dockerconfigjson" : "Opaque";
    return [{ ...KINDS.secret, metadata: { ...commonMetadataOf(config), name, namespace }, type, data: encode(data) }];
  };
  return [
    ...secret(secretNames.source, source),
    ...secret(secretNames.imagePull, registryCredentials && pullSecretData(registry, registryCredentials)),
    ...secret(secretNames.decryption, decryption?.ageKey ? { "age.agekey": decryption.ageKey } : undefined),
    ...secret(secretNames.proxy, sync.proxy ? proxySecretData(sync.proxy) : undefined),
    ...secret(secretNames.certificate, { "ca.crt": config.source.clusterCa }),
    ...secret(secretNames.verification, config.source.verification?.keys),
    ...secret(secretNames.webhook, { token: webhookToken }),
    ...secret(secretNames.commitStatus, { token: commitStatus?.token, "ca.crt": forge?.access.caCertificate }),
  ];
}

export function secretRef(name: string | undefined): { name: string } | undefined {
  return name === undefined ? undefined : { name };
}

function proxySecretData(url: string): SecretData {
  return hasUnknown(url) ? { address: url } : splitProxy(url);
}

export function gitSecretData(remote: Remote): SecretData {
  if (remote.transport === "http") {
    const { username, password, bearerToken, caCertificate, githubApp } = remote;
    return {
      username,
      password,
      bearerToken,
      "ca.crt": caCertificate,
      githubAppID: githubApp?.appId,
      githubAppInstallationID: githubApp?.installationId,
      githubAppInstallationOwner: githubApp?.installationOwner,
      githubAppPrivateKey: githubApp?.privateKey,
      githubAppBaseURL: githubApp?.baseUrl,
    };
  }
  if (remote.key === "agent") throw new Error("An SSH agent cannot be the cluster's credential");
  return {
    identity: remote.key.privateKey,
    "identity.pub": whenKnown(remote.key, (key) => `${publicKeyOf(key)}\n`),
    known_hosts: remote.knownHosts,
    password: remote.key.passphrase,
  };
}

export function pullSecretData(
  registry: string,
  { username, password }: { username: string; password: string },
): SecretData {
  const auth = base64(`${username}:${password}`);
  return {
    [DOCKER_CONFIG]: JSON.stringify({ auths: { [registry || "docker.io"]: { username, password, auth } } }),
  };
}

export function encode(entries: SecretData): SecretData {
  return Object.fromEntries(
    Object.entries(entries).flatMap(([key, value]) => (value === undefined ? [] : [[key, base64(value)]])),
  );
}

function base64(text: string): string {
  return whenKnown(text, () => Buffer.from(text).toString("base64"));
}
