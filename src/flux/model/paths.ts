import { posix } from "node:path";

export function isRemoteResource(resource: string): boolean {
  return /^([a-z+]+:\/\/|[\w.-]+@[\w.-]+:|git@|git::|github\.com[/:])/.test(resource);
}

/** A Kustomization's `spec.path` in any spelling, as `a/b`. The root of the source is the empty string. */
export function normalizeSpecPath(path = ""): string {
  return posix.join("/", path, "/").slice(1, -1);
}

export function samePath(a: string | undefined, b: string | undefined): boolean {
  return normalizeSpecPath(a) === normalizeSpecPath(b);
}

/** `path` as seen from `folder`. Both are given from the root of the source. */
export function relativePath(folder: string, path: string): string {
  return posix.relative(`/${folder}`, `/${path}`);
}
