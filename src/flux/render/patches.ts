import type { Config } from "../../args/config";
import { KINDS } from "../../kube/live";
import type { ObjectRef } from "../../kube/object";
import { digest } from "../../lib/digest";
import type { JsonObject } from "../../lib/json";
import { orUnknown, whenKnown } from "../../lib/unknown";
import { profilePatches } from "../../profiles";
import { renderVariables } from "../../variables/render";
import {
  annotationsPatch,
  containerPatch,
  flagsPatch,
  installed,
  mergePatch,
  type Patch,
  podPatch,
  withShards,
  withTarget,
} from "./patch";
import { secretRef } from "./secrets";

/** Options that the flux CLI lacks become patches, so that both gotk files stay identical to the CLI's. Later patches win. */
export function allPatches(config: Config): Patch[] {
  return [profilePatches, controllerPatches, lockdownPatches, syncPatches, userPatches].flatMap((patches) =>
    patches(config),
  );
}

export function userPatches({ patches = [] }: Config): Patch[] {
  return patches.map(({ patch, target }) => withTarget({ patch: orUnknown(patch), target }));
}

function controllerPatches(config: Config): Patch[] {
  const { tolerations, nodeSelector, resources = {}, serviceAccountAnnotations = {}, proxy } = config;
  const { priorityClassName, featureGates = {} } = config;
  const patches: Patch[] = [];
  if (tolerations?.length) {
    // A patch replaces this list whole, so it repeats what tolerationKeys put there.
    const fromKeys = config.tolerationKeys.map((key) => ({ key, operator: "Exists" }));
    patches.push(podPatch("*", { tolerations: [...fromKeys, ...tolerations] }));
  }
  if (nodeSelector) patches.push(podPatch("*", { nodeSelector }));
  for (const [name, value] of Object.entries(resources)) {
    patches.push(containerPatch(withShards(config, name), { resources: value }));
  }
  if (priorityClassName) patches.push(podPatch("*", { priorityClassName }));
  for (const [name, gates] of Object.entries(featureGates)) {
    const settings = Object.entries(gates).map(([gate, enabled]) => `${gate}=${String(enabled)}`);
    if (settings.length > 0) patches.push(flagsPatch(withShards(config, name), [`--feature-gates=${settings.join()}`]));
  }
  for (const [name, annotations] of Object.entries(serviceAccountAnnotations)) {
    patches.push(mergePatch(KINDS.serviceAccount, name, {}, { annotations }));
  }
  if (proxy) {
    const domain = `.${config.clusterDomain}`;
    // The kubelet replaces $(KUBERNETES_SERVICE_HOST) with the API server's address.
    const noProxy = [`${domain}.`, domain, ".svc", "$(KUBERNETES_SERVICE_HOST)", ...(proxy.noProxy ?? [])];
    const variables = { HTTP_PROXY: proxy.httpProxy, HTTPS_PROXY: proxy.httpsProxy, NO_PROXY: noProxy.join(",") };
    const env = Object.entries(variables).flatMap(([name, value]) => (value ? [{ name, value }] : []));
    patches.push(containerPatch("*", { env }));
  }
  return patches;
}

/** Flux's multi-tenancy lockdown: no cross-namespace references, and tenants do not get the controllers' RBAC. */
function lockdownPatches(config: Config): Patch[] {
  const { multitenancy, components } = config;
  if (!multitenancy) return [];
  const applyingControllers = ["kustomize-controller", "helm-controller"];
  const flags: [flag: string, controllers: string[]][] = [
    ["--no-cross-namespace-refs=true", components.filter((name) => name !== "source-controller")],
    ["--no-remote-bases=true", ["kustomize-controller"]],
    [`--default-service-account=${multitenancy.defaultServiceAccount ?? "default"}`, applyingControllers],
  ];
  return flags.map(([flag, controllers]) => flagsPatch(withShards(config, installed(config, controllers)), [flag]));
}

function syncPatches(config: Config): Patch[] {
  const { sync, install, decryption, multitenancy } = config;
  const { verification } = config.source;
  const source = {
    ignore: sync.ignore?.length ? `${sync.ignore.join("\n")}\n` : undefined,
    proxySecretRef: secretRef(config.secretNames.proxy),
    verify: verification && { ...verification.spec, secretRef: secretRef(config.secretNames.verification) },
  };
  const substituteFrom = renderVariables(config).map(({ kind, metadata }) => ({ kind, name: metadata.name }));
  const root = {
    postBuild: config.variables?.root ? { substituteFrom } : undefined,
    interval: sync.rootInterval,
    retryInterval: sync.retryInterval,
    decryption: decryption && { provider: "sops", secretRef: secretRef(config.secretNames.decryption) },
    // Under lockdown, the root Kustomization would otherwise run as the default ServiceAccount, which has no rights.
    serviceAccountName: multitenancy && "kustomize-controller",
  };
  const patch = (ref: ObjectRef, spec: JsonObject): Patch[] =>
    Object.values(spec).some((value) => value !== undefined) ? [mergePatch(ref, ref.name, { spec })] : [];
  // Flux verifies a commit only when it fetches it, so new keys must make a new commit, which they then have to verify.
  const keys = verification && !config.source.ref ? whenKnown(verification.keys, digest) : undefined;
  const keysPatch =
    keys === undefined ? [] : [annotationsPatch(install.source, { "flux-bootstrap/verify-keys": keys })];
  return [...patch(install.source, source), ...keysPatch, ...patch(install.root, root)];
}
