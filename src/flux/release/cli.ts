import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { environment } from "../../lib/environment";
import { MAX_BYTES } from "./files";

/** Every known component is exported, wanted or not, so that the cached release serves every stack. */
const KNOWN_COMPONENTS = [
  "source-controller",
  "kustomize-controller",
  "helm-controller",
  "notification-controller",
  "image-reflector-controller",
  "image-automation-controller",
  "source-watcher",
];

async function flux(...args: string[]): Promise<string> {
  return (
    await promisify(execFile)("flux", args, { env: environment().variables, maxBuffer: MAX_BYTES, timeout: 60_000 })
  ).stdout;
}

/** The manifests built into the `flux` on PATH, if it is exactly `version` and has the `wanted` components. */
export async function exportFromCli(version: string, wanted: string[]): Promise<string | undefined> {
  try {
    const installed = /\d+\.\d+\.\d+\S*/.exec(await flux("--version"))?.[0];
    if (installed !== version.slice(1)) return undefined;
    const components = new Set([...KNOWN_COMPONENTS, ...wanted]);
    // The namespace is given because FLUX_SYSTEM_NAMESPACE would otherwise set it.
    return await flux("install", "--export", "--namespace=flux-system", `--components=${[...components].join(",")}`);
  } catch {
    return undefined;
  }
}
