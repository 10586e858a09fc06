import { matchesName } from "../../lib/glob";
import type { FileEntry } from "./file-tree";

/** One line of `spec.ignore` or of a .sourceignore. Flux reads these in its own way, which is not quite Git's. */
export interface IgnorePattern {
  /** The number of names in the path of the folder that the pattern is read from. */
  readonly depth: number;
  readonly includes: boolean;
  readonly foldersOnly: boolean;
  /** The text between the slashes. */
  readonly parts: readonly string[];
}

export function patternsIn(text: string, folder: string): IgnorePattern[] {
  const lines = text.split(/\r?\n|\r$/).filter((line) => /\P{White_Space}/u.test(line) && !line.startsWith("#"));
  return lines.map((line) => {
    const pattern = line.replace(/^!/, "");
    const trimmed = pattern.endsWith("\\ ") ? pattern : pattern.replace(/ +$/, "");
    return {
      depth: folder === "" ? 0 : folder.split("/").length,
      includes: line.startsWith("!"),
      foldersOnly: trimmed.endsWith("/"),
      parts: trimmed.replace(/\/$/, "").split("/"),
    };
  });
}

/** The last pattern that matches decides. `patterns` must come from folders above the entry. */
export function isIgnored(
  { path, kind }: Pick<FileEntry, "path" | "kind">,
  patterns: readonly IgnorePattern[],
): boolean {
  const names = path.split("/");
  const decisive = patterns.findLast(({ depth, foldersOnly, parts }) => {
    const end = endOfMatch(names, depth, parts);
    return end > depth && !(foldersOnly && kind !== "folder" && end === names.length);
  });
  return decisive?.includes === false;
}

/** The index after the last of `names` that `parts` match from `start` on, or 0. A match covers all that lies below it. */
function endOfMatch(names: readonly string[], start: number, parts: readonly string[]): number {
  const hasSlash = parts.length > 1;
  let end = start;
  for (const [index, part] of parts.entries()) {
    // A last `**` asks for nothing more, so `a/**` matches `a` itself, even a file.
    if (hasSlash && (part === "" || part === "**")) continue;
    if (hasSlash && part.includes("**")) return 0;
    // After `**`, Flux takes the first name that matches, and never tries a later one.
    const maySkip = !hasSlash || parts[index - 1] === "**";
    const found = names.slice(end, maySkip ? undefined : end + 1).findIndex((name) => matchesName(name, part));
    if (found < 0) return 0;
    end += found + 1;
  }
  return end;
}
