import { type FileTree, type Leaf, treeOf, unreadableTree } from "../../flux/build/file-tree";
import type { Reference } from "../../flux/model/reference";
import { highestTags } from "../../flux/model/semver";
import type { Patch } from "../../flux/render/patch";
import { sha256 } from "../../lib/digest";
import { Failure, problemIn } from "../../lib/failure";
import { type JsonObject, objectsAt, valueAt } from "../../lib/json";
import { readYaml } from "../../lib/yaml/parse";
import { unpackLayer } from "./registry/layer";
import type { Registry } from "./registry/registry";

export interface OciArtifact {
  /** As Flux reports it: `<tag>@<digest>`, or the digest alone. */
  readonly revision: string;
  readonly manifest: JsonObject;
}

/** The artifact that source-controller would pull for `ref`, or `undefined` when there is none. */
export async function findArtifact(registry: Registry, ref: Reference): Promise<OciArtifact | undefined> {
  const { digest, semver, tag = "latest" } = ref;
  const names = digest ? [digest] : semver === undefined ? [tag] : highestTags(await registry.tags(), semver);
  const [found, ...twins] = await Promise.all(names.map((name) => registry.manifest(name)));
  if (!found) return undefined;
  if (twins.some((twin) => twin?.digest !== found.digest)) {
    throw new Failure({
      code: "bad-artifact",
      cause: `the tags ${names.join(" and ")} have the same version and different contents, and Flux may take either`,
      remedy: "Delete one of the tags, or push a higher version.",
    });
  }
  return { revision: digest ?? `${names[0] ?? ""}@${found.digest}`, manifest: found.content };
}

/** The `layerSelector.mediaType` that the patches give the source. The artifact is read before they are built. */
export function selectedMediaType(patches: readonly Patch[]): string | undefined {
  const bodies = patches.filter(({ patch }) => patch.includes("layerSelector")).map(({ patch }) => readYaml(patch));
  // A merge patch is one operation on the whole object.
  const operations = bodies.flatMap((body) => (Array.isArray(body) ? objectsAt(body) : { path: "", value: body }));
  const field = "/spec/layerSelector/mediaType";
  const found = operations.map(({ path, value }) =>
    typeof path === "string" && `${field}/`.startsWith(`${path}/`)
      ? valueAt(value, field.slice(path.length).split("/").slice(1))
      : undefined,
  );
  return found.findLast((value) => typeof value === "string");
}

/** An artifact past our limits opens as unreadable, since Flux has no such limits. */
export async function filesOf(
  registry: Registry,
  url: string,
  { revision, manifest }: OciArtifact,
  mediaType?: string,
): Promise<FileTree> {
  let files: Map<string, Buffer | "folder">;
  try {
    files = await unpackLayer(await registry.layer(manifest, mediaType), url);
  } catch (error) {
    return unreadableTree(revision.split("@").at(-1), problemIn(error, ["too-large"]).cause);
  }
  const leaves = [...files].map(([path, bytes]): [string, Leaf] => [
    path,
    {
      tree: { bytes: () => Promise.resolve(bytes === "folder" ? undefined : bytes) },
      entry: bytes === "folder" ? { path, id: "", kind: "folder" } : { path, id: sha256(bytes), kind: "file" },
    },
  ]);
  return treeOf(new Map(leaves));
}
