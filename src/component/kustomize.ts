import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { Kustomize, KustomizeResult } from "../flux/build/generate";
import { type BuildFiles, withOriginalPaths, withoutLoadRestriction } from "../flux/build/load-restriction";
import { isManifest } from "../kube/object";
import { queue } from "../lib/batch";
import { Failure } from "../lib/failure";
import { perRun } from "./interop/inline-program";
import { providerMessage } from "./interop/invoke";

/** The kustomize inside the Kubernetes provider, which needs no cluster. */
export function kustomizeIn(provider: pulumi.ProviderResource): Kustomize {
  return (files, folder) => buildQueue()(() => build(provider, files, folder));
}

/** Kustomize keeps global state, and can crash when two builds run at once. */
const buildQueue = perRun(queue);

async function build(provider: pulumi.ProviderResource, files: BuildFiles, folder: string): Promise<KustomizeResult> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "flux-bootstrap-build-")));
  try {
    for (const [path, text] of Object.entries(withoutLoadRestriction(files))) {
      const target = join(root, path);
      // A tree can be crafted to hold an entry named "..".
      if (!target.startsWith(root + sep)) return { error: `${path} leads out of the repository` };
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, text);
    }
    const reply: unknown = await pulumi.runtime.invoke(
      "kubernetes:kustomize:directory",
      { directory: join(root, folder) },
      { provider, async: true },
    );
    const { result } = (reply ?? {}) as { result?: unknown[] };
    return { objects: result?.filter(isManifest) };
  } catch (error) {
    if (error instanceof Failure) return { error: error.problem.cause };
    const message = providerMessage(error).replace(/^[^]*kustomize failed for directory "[^"]*": /, "");
    return { error: withOriginalPaths(message.replaceAll(root + sep, "")) };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
