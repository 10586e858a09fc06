import { appendFileSync, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ProgressAddress, type ProgressLine, RUN_FOLDER_PREFIX, timeoutFile } from "./protocol";

/** A step cannot tell its own program's folder from that of a killed run. This lists `file` in each, the newest first. */
function inRunFolders(file: string): string[] {
  return readdirSync(tmpdir())
    .filter((name) => name.startsWith(RUN_FOLDER_PREFIX))
    .map((name) => join(tmpdir(), name))
    .filter((folder) => lstatSync(folder, { throwIfNoEntry: false })?.uid === process.getuid?.())
    .flatMap((folder) => {
      const path = join(folder, file);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats ? [{ path, written: stats.mtimeMs }] : [];
    })
    .sort((a, b) => b.written - a.written)
    .map(({ path }) => path);
}

export function progressWriter({ file, resource }: ProgressAddress): (text: string) => void {
  const paths = inRunFolders(file);
  return (text) => {
    const line = `${JSON.stringify([resource, text] satisfies ProgressLine)}\n`;
    for (const path of paths.filter((path) => existsSync(path))) appendFileSync(path, line);
  };
}

/** The program's `timeout`, in seconds. A step whose program has ended gets one attempt. */
export function timeoutOf({ file }: ProgressAddress): number {
  const [path] = inRunFolders(timeoutFile(file));
  return path === undefined ? 0 : Number(readFileSync(path, "utf8"));
}
