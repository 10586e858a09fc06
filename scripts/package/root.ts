import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(__dirname, "..", "..");

/** Reads a file of the checkout. A missing file reads as empty. */
export function readCommitted(path: string): string {
  return existsSync(join(ROOT, path)) ? readFileSync(join(ROOT, path), "utf8") : "";
}

export function packageVersion(): string {
  return (JSON.parse(readCommitted("package.json")) as { version: string }).version;
}
