import { join } from "node:path";
import type * as pulumi from "@pulumi/pulumi";
import type { Kustomize, KustomizeResult } from "../flux/build/generate";
import { type BuildFiles, withOriginalPaths, withoutLoadRestriction } from "../flux/build/load-restriction";
import { isManifest } from "../kube/object";
import { queue } from "../lib/batch";
import { problemIn } from "../lib/failure";
import { perRun } from "./interop/inline-program";
import { invokeOnFiles } from "./invoke-on-files";

/** The kustomize inside the Kubernetes provider, which needs no cluster. */
export function kustomizeIn(provider: pulumi.ProviderResource): Kustomize {
  return (files, folder) => buildQueue()(() => build(provider, files, folder));
}

/** Kustomize keeps global state, and can crash when two builds run at once. */
const buildQueue = perRun(queue);

async function build(provider: pulumi.ProviderResource, files: BuildFiles, folder: string): Promise<KustomizeResult> {
  let unrestricted: BuildFiles;
  try {
    unrestricted = withoutLoadRestriction(files);
  } catch (error) {
    return { error: problemIn(error).cause };
  }
  const { result, error } = await invokeOnFiles(provider, "kubernetes:kustomize:directory", unrestricted, (root) => ({
    directory: join(root, folder),
  }));
  if (error === undefined) return { objects: result?.filter(isManifest) };
  return { error: withOriginalPaths(error.replace(/^[^]*kustomize failed for directory "[^"]*": /, "")) };
}
