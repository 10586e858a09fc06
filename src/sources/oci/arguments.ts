import { password, proxyUrl, userName } from "../../args/credentials";
import { credential, flag, knownText, list, matching, oneOf, shape, text, textOrSecret } from "../../args/fields";
import { normalizeCertificates } from "../../args/key-material";
import { dnsName } from "../../args/names";
import { normalizeRange } from "../../args/paths";
import { normalizeCosignKey } from "../../args/public-keys";
import { normalizeOciUrl } from "../../args/urls";
import { trimmed } from "../../lib/invalid-value";

export const ociArguments = shape(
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
