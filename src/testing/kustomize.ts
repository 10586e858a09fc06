import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { FLUX_KINDS } from "../flux/model/kinds";
import { COMPONENTS_FILE, PROFILES_FILE, SYNC_FILE } from "../flux/render/managed-files";
import type { Manifest } from "../kube/object";
import { parseManifests } from "../kube/parse-manifests";
import { isObject, objectsAt } from "../lib/json";
import { readYaml } from "../lib/yaml/parse";

/** Stands in for kustomize in a folder that the component has written. Gives nothing for any other folder. */
export function buildUnpatched(path: string): { result: Manifest[] } | undefined {
  if (!path.includes("flux-bootstrap-build-")) return undefined;
  const folders = readdirSync(path).map((name) => join(path, name));
  const directory = folders.find((folder) => existsSync(join(folder, COMPONENTS_FILE))) ?? path;
  const read = (file: string): string => readFileSync(join(directory, file), "utf8");
  const files = [COMPONENTS_FILE, PROFILES_FILE, SYNC_FILE].filter((file) => existsSync(join(directory, file)));
  const objects = files.flatMap((file) => parseManifests(read(file), file));

  // The component refuses a build in which the root does not read its variables.
  for (const { patch } of objectsAt(readYaml(read("kustomization.yaml")), "patches")) {
    const [postBuild] = objectsAt(typeof patch === "string" ? readYaml(patch) : undefined, "spec", "postBuild");
    const root = objects.find(({ kind }) => kind === FLUX_KINDS.kustomization.kind);
    if (postBuild && isObject(root?.spec)) root.spec = { ...root.spec, postBuild };
  }

  // Without these marks, the component would warn that each patch matches nothing.
  const marks = read("kustomization.yaml").match(/flux-bootstrap\/matched-\d+/g) ?? [];
  const annotations = Object.fromEntries(marks.map((mark) => [mark, "yes"]));
  return { result: [...objects, { apiVersion: "v1", kind: "Any", metadata: { name: "any", annotations } }] };
}
