import { normalizeVersion } from "../flux/model/version";
import { normalizePrivateKey } from "../git/ssh/key";
import { normalizeKnownHosts } from "../git/ssh/known-hosts";
import { normalizeQuantity } from "../kube/quantity";
import { normalizeDuration } from "../lib/duration";
import { InvalidValue, trimmed } from "../lib/invalid-value";
import { normalizeBlock, normalizePastedText } from "../lib/pasted-text";
import { readYaml } from "../lib/yaml/parse";
import { Consent } from "./consent";
import {
  credential,
  flag,
  integer,
  knownText,
  list,
  matching,
  oneOf,
  record,
  shape,
  text,
  textOrSecret,
  type Value,
} from "./fields";
import { normalizeAgeKeys, normalizeCertificates, normalizeGpgKey } from "./key-material";
import { kubeconfig } from "./kubeconfig";
import { commonKey, dnsLabel, dnsName, labelKey, labelValue, quantity, shardName } from "./names";
import { normalizeBranch, normalizePath, normalizeRange, normalizeResource, normalizeTag } from "./paths";
import { normalizeCosignKey, normalizeSignerKey } from "./public-keys";
import { Platform, Size } from "./types/profiles";
import { normalizeGitUrl, normalizeHost, normalizeOciUrl, normalizeRepository, webUrl } from "./urls";
import { variables } from "./variables";

const objectId = matching(
  /^[A-Z]\w*(\/[^/\s,]+){1,2}$/,
  'an object as the refusal prints it, like "Deployment/shop/web"',
);
function consent(code: string): string {
  if (code.trim().toLowerCase() !== "prune") return oneOf(...Object.values(Consent))(code);
  throw new InvalidValue(
    '"prune" would switch off all protection, and is no longer accepted; remove it, and put the objects that a refusal lists in allowPrune',
  );
}
const digits = matching(/^\d+$/, "the digits alone");
const oneLine = matching(/^[^<>\p{Cc}]*$/u, "one line without < or >");
const anyText = (value: string): string => value;
const controller = (name: string): string => (name === "*" ? name : dnsLabel(name));
const proxyUrl = webUrl("http", "https", "socks5");

/** A password may have spaces at its ends, but a final line break comes from the file it was read from. */
function password(value: string): string {
  const result = value.replace(/^\uFEFF|[\r\n]+$/g, "");
  if (/\p{Cc}/u.test(result)) throw new InvalidValue("holds a line break or a control character; pass the value alone");
  return result;
}

function appId(value: string): string {
  if (!/^Iv[\w.]+$/.test(value.trim())) return digits(value);
  throw new InvalidValue("is the App's client ID, which Flux does not take; pass the App ID from the same page");
}

function userName(value: string): string {
  // The message omits the value, because the text after a colon is probably a password.
  if (/[:\p{Cc}]/u.test(trimmed(value))) throw new InvalidValue("holds a colon or a line break; pass the name alone");
  return value.trim();
}

function committedProxy(value: string): string {
  if (!value.includes("@")) return proxyUrl(value);
  throw new InvalidValue("holds a credential, which would be committed; use sync.proxy for those");
}

function registry(value: string): string {
  const name = value.trim().replace(/^(https?|oci):\/\/|\/+$/g, "");
  if (!/^[\w.:/-]*$/.test(name)) throw new InvalidValue('is not a host and a path; write it like "ghcr.io/fluxcd"');
  return name;
}

function patchText(value: string): string {
  const patch = readYaml(value);
  if (typeof patch === "object" && patch !== null) return normalizeBlock(value);
  throw new InvalidValue("is neither a strategic merge patch nor a list of JSON 6902 operations; pass the YAML itself");
}

function storageSize(value: string): string {
  if (/^[\d.]*[1-9][\d.]*[MGTPE]i?$/.test(value.trim())) return normalizeQuantity(quantity(value));
  throw new InvalidValue(`${JSON.stringify(value)} is not the size of a volume; write it like "10Gi"`);
}

