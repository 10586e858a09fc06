import { posix } from "node:path";
import { objectsIn } from "../../kube/parse-manifests";
import { cached } from "../../lib/batch";
import { digest } from "../../lib/digest";
import { Failure } from "../../lib/failure";
import type { JsonObject } from "../../lib/json";
import { isRemoteResource, relativePath } from "../model/paths";
import { entryAt, type FileEntry, type FileTree } from "./file-tree";
import { kustomizationEntry, type TextFile, kustomizationIn, listIn, readKustomization } from "./kustomization";
import { asFluxRewrites } from "./kustomization-fields";
import { PLUGIN_FIELDS, type Reference, referencesIn, resolveReference } from "./references";
import { type ArtifactRules, checkedOut, withoutIgnored } from "./source-ignore";

const MAX_INPUT_BYTES = 24 * 2 ** 20;

/** All that kustomize reads when Flux builds a folder. */
export interface BuildInputs {
  /** The id of each file, by its path from the root of the artifact. */
  readonly ids: Readonly<Record<string, string>>;
  /** What Flux lists in the kustomization that it generates, when the folder has none. */
  readonly autoDiscovered?: readonly string[];
  readonly unreadable: readonly UnreadableInput[];
  /** Bases that a kustomization lists and the artifact lacks. The build fails. */
  readonly missing: readonly string[];
}

/** An input that Flux can read and we cannot, such as a remote base or a submodule. */
export interface UnreadableInput {
  /** The folder whose kustomization names the input, and how it names the input. */
  readonly folder: string;
  readonly target: string;
  readonly reason: string;
  /** Covers the input and every transformation that is applied to it. While it is equal, so are the input's objects. */
  readonly digest: string;
  /** Set unless the input only adds objects: a component or a patch can also change the other objects. */
  readonly transforms: boolean;
}

/** Follows a folder's kustomization to each input, or discovers the manifests as Flux does when it has none. */
export async function findBuildInputs(
  tree: FileTree,
  folder: string,
  components: readonly string[] = [],
): Promise<BuildInputs> {
  const top = await entryAt(tree, folder);
  if (top?.kind === "unreadable") return unreadableInput(folder, ".", top, true);
  const file = await kustomizationIn(tree, folder);
  const autoDiscovered = file ? undefined : await discover(tree, folder);
  const resources = autoDiscovered?.map((path) => relativePath(folder, path));
  const content = file ? asFluxRewrites(contentOf(tree, file)) : { resources };
  // Flux may be told to ignore a missing component, so that is not for `missing` to report.
  const present = await Promise.all(components.map((target) => entryAt(tree, resolveReference(folder, target))));
  const all = [...listIn(content, "components"), ...components.filter((_, index) => present[index])];
  return { ...(await follow(tree, folder, { ...content, components: all }, [folder])), autoDiscovered };
}

async function discover(tree: FileTree, folder: string): Promise<string[]> {
  const found = (await tree.list(folder)).map(async ({ path, kind }) => {
    if (kind === "folder") return (await kustomizationEntry(tree, path)) ? [path] : discover(tree, path);
    return kind === "unreadable" || (kind === "file" && /\.ya?ml$/.test(path)) ? [path] : [];
  });
  return (await Promise.all(found)).flat();
}

async function follow(
  tree: FileTree,
  folder: string,
  content: JsonObject,
  ancestors: readonly string[],
): Promise<BuildInputs> {
  const references = referencesIn(content);
  const inputsOf = async (selected: Reference[]): Promise<BuildInputs> =>
    merge(await Promise.all(selected.map((reference) => resolve(tree, folder, reference, ancestors))));
  const addsObjects = ({ field }: Reference): boolean => field === "resources" || field === "bases";
  const [resources, others, own] = await Promise.all([
    inputsOf(references.filter(addsObjects)),
    inputsOf(references.filter((reference) => !addsObjects(reference))),
    kustomizationEntry(tree, folder),
  ]);

  // Replacements and vars copy values between objects, so then every file can affect an unreadable input's objects.
  const copiesValues = ["replacements", "vars", "transformers", "components"].some(
    (key) => listIn(content, key).length > 0,
  );
  const transformations = [
    { ...content, resources: undefined, bases: undefined },
    others.ids,
    copiesValues && resources.ids,
  ];
  const unreadable = [
    ...resources.unreadable.map((input) => ({ ...input, digest: digest([input.digest, transformations]) })),
    ...others.unreadable.map((input) => ({ ...input, transforms: true })),
  ];
  return { ...merge([resources, others, fileInput(own)]), unreadable };
}

