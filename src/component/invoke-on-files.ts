import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import type { BuildFiles } from "../flux/build/load-restriction";
import { providerMessage } from "./interop/invoke";

/** Calls a function of the Kubernetes provider on a temporary folder that holds `files`. */
export async function invokeOnFiles(
  provider: pulumi.ProviderResource,
  token: string,
  files: BuildFiles,
  argumentsFor: (root: string) => Record<string, string>,
): Promise<{ result?: unknown[]; error?: string }> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "flux-bootstrap-build-")));
  try {
    for (const [path, text] of Object.entries(files)) {
      const target = join(root, path);
      // A tree can be crafted to hold an entry named "..".
      if (!target.startsWith(root + sep)) return { error: `${path} leads out of the repository` };
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, text);
    }
    const reply: unknown = await pulumi.runtime.invoke(token, argumentsFor(root), { provider, async: true });
    return reply ?? {};
  } catch (error) {
    return { error: providerMessage(error).replaceAll(root + sep, "") };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
