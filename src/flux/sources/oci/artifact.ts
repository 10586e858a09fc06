import { sha256 } from "../../../lib/digest";
import { Failure } from "../../../lib/failure";
import type { JsonObject } from "../../../lib/json";
import { unpackLayer } from "../../../oci/layer";
import type { Registry } from "../../../oci/registry";
import { type FileTree, type Leaf, treeOf, unreadableTree } from "../../build/file-tree";
import type { Reference } from "../../model/reference";
import { highestTags } from "../../model/semver";

export interface OciArtifact {
  /** As Flux reports it: `<tag>@<digest>`, or the digest alone. */
  readonly revision: string;
  readonly manifest: JsonObject;
}

/** The artifact that source-controller would pull for `ref`, or `undefined` when there is none. */
export async function findArtifact(registry: Registry, ref: Reference): Promise<OciArtifact | undefined> {
  const { digest, semver, tag = "latest" } = ref;
  const name = digest ?? (semver === undefined ? tag : highestTags(await registry.tags(), semver)[0]);
  const found = name === undefined ? undefined : await registry.manifest(name);
  return found && { revision: digest ?? `${name ?? ""}@${found.digest}`, manifest: found.content };
}

/** An artifact past our limits opens as unreadable, since Flux has no such limits. */
export async function filesOf(registry: Registry, url: string, { revision, manifest }: OciArtifact): Promise<FileTree> {
  let files: Map<string, Buffer | "folder">;
  try {
    files = await unpackLayer(await registry.firstLayer(manifest), url);
  } catch (error) {
    if (!(error instanceof Failure) || error.problem.code !== "too-large") throw error;
    return unreadableTree(revision.split("@").at(-1), error.problem.cause);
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
