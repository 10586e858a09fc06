import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { extract } from "tar-stream";
import { Failure, messageOf } from "../lib/failure";
import { badArtifact } from "./errors";

const MAX_BYTES = 128 * 2 ** 20;
const MAX_ENTRIES = 50_000;

/** The files and folders of a gzipped tar, by their paths. Flux skips symlinks too. Nothing is written to disk. */
export async function unpackLayer(layer: Buffer, url: string): Promise<Map<string, Buffer | "folder">> {
  const tooLarge = badArtifact(
    url,
    `holds more than ${MAX_BYTES / 2 ** 20} MiB or ${MAX_ENTRIES} entries`,
    "too-large",
  );
  const files = new Map<string, Buffer | "folder">();
  try {
    const entries = extract();
    entries.end(gunzipSync(layer, { maxOutputLength: MAX_BYTES }));
    let count = 0;
    for await (const entry of entries) {
      if (++count > MAX_ENTRIES) throw tooLarge;
      const path = posix.normalize(entry.header.name);
      if (/^(\/|\.\.(\/|$))/.test(path)) throw badArtifact(url, "holds a path that leaves the artifact");
      const { type } = entry.header;
      const bytes = await buffer(entry);
      if (type === "directory") files.set(path.replace(/^\.\/?$|\/$/, ""), "folder");
      // Flux unpacks a hard link as an empty file.
      else if (type === "file" || type === "link") files.set(path, bytes);
    }
  } catch (error) {
    if (error instanceof Failure) throw error;
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge;
    const { problem } = badArtifact(url, `has a layer that is not a gzipped tar: ${messageOf(error)}`);
    const advice = "If another layer holds the manifests, set the OCIRepository's spec.layerSelector in patches.";
    throw new Failure({ ...problem, remedy: `${problem.remedy} ${advice}` });
  }
  return files;
}
