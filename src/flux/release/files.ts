import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { decodeText } from "../../lib/decode-text";
import { environment, homeFolder } from "../../lib/environment";
import { Failure, messageOf } from "../../lib/failure";
import { gunzip, untar } from "../../lib/tar";

/** The size limit for a download, a file, a folder or an unpacked archive. A release is 0.4 MiB in nine files. */
export const MAX_BYTES = 16 * 2 ** 20;
const MAX_ENTRIES = 1000;

export type ReleaseFiles = Record<string, string>;

export function tooLarge(where: string): Failure {
  return new Failure({
    code: "manifests-too-large",
    cause: `${where} holds more than ${MAX_BYTES / 2 ** 20} MiB or ${MAX_ENTRIES} files, far more than a Flux release`,
    remedy: "Set `manifests` to the release's manifests.tar.gz, not to its source code or its CLI.",
  });
}

/** Skips hidden files, such as the `._name.yaml` that macOS adds to archives. */
function isYaml(path: string): boolean {
  return /^[^.].*\.ya?ml$/.test(basename(path));
}

/** The files at a local path: an archive, a folder or one export. */
export async function readFiles(location: string): Promise<ReleaseFiles> {
  try {
    const path = location.startsWith("file://")
      ? fileURLToPath(location)
      : resolve(environment().cwd, location.replace(/^~(?=$|[/\\])/, homeFolder));
    if (!(await stat(path)).isDirectory()) return await unpack(await readAtMost(path, MAX_BYTES, location), location);

    const names = (await readdir(path)).filter(isYaml);
    if (names.length > MAX_ENTRIES) throw tooLarge(location);
    const files: ReleaseFiles = {};
    let remainingBytes = MAX_BYTES;
    for (const name of names) {
      const bytes = await readAtMost(join(path, name), remainingBytes, location);
      remainingBytes -= bytes.length;
      files[name] = decodeText(bytes);
    }
    return files;
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure({
      code: "manifests-unreadable",
      cause: `cannot read \`manifests\`: ${messageOf(error)}`,
      remedy: `Correct the path. A relative one starts at ${environment().cwd}.`,
    });
  }
}

async function readAtMost(path: string, limit: number, where: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(path, { end: limit }));
  if (bytes.length > limit) throw tooLarge(where);
  return bytes;
}

/** Unpacks an archive or an export, detected by content. */
export async function unpack(bytes: Buffer, where: string): Promise<ReleaseFiles> {
  const limits = { bytes: MAX_BYTES, entries: MAX_ENTRIES, error: tooLarge(where) };
  try {
    const plain = bytes.toString("hex", 0, 2) === "1f8b" ? gunzip(bytes, limits) : bytes;
    // Some browsers and proxies decompress a download, so a bare tar counts too.
    if (plain.toString("latin1", 257, 262) !== "ustar") return { [where]: decodeText(plain) };
    const files = (await untar(plain, limits)).filter(({ type, name }) => type === "file" && isYaml(name));
    return Object.fromEntries(files.map((file) => [file.name, decodeText(file.bytes)]));
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure({
      code: "bad-manifests",
      cause: `${where} is damaged: ${messageOf(error)}`,
      remedy: "Replace it with a fresh copy of the release's manifests.tar.gz.",
    });
  }
}