async function resolve(
  tree: FileTree,
  folder: string,
  reference: Reference,
  ancestors: readonly string[],
): Promise<BuildInputs> {
  const { target, isBase, field } = reference;
  const path = resolveReference(folder, target);
  const entry = await entryAt(tree, path);
  if (entry?.kind === "unreadable") return unreadableInput(folder, target, entry, false);
  if (!entry && (isBase ? isRemoteResource(target) : /^https?:\/\//.test(target))) {
    // The URL may hold a token, so the reason leaves it out.
    const reason = `${posix.join(folder, "kustomization.yaml")} lists a remote ${isBase ? "base" : "file"}`;
    return unreadableInput(folder, target, { id: target, reason }, false);
  }
  let inputs = fileInput(entry);
  if (isBase && entry?.kind !== "file") {
    const file = entry && !ancestors.includes(path) ? await kustomizationIn(tree, path) : undefined;
    if (!file) return { ...inputs, missing: [path] };
    inputs = await follow(tree, path, contentOf(tree, file), [...ancestors, path]);
  }
  if (!PLUGIN_FIELDS.includes(field)) return inputs;

  // These files configure plugins, which name more files from the folder of the kustomization that uses them.
  const texts = await Promise.all(Object.keys(inputs.ids).map((file) => tree.bytes(file)));
  const named = texts
    .flatMap((text) => objectsIn(text?.toString() ?? ""))
    .flatMap(referencesIn)
    .filter(({ isBase }) => !isBase);
  return merge([inputs, ...(await Promise.all(named.map((inner) => resolve(tree, folder, inner, ancestors))))]);
}

const parsed = new WeakMap<FileTree, Map<string, JsonObject>>();

/** Many Kustomizations may share a base, which is parsed once. */
function contentOf(tree: FileTree, file: TextFile): JsonObject {
  const contents = cached(parsed, tree, () => new Map<string, JsonObject>());
  return cached(contents, file.path, () => readKustomization(file));
}

function fileInput(entry: FileEntry | undefined): BuildInputs {
  return { ids: entry?.kind === "file" ? { [entry.path]: entry.id } : {}, unreadable: [], missing: [] };
}

function unreadableInput(
  folder: string,
  target: string,
  { id, reason = "" }: Pick<FileEntry, "id" | "reason">,
  transforms: boolean,
): BuildInputs {
  return { ids: {}, unreadable: [{ folder, target, reason, digest: digest([id, target]), transforms }], missing: [] };
}

function merge(all: readonly BuildInputs[]): BuildInputs {
  return {
    ids: Object.fromEntries(all.flatMap(({ ids }) => Object.entries(ids))),
    unreadable: all.flatMap(({ unreadable }) => unreadable),
    missing: all.flatMap(({ missing }) => missing),
  };
}

/** The contents of the inputs, by path. */
export async function readBuildInputs(
  tree: FileTree,
  folder: string,
  { ids }: BuildInputs,
): Promise<Record<string, Buffer>> {
  const files = await Promise.all(
    Object.keys(ids).map(async (path) => [path, (await tree.bytes(path)) ?? Buffer.alloc(0)] as const),
  );
  if (files.reduce((size, [, bytes]) => size + bytes.length, 0) <= MAX_INPUT_BYTES) return Object.fromEntries(files);
  const cause = `the manifests under ${folder || "the repository's root"} exceed 24 MiB`;
  throw new Failure({ code: "too-large", cause, remedy: "Split them over several Kustomizations." });
}

/** The text of each input of a folder in a commit, as far as `rules` let the input into the artifact. */
export async function collectBuildInputs(
  commit: FileTree,
  folder: string,
  rules: ArtifactRules = {},
): Promise<Pick<BuildInputs, "autoDiscovered"> & { files: Record<string, string> }> {
  const tree = withoutIgnored(checkedOut(commit, { ...rules, recurseSubmodules: false }), rules);
  const inputs = await findBuildInputs(tree, folder);
  const files = Object.entries(await readBuildInputs(tree, folder, inputs)).map(
    ([path, bytes]) => [path, bytes.toString()] as const,
  );
  return { autoDiscovered: inputs.autoDiscovered, files: Object.fromEntries(files) };
}
