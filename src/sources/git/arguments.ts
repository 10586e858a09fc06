import { password, proxyUrl, userName } from "../../args/credentials";
import { credential, flag, knownText, list, matching, oneOf, shape, text, textOrSecret } from "../../args/fields";
import { normalizeCertificates, normalizeGpgKey } from "../../args/key-material";
import { dnsName } from "../../args/names";
import { normalizeBranch, normalizePath, normalizeRange, normalizeTag } from "../../args/paths";
import { normalizeSignerKey } from "../../args/public-keys";
import { normalizeGitUrl, normalizeHost, webUrl } from "../../args/urls";
import { normalizePrivateKey } from "../../git/ssh/key";
import { normalizeKnownHosts } from "../../git/ssh/known-hosts";
import { normalizeDuration } from "../../lib/duration";
import { InvalidValue, trimmed } from "../../lib/invalid-value";
import { normalizePastedText } from "../../lib/pasted-text";

const digits = matching(/^\d+$/, "the digits alone");
const oneLine = matching(/^[^<>\p{Cc}]*$/u, "one line without < or >");

function appId(value: string): string {
  if (!/^Iv[\w.]+$/.test(value.trim())) return digits(value);
  throw new InvalidValue("is the App's client ID, which Flux does not take; pass the App ID from the same page");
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

export const gitArguments = shape({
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

export const syncArguments = shape({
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
