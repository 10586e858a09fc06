import { posix } from "node:path";
import { Failure } from "../../lib/failure";
import { isObject, type Json, type JsonObject } from "../../lib/json";
import { parseYaml } from "../../lib/yaml/parse";
import type { FileEntry, FileTree } from "./file-tree";
import { withKustomizeKeys } from "./kustomization-fields";

/** In the order that kustomize tries them. */
export const KUSTOMIZATION_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

export interface TextFile {
  readonly path: string;
  readonly text: string;
}

const MAX_MIB = 2;

/** The content as kustomize reads it, with each key in its usual spelling. */
export function readKustomization(file: TextFile): JsonObject {
  if (Buffer.byteLength(file.text) > MAX_MIB * 1024 * 1024) {
    throw new Failure({
      code: "too-large",
      cause: `${file.path} is larger than ${MAX_MIB} MiB, the limit for a kustomization`,
      remedy: "Move its patches and literals into files of their own, and list those files.",
    });
  }
  const [first, second] = parseYaml(file.text, (fault) => badKustomization(file, `is not valid YAML: ${fault}`));
  const value = first?.value ?? {};
  if (second || !isObject(value)) throw badKustomization(file, "is not one YAML mapping");
  return withKustomizeKeys(value);
}

export function listIn(kustomization: JsonObject, key: string): Json[] {
  const value = kustomization[key];
  return Array.isArray(value) ? value : [];
}

export function badKustomization({ path }: TextFile, fault: string): Failure {
  return new Failure({
    code: "bad-kustomization",
    cause: `${path} ${fault}`,
    remedy: "Correct the file in Git: one YAML mapping, with its lists written one entry per dash.",
  });
}

export async function kustomizationEntry(tree: FileTree, folder: string): Promise<FileEntry | undefined> {
  const entries = await Promise.all(KUSTOMIZATION_NAMES.map((name) => tree.entry(posix.join(folder, name))));
  return entries.find((entry) => entry?.kind === "file");
}

export async function kustomizationIn(tree: FileTree, folder: string): Promise<TextFile | undefined> {
  const path = (await kustomizationEntry(tree, folder))?.path;
  return path === undefined ? undefined : { path, text: (await tree.bytes(path))?.toString() ?? "" };
}

export function resourcesOf(file: TextFile): string[] {
  const entries = listIn(readKustomization(file), "resources");
  return entries.flatMap((entry) => (typeof entry === "string" ? [posix.normalize(entry).replace(/\/$/, "")] : []));
}