const ssh = shape({
  privateKey: credential(normalizePrivateKey),
  passphrase: credential(password),
  agent: flag,
  knownHosts: textOrSecret(normalizeKnownHosts),
  username: textOrSecret(matching(/^\w[\w.+-]*$/, "a user name")),
  hostname: knownText(normalizeHost, textOrSecret),
  hostKeyAlgorithms: list(text(matching(/^[a-z][\w.@-]+$/, 'an algorithm like "ssh-ed25519"'))),
});

const http = shape({
  username: textOrSecret(userName),
  password: credential((value) => trimmed(value) && password(value)),
  bearerToken: credential((value) => password(trimmed(value)).replace(/^Bearer +/i, "")),
  caCertificate: textOrSecret(normalizeCertificates),
  allowInsecure: flag,
});

const githubApp = shape(
  {
    appId: textOrSecret(appId),
    installationId: textOrSecret(digits),
    installationOwner: textOrSecret(matching(/^\w[\w-]*$/, "the name of a user or an organisation")),
    privateKey: credential(normalizePrivateKey),
    baseUrl: textOrSecret(webUrl("https", "http")),
  },
  ["appId", "privateKey"],
);

const access = { url: textOrSecret(normalizeGitUrl), ssh, http, githubApp, proxy: credential(proxyUrl) };

const git = shape({
  ...access,
  authorName: text((value) => oneLine(trimmed(value))),
  authorEmail: text(oneLine),
  commitMessageAppendix: text((value) => normalizePastedText(value).replaceAll("\0", "").trim()),
  signing: shape({
    gpgKeyRing: credential(normalizeGpgKey),
    gpgKeyId: textOrSecret(matching(/^(0x)?[0-9a-f]{8,64}!?$/i, "a key ID or a fingerprint in hexadecimal")),
    sshKey: credential(normalizePrivateKey),
    reusePushKey: flag,
    passphrase: credential(password),
  }),
  push: flag,
  pushBranch: textOrSecret(normalizeBranch),
});

const oci = shape(
  {
    url: textOrSecret(normalizeOciUrl),
    tag: textOrSecret(matching(/^\w[\w.-]{0,127}$/, 'a tag like "v1.4.0"')),
    semver: textOrSecret(normalizeRange),
    digest: textOrSecret(matching(/^sha256:[0-9a-f]{64}$/, '"sha256:" and 64 hexadecimal digits')),
    insecure: flag,
    username: textOrSecret(userName),
    password: credential((value) => trimmed(value) && password(value)),
    existingSecret: knownText(dnsName),
    provider: knownText(oneOf("generic", "aws", "azure", "gcp")),
    caCertificate: textOrSecret(normalizeCertificates),
    proxy: credential(proxyUrl),
    verify: shape({
      publicKeys: list(textOrSecret(normalizeCosignKey)),
      identities: list(shape({ issuer: text(), subject: text() }, ["issuer", "subject"])),
    }),
  },
  ["url"],
);

const sync = shape({
  ...access,
  ref: shape({ tag: textOrSecret(normalizeTag), semver: textOrSecret(normalizeRange) }),
  verify: shape({
    publicKeys: list(textOrSecret(normalizeSignerKey)),
    mode: knownText(oneOf("HEAD", "Tag", "TagAndHEAD")),
  }),
  existingSecret: flag,
  generateKey: flag,
  readWriteKey: flag,
  provider: knownText(oneOf("generic", "aws", "azure", "github")),
  name: knownText(dnsName),
  kustomizationName: knownText(dnsName),
  rootInterval: text(normalizeDuration),
  retryInterval: text(normalizeDuration),
  ignore: list(text()),
  recurseSubmodules: flag,
  sparseCheckout: list(text((value) => trimmed(normalizePath(value)))),
});

const target = shape({
  group: text(anyText),
  version: text(),
  kind: text(),
  name: text(),
  namespace: text(),
  labelSelector: text(),
  annotationSelector: text(),
});

