import { posix } from "node:path";
import { isRemoteResource } from "../flux/model/paths";
import { isObject } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import { readYaml } from "../lib/yaml/parse";
import type { Validation } from "./fields";
import { secretNamesOf, type Settings } from "./settings";
import type { SourceConfig } from "./source";

/** Checks the rules that span several arguments, other than those of the source. */
export function checkRules(settings: Settings, source: SourceConfig, offline: boolean, validation: Validation): void {
  const { components, path, rootResources = [], patches = [] } = settings;
  const { refuse } = validation;
  if (!settings.version && !settings.manifests) refuse("version", 'is required; name a Flux release, like "v2.8.8"');
  if (!offline && !settings.kubeconfig && !settings.context) {
    refuse(
      "kubeconfig",
      "set it, or context: Flux is never installed into whichever cluster kubectl happens to point at",
    );
  }
  for (const name of ["source-controller", "kustomize-controller"]) {
    if (!components.includes(name)) refuse("components", `lacks ${name}, which Flux needs to sync; add it`);
  }
  if (settings.registryCredentials && !settings.imagePullSecret) {
    refuse("registryCredentials", "needs a name for its Secret; set imagePullSecret");
  }
  const secretNames = Object.values(secretNamesOf(settings, source)).filter(
    (name) => name !== undefined && !hasUnknown(name),
  );
  if (new Set(secretNames).size < secretNames.length) {
    refuse("secretName", "two of the Git, pull, proxy and decryption Secrets share a name; give each its own");
  }
  if (secretNames.includes(settings.variables?.name)) {
    refuse("variables.name", "is the name of the Git, pull, proxy or decryption Secret; choose another");
  }
  for (const [index, resource] of rootResources.entries()) {
    if (hasUnknown(path) || isRemoteResource(resource) || !/^\.\.(\/|$)/.test(posix.join(path, resource))) continue;
    refuse(`rootResources[${index}]`, "points outside the repository; write it relative to path");
  }
  for (const argument of ["waitFor", "beforeFlux"] as const) {
    for (const [index, { kind }] of (settings[argument] ?? []).entries()) {
      if (kind !== "HelmRelease" || components.includes("helm-controller")) continue;
      refuse(
        `${argument}[${index}]`,
        "is a HelmRelease, which nothing would reconcile; add helm-controller to components",
      );
    }
  }
  checkDestroy(settings, validation);
  checkTolerations(settings, validation);
  for (const [index, { patch, target }] of patches.entries()) {
    if (target || hasUnknown(patch) || namesItsObject(readYaml(patch))) continue;
    const reason = "is required unless the patch has apiVersion, kind and metadata.name; name the objects to patch";
    refuse(`patches[${index}].target`, reason);
  }
  for (const name of Object.keys(settings.featureGates ?? {}).filter((name) => !components.includes(name))) {
    refuse(`featureGates["${name}"]`, `is not an installed controller; use one of ${components.join(", ")}`);
  }
  for (const argument of ["resources", "serviceAccountAnnotations"] as const) {
    for (const name of Object.keys(settings[argument] ?? {})) {
      if (name === "*" || components.includes(name)) continue;
      refuse(`${argument}["${name}"]`, `is not an installed controller; use "*" or one of ${components.join(", ")}`);
    }
  }
}

export function namesNamespace({ kind, name }: { kind: string; name: string }, namespace: string): boolean {
  return kind === "Namespace" && name === namespace;
}

/** `drain: false` switches a drain off and lets its settings stay in the program. */
function checkDestroy(
  { destroy: { drain, drainTimeout, keep = [] } = {}, namespace }: Settings,
  { refuse }: Validation,
): void {
  const needsDrain =
    "applies only to a drain; remove it, or set destroy.drain, where true makes a destroy delete the workloads and false does not";
  if (drain === undefined && drainTimeout !== undefined) refuse("destroy.drainTimeout", needsDrain);
  for (const [index, entry] of keep.entries()) {
    if (entry.kind === "Namespace" && entry.namespace !== undefined) {
      refuse(`destroy.keep[${index}].namespace`, "does not apply to a Namespace; put the namespace in name");
    } else if (drain === undefined && !hasUnknown(entry.name) && !namesNamespace(entry, namespace)) {
      refuse(`destroy.keep[${index}]`, needsDrain);
    }
  }
}

function namesItsObject(patch: unknown): boolean {
  if (!isObject(patch) || !isObject(patch.metadata)) return false;
  return [patch.apiVersion, patch.kind, patch.metadata.name].every((part) => typeof part === "string");
}

/** The API server has the same rules, but would apply them only after the files were committed. */
function checkTolerations({ tolerations = [] }: Settings, { refuse }: Validation): void {
  for (const [index, toleration] of tolerations.entries()) {
    if (hasUnknown(toleration)) continue;
    const { key, operator = "Equal", value, effect, tolerationSeconds } = toleration;
    const path = `tolerations[${index}]`;
    if (key === undefined && operator === "Equal") refuse(path, 'has no key; set one, or set operator to "Exists"');
    if (operator === "Exists" && value) refuse(`${path}.value`, 'is set, but operator is "Exists"; keep one');
    if (tolerationSeconds !== undefined && effect !== "NoExecute") {
      refuse(`${path}.effect`, 'does not go with tolerationSeconds; use "NoExecute"');
    }
  }
}
