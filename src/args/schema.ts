import { normalizeVersion } from "../flux/model/version";
import { giteaArguments, githubArguments, gitlabArguments } from "../forges/arguments";
import { normalizeQuantity } from "../kube/quantity";
import { normalizeDuration } from "../lib/duration";
import { InvalidValue, trimmed } from "../lib/invalid-value";
import { normalizeBlock } from "../lib/pasted-text";
import { readYaml } from "../lib/yaml/parse";
import { commitStatusArguments, webhookArguments } from "../notifications/arguments";
import { Platform, Size } from "../profiles/types";
import { gitArguments, syncArguments } from "../sources/git/arguments";
import { ociArguments } from "../sources/oci/arguments";
import { variables } from "../variables/arguments";
import { Consent } from "./consent";
import { password, proxyUrl, userName } from "./credentials";
import {
  credential,
  type Field,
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
import { normalizeAgeKeys } from "./key-material";
import { kubeconfig } from "./kubeconfig";
import { commonKey, dnsLabel, dnsName, labelKey, labelValue, quantity, shardName } from "./names";
import { normalizeBranch, normalizePath, normalizeRef, normalizeResource } from "./paths";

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
const anyText = (value: string): string => value;
const controller = (name: string): string => (name === "*" ? name : dnsLabel(name));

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

const fluxObject = (field: typeof text): Field<{ kind: string; name: string; namespace?: string }> =>
  shape({ kind: knownText(oneOf("Kustomization", "HelmRelease")), name: field(dnsName), namespace: field(dnsLabel) }, [
    "kind",
    "name",
  ]);

/** Validates each argument by itself. Rules that span arguments are in rules.ts and in each source's config.ts. */
export const schema = shape(
  {
    version: knownText(normalizeVersion),
    manifests: knownText(trimmed, textOrSecret),
    kubeconfig,
    context: textOrSecret(),
    github: githubArguments,
    gitlab: gitlabArguments,
    gitea: giteaArguments,
    git: gitArguments,
    oci: ociArguments,
    sync: syncArguments,
    webhook: webhookArguments,
    commitStatus: commitStatusArguments,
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
    waitFor: list(fluxObject(text)),
    beforeFlux: list(fluxObject(knownText)),
    allow: list(knownText(consent)),
    allowPrune: list(knownText(objectId)),
    timeout: knownText(normalizeDuration),
    maxRestarts: integer(0, 10),
    requireDriftCheck: flag,
    // CI sets its variables to the empty string where there is no request.
    previewRef: knownText((value) => value.trim() && normalizeRef(value)),
    previewReportFile: knownText((value) => value.trim()),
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
