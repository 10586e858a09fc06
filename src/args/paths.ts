import { posix } from "node:path";
import { isRemoteResource } from "../flux/model/paths";
import { isRange } from "../flux/model/semver";
import { InvalidValue, trimmed } from "../lib/invalid-value";

const invalid = (text: string, reason: string): InvalidValue => new InvalidValue(`${JSON.stringify(text)} ${reason}`);

/** A folder of the repository in the form `a/b`. The repository's root is the empty string. */
export function normalizePath(text: string): string {
  const isLocal = /^([a-z]:[\\/]|~)/i.test(text.trim());
  if (isLocal) throw invalid(text, "is a path on this machine; give one inside the repository");
  const parts = segments(text);
  if (parts.includes("..")) throw invalid(text, 'contains ".."; write it from the repository root');
  return parts.join("/");
}

/** An entry of a kustomization's `resources`: a relative path, or a remote base, which is kept as it is. */
export function normalizeResource(text: string): string {
  if (/:\/\/[^/]*:[^/]*@/.test(text)) throw new InvalidValue("holds a credential, which would be committed; remove it");
  if (isRemoteResource(trimmed(text))) return text.trim();
  const path = posix.normalize(segments(text).join("/"));
  if (path === ".") throw invalid(text, "is the sync path itself; list what is inside it");
  return path;
}

function segments(text: string): string[] {
  const path = text.trim();
  if (/\p{Cc}/u.test(path)) throw invalid(text, "contains a control character; remove it");
  const parts = path.split(/[\\/]/).filter((part) => part !== "" && part !== ".");
  if (parts.some((part) => part.toLowerCase() === ".git")) {
    throw invalid(text, 'goes through ".git", which Git cannot store; choose another folder');
  }
  return parts;
}

export const normalizeBranch = gitRefName("refs/heads/", 'a branch; write it like "main"');
export const normalizeRef = gitRefName("refs/heads/", 'a ref; write it like "refs/pull/12/head"');
export const normalizeTag = gitRefName("refs/tags/", 'a tag; write it like "v1.4.0"');

/** The rules of `git check-ref-format --branch`. */
function gitRefName(prefix: string, what: string): (text: string) => string {
  return (text) => {
    const name = trimmed(text).replace(new RegExp(`^${prefix}`), "");
    if (/^$|^[-/]|^(@|HEAD)$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$/u.test(name)) {
      throw invalid(text, `is not a name that Git allows for ${what}`);
    }
    return name;
  };
}

export function normalizeRange(text: string): string {
  if (text.length <= 512 && isRange(text)) return text.trim();
  throw invalid(text, 'is not a semver range; write it like "1.x" or ">=1.2.0 <2.0.0"');
}
