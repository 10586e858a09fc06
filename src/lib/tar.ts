import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { extract, type Header } from "tar-stream";

export interface TarLimits {
  readonly bytes: number;
  readonly entries: number;
  /** Thrown past a limit. */
  readonly error: Error;
}

export function gunzip(gzipped: Buffer, { bytes, error: tooLarge }: TarLimits): Buffer {
  try {
    return gunzipSync(gzipped, { maxOutputLength: bytes });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE" ? tooLarge : error;
  }
}

/** Nothing is written to disk, so the names of the entries are harmless. */
export async function untar(tar: Buffer, limits: TarLimits): Promise<(Header & { bytes: Buffer })[]> {
  const stream = extract();
  stream.end(tar);
  const entries = [];
  for await (const entry of stream) {
    if (entries.push({ ...entry.header, bytes: await buffer(entry) }) > limits.entries) throw limits.error;
  }
  return entries;
}