const toleration = shape({
  key: text(labelKey),
  operator: text(oneOf("Equal", "Exists")),
  value: text(labelValue),
  effect: text(oneOf("NoSchedule", "PreferNoSchedule", "NoExecute")),
  tolerationSeconds: integer(0),
});

/** Validates each argument by itself. Rules that span arguments are in rules.ts and in the files of each source. */
export const schema = shape(
  {
    version: knownText(normalizeVersion),
    manifests: knownText(trimmed, textOrSecret),
    kubeconfig,
    context: textOrSecret(),
    github: shape({ repository: textOrSecret(normalizeRepository), keyTitle: text() }, ["repository"]),
    git,
    oci,
    sync,
    path: textOrSecret(normalizePath),
    branch: textOrSecret(normalizeBranch),
    namespace: knownText(dnsLabel),
    components: list(knownText(dnsLabel)),
    componentsExtra: list(knownText(dnsLabel)),
    registry: text(registry),
    imagePullSecret: knownText(dnsName),
    registryCredentials: shape({ username: textOrSecret(userName), password: credential(password) }, [
      "username",
      "password",
    ]),
    tolerationKeys: list(text(labelKey)),
    watchAllNamespaces: flag,
    networkPolicy: flag,
    logLevel: text(oneOf("debug", "info", "error")),
    clusterDomain: text((value) => dnsName(value.trim().replace(/^\.|\.$/g, ""))),
    interval: text(normalizeDuration),
    secretName: knownText(dnsName),
    sshKeyAlgorithm: knownText(oneOf("ed25519", "ecdsa", "rsa")),
    sshEcdsaCurve: knownText(oneOf("p256", "p384", "p521")),
    sshRsaBits: integer(2048, 16384),
    keyGeneration: integer(1),
    patches: list(shape({ patch: text(patchText), target }, ["patch"])),
    tolerations: list(toleration),
    nodeSelector: record(text(labelValue), labelKey),
    resources: record(shape({ requests: record(text(quantity)), limits: record(text(quantity)) }), controller),
    serviceAccountAnnotations: record(record(text(anyText), labelKey), controller),
    proxy: shape({ httpProxy: text(committedProxy), httpsProxy: text(committedProxy), noProxy: list(text()) }),
    multitenancy: shape({ defaultServiceAccount: text(dnsName) }),
    decryption: shape({ secretName: knownText(dnsName), ageKey: credential(normalizeAgeKeys) }),
    variables,
    size: knownText(oneOf(...Object.values(Size))),
    storage: shape({ size: knownText(storageSize), storageClass: knownText(dnsName) }, ["size"]),
    sharding: shape({ shards: list(knownText(shardName)) }),
    platform: knownText(oneOf(...Object.values(Platform))),
    commonLabels: record(text(labelValue), commonKey),
    commonAnnotations: record(text(anyText), commonKey),
    priorityClassName: text(dnsName),
    featureGates: record(record(flag, matching(/^[A-Z][A-Za-z\d]*$/, 'a gate like "DisableConfigWatchers"')), dnsLabel),
    rootResources: list(text(normalizeResource)),
    waitFor: list(
      shape(
        { kind: knownText(oneOf("Kustomization", "HelmRelease")), name: text(dnsName), namespace: text(dnsLabel) },
        ["kind", "name"],
      ),
    ),
    allow: list(knownText(consent)),
    allowPrune: list(knownText(objectId)),
    timeout: knownText(normalizeDuration),
    maxRestarts: integer(0, 10),
    requireDriftCheck: flag,
    destroy: shape({
      drain: flag,
      drainTimeout: knownText(normalizeDuration),
      keep: list(
        shape(
          {
            kind: knownText(oneOf("Kustomization", "HelmRelease", "Namespace")),
            name: text(dnsName),
            namespace: text(dnsLabel),
          },
          ["kind", "name"],
        ),
      ),
      keepNamespace: flag,
      deleteGitFiles: flag,
      forgetUnreachable: flag,
    }),
  },
  ["path"],
);

export type Arguments = Value<typeof schema>;
