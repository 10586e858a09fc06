import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import type { Kustomize } from "../flux/build/generate";
import { KUSTOMIZATION_NAMES, listIn, readKustomization } from "../flux/build/kustomization";
import type { BuildFiles } from "../flux/build/load-restriction";
import { FILE_FIELDS, PLUGIN_FIELDS, resolveReference } from "../flux/build/references";
import type { Manifest } from "../kube/object";
import { parseManifests } from "../kube/parse-manifests";
import { problemIn } from "../lib/failure";
import { InvalidValue } from "../lib/invalid-value";
import { type Json, type JsonObject, stringsIn, valuesUnder } from "../lib/json";

/** Kustomize downloads such a file, and clones such a base, even if the repository has a path of that spelling. */
const REMOTE_FILE = /^([^=\n]*=)?\s*https?:/i;
const REMOTE_BASE = /^\s*([a-z][\w+.-]*:[:/]|gh:|github\.com|[\w.-]+@|\/)/i;

const LOCAL_CONFIG = "config.kubernetes.io/local-config";

/**
 * The same kustomize for files that nobody has reviewed. It runs on this machine, so it gets to see nothing that would
 * make it leave the `files`. It gets each checked file as we have parsed it, since its own parser might read another text.
 */
export function confined(kustomize: Kustomize): Kustomize {
  return async (given, root) => {
    const files = { ...given };
    const [open, visited] = [new Set<string>(), new Set<string>()];

    async function visit(folder: string): Promise<void> {
      const path = kustomizationIn(files, folder);
      if (path === undefined || visited.has(folder)) return;
      if (open.has(folder)) throw new InvalidValue(`${path} leads back to itself`);
      open.add(folder);
      const content = readKustomization({ path, text: files[path]?.toString() ?? "" });
      if (Object.keys(content).some((key) => key.startsWith("helm")))
        throw new InvalidValue(`${path} uses Helm, which Flux does not run in a build`);
      requireLocalFiles(content, path);

      for (const target of stringsIn(["resources", "bases", "components"].map((key) => listIn(content, key))))
        await visit(localBase(folder, target, path));
      for (const key of PLUGIN_FIELDS.filter((name) => name in content)) {
        const texts: string[] = [];
        for (const target of stringsIn(listIn(content, key)))
          texts.push(...checked(await pluginsIn(folder, target, path), path));
        content[key] = texts;
      }
      files[path] = JSON.stringify(content);
      visited.add(folder);
    }

    /** `target` holds the configuration of plugins, or names a file or a folder that does. */
    async function pluginsIn(folder: string, target: string, from: string): Promise<readonly Manifest[]> {
      if (/\n|^\s*\{/.test(target)) return parseManifests(target, from);
      const path = localBase(folder, target, from);
      if (Object.hasOwn(files, path)) return parseManifests(files[path]?.toString() ?? "", path);
      await visit(path);
      // A build by itself would sort the plugins, and leave out those that are marked as local.
      const wrapper = `.plugins-${randomUUID()}`;
      const all = {
        resources: [`../${path}`],
        sortOptions: { order: "fifo" },
        commonAnnotations: { [LOCAL_CONFIG]: "false" },
      };
      const { objects, error = "" } = await kustomize(
        { ...files, [`${wrapper}/kustomization.yaml`]: JSON.stringify(all) },
        wrapper,
      );
      if (!objects) throw new InvalidValue(error);
      return objects;
    }

    try {
      await visit(root);
    } catch (error) {
      return { error: error instanceof InvalidValue ? error.message : problemIn(error).cause };
    }
    return kustomize(files, root);
  };
}

function kustomizationIn(files: BuildFiles, folder: string): string | undefined {
  return KUSTOMIZATION_NAMES.map((name) => posix.join(folder, name)).find((path) => Object.hasOwn(files, path));
}

function localBase(folder: string, target: string, from: string): string {
  const path = resolveReference(folder, target);
  if (REMOTE_BASE.test(target) || /^\.\.(\/|$)/.test(path)) throw outside(from);
  return path;
}

function requireLocalFiles(content: JsonObject, from: string): void {
  // Go takes a long s for an s in a key.
  const folded = JSON.parse(JSON.stringify(content).replaceAll("\u017f", "s")) as Json;
  if (stringsIn(valuesUnder(folded, FILE_FIELDS) as Json).some((name) => REMOTE_FILE.test(name))) throw outside(from);
}

/** Each plugin's configuration as an inline entry, so that kustomize runs nothing but what was checked. */
function checked(plugins: readonly Manifest[], from: string): string[] {
  return plugins.map((plugin) => {
    if (plugin.apiVersion !== "builtin" || /^Helm|List$/.test(plugin.kind))
      throw new InvalidValue(`${from} configures a plugin that Flux does not run`);
    requireLocalFiles(plugin, from);
    return `${JSON.stringify(plugin)}\n`;
  });
}

const outside = (from: string): InvalidValue => new InvalidValue(`${from} names something outside the repository`);
