import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { sha256 } from "../../lib/digest";
import { environment, homeFolder } from "../../lib/environment";
import type { Release } from "./release";

// An entry is a line with a digest, then the parsed release as JSON, which reads a hundred times faster than YAML.
// The cache only saves time, so a failed read counts as a miss and a failed write is ignored.

/** Increase this number when `Release` changes shape or meaning. */
const FORMAT = 1;

function entryPath(key: string): string {
  const configured = environment().variables.XDG_CACHE_HOME;
  const root = configured && isAbsolute(configured) ? configured : join(homeFolder(), ".cache");
  return join(root, "pulumi-flux-bootstrap", `releases-${FORMAT}`, key);
}

export async function readCache(key: string): Promise<Release | undefined> {
  try {
    const [digest, json = ""] = (await readFile(entryPath(key), "utf8")).split("\n");
    return digest === sha256(json) ? (JSON.parse(json) as Release) : undefined;
  } catch {
    return undefined;
  }
}

export async function writeCache(key: string, release: Release): Promise<void> {
  const json = JSON.stringify(release);
  let temporary: string | undefined;
  try {
    const path = entryPath(key);
    temporary = `${path}.${randomUUID()}`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(temporary, `${sha256(json)}\n${json}`);
    await rename(temporary, path);
  } catch {
    if (temporary) await rm(temporary, { force: true }).catch(() => undefined);
  }
}
