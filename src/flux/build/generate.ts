import { posix } from "node:path";
import type { Manifest } from "../../kube/object";
import { InvalidValue } from "../../lib/invalid-value";
import type { Json, JsonObject } from "../../lib/json";
import type { SourceRef } from "../model/kinds";
import { normalizeSpecPath, relativePath } from "../model/paths";
import type { Variables } from "../model/variables";
import type { BuildInputs } from "./inputs";
import { KUSTOMIZATION_NAMES, listIn, readKustomization } from "./kustomization";
import { asFluxRewrites } from "./kustomization-fields";
import type { BuildFiles } from "./load-restriction";
import { mapReferences, resolveReference } from "./references";

/** The fields of a Flux Kustomization's `spec` that decide which objects it builds. */
export interface BuildSpec {
  readonly sourceRef?: SourceRef;
  readonly path?: string;
  readonly targetNamespace?: string;
  readonly namePrefix?: string;
  readonly nameSuffix?: string;
  readonly patches?: Json[];
  readonly images?: Json[];
  readonly buildMetadata?: string[];
  readonly components?: string[];
  readonly ignoreMissingComponents?: boolean;
  readonly postBuild?: {
    readonly substitute?: Variables;
    readonly substituteFrom?: readonly { readonly kind: string; readonly name: string; readonly optional?: boolean }[];
    readonly substituteStrategy?: string;
  };
}

/** It has neither `objects` nor an `error` in a preview that does not know the Kubernetes provider's settings. */
export interface KustomizeResult {
  readonly objects?: readonly Manifest[];
  readonly error?: string;
}

/** Builds one folder of the `files` with the real kustomize. */
export type Kustomize = (files: BuildFiles, folder: string) => Promise<KustomizeResult>;

/** The namespace of a generated kustomization without resources. It reaches the components, and Flux then fails to apply. */
export const PLACEHOLDER_NAMESPACE = "_placeholder";

/**
 * The files that kustomize-controller hands to kustomize: it writes the `spec` into the folder's own kustomization, or
 * into one that it generates. Inputs that we cannot read are left out. Throws an `InvalidValue` where Flux fails.
 */
export function filesToBuild(spec: BuildSpec, inputs: BuildInputs, files: BuildFiles): BuildFiles {
  const folder = normalizeSpecPath(spec.path);
  const [missing] = inputs.missing;
  if (missing !== undefined)
    throw new InvalidValue(
      `${missing} is listed in a kustomization, but is not a file or a folder with a kustomization`,
    );

  const result: Record<string, string | Buffer> = { ...files };
  const pathIn = (parent: string): string | undefined =>
    KUSTOMIZATION_NAMES.map((name) => posix.join(parent, name)).find((path) => Object.hasOwn(files, path));
  const readable = (parent: string, content: JsonObject): JsonObject => {
    const unreadable = inputs.unreadable.filter((input) => input.folder === parent).map(({ target }) => target);
    return mapReferences(content, ({ target }) => (unreadable.includes(target) ? undefined : target));
  };
  const read = (path: string): JsonObject => readKustomization({ path, text: files[path]?.toString() ?? "" });
  for (const parent of new Set(inputs.unreadable.map((input) => input.folder))) {
    const path = pathIn(parent);
    if (path !== undefined) result[path] = JSON.stringify(readable(parent, read(path)));
  }

  const path = pathIn(folder);
  const resources = inputs.autoDiscovered?.map((file) => relativePath(folder, file));
  const isEmpty = resources?.length === 0 && inputs.unreadable.length === 0;
  const content = path
    ? asFluxRewrites(read(path))
    : { resources, namespace: isEmpty ? PLACEHOLDER_NAMESPACE : undefined };
  const components = (spec.components ?? []).filter((target) => {
    if (pathIn(resolveReference(folder, target)) !== undefined) return true;
    const isUnreadable = inputs.unreadable.some((input) => input.folder === folder && input.target === target);
    if (spec.ignoreMissingComponents || isUnreadable) return false;
    throw new InvalidValue(`its component ${target} does not exist`);
  });
  const own = readable(folder, content);
  result[path ?? posix.join(folder, "kustomization.yaml")] = JSON.stringify({
    // An empty list keeps kustomize from refusing a kustomization without resources.
    resources: [],
    ...own,
    namespace: spec.targetNamespace ?? own.namespace,
    namePrefix: spec.namePrefix ?? own.namePrefix,
    nameSuffix: spec.nameSuffix ?? own.nameSuffix,
    buildMetadata: spec.buildMetadata ?? own.buildMetadata,
    patches: [...listIn(own, "patches"), ...(spec.patches ?? [])],
    images: [...listIn(own, "images"), ...(spec.images ?? [])],
    components: [...listIn(own, "components"), ...components],
  });
  return result;
}
