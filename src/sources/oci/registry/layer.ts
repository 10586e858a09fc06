import { posix } from "node:path";
import { Failure, messageOf } from "../../../lib/failure";
import { gunzip, untar } from "../../../lib/tar";
import { badArtifact } from "./errors";

const MAX_BYTES = 128 * 2 ** 20;
const MAX_ENTRIES = 50_000;

/** The files and folders of a gzipped tar, by their paths. Flux skips symlinks too. */
export async function unpackLayer(layer: Buffer, url: string): Promise<Map<string, Buffer | "folder">> {
  const tooLarge = badArtifact(
    url,
    `holds more than ${MAX_BYTES / 2 ** 20} MiB or ${MAX_ENTRIES} entries`,
    "too-large",
  );
  const limits = { bytes: MAX_BYTES, entries: MAX_ENTRIES, error: tooLarge };
  const files = new Map<string, Buffer | "folder">();
  try {
    for (const { name, type, bytes } of await untar(gunzip(layer, limits), limits)) {
      const path = posix.normalize(name);
      if (/^(\/|\.\.(\/|$))/.test(path)) throw badArtifact(url, "holds a path that leaves the artifact");
      if (type === "directory") files.set(path.replace(/^\.\/?$|\/$/, ""), "folder");
      // Flux unpacks a hard link as an empty file.
      else if (type === "file" || type === "link") files.set(path, bytes);
    }
  } catch (error) {
    if (error instanceof Failure) throw error;
    const { problem } = badArtifact(url, `has a layer that is not a gzipped tar: ${messageOf(error)}`);
    const advice = "If another layer holds the manifests, set the OCIRepository's spec.layerSelector in patches.";
    throw new Failure({ ...problem, remedy: `${problem.remedy} ${advice}` });
  }
  return files;
}
