import { posix } from "node:path";
import type { FileTree } from "../../flux/build/file-tree";
import { collectBuildInputs } from "../../flux/build/inputs";
import type { ArtifactRules } from "../../flux/build/source-ignore";
import { objectsIn } from "../../kube/parse-manifests";
import type { SuspectObject } from "./rule";

/** Says which files define the object that Flux failed on, and why Flux reads those files. */
export async function locate(
  tree: FileTree,
  path: string,
  suspect: SuspectObject,
  rules: ArtifactRules,
): Promise<string[]> {
  const { files, autoDiscovered } = await collectBuildInputs(tree, path, rules);
  const { kind, name } = suspect;
  const defines = (text: string): boolean =>
    kind !== undefined &&
    text.includes(kind) &&
    objectsIn(text).some((object) => object.kind === kind && (name === undefined || object.metadata.name === name));
  const found = Object.keys(files).filter((file) => defines(files[file] ?? ""));
  const root = posix.join(path, "kustomization.yaml");
  return [
    ...found.slice(0, 10).map((file) => `Defined in ${file}`),
    autoDiscovered
      ? `There is no ${root}, so Flux applies every YAML file under ./${path}, nested folders included.`
      : `Flux applies what ${root} lists.`,
  ];
}
