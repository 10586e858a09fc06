import { appendFileSync, existsSync, lstatSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ProgressAddress, type ProgressLine, RUN_FOLDER_PREFIX } from "./protocol";

/** A step cannot tell its own program's folder from that of a killed run, so it writes to each one that has the file. */
export function progressWriter({ file, resource }: ProgressAddress): (text: string) => void {
  const paths = readdirSync(tmpdir())
    .filter((name) => name.startsWith(RUN_FOLDER_PREFIX))
    .map((name) => join(tmpdir(), name))
    .filter((folder) => lstatSync(folder, { throwIfNoEntry: false })?.uid === process.getuid?.())
    .map((folder) => join(folder, file));
  return (text) => {
    const line = `${JSON.stringify([resource, text] satisfies ProgressLine)}\n`;
    for (const path of paths.filter((path) => existsSync(path))) appendFileSync(path, line);
  };
}
