// Flux has two dialects of globs. Neither throws: a malformed pattern matches nothing.

const GO_MEMBER = String.raw`(?:\\[^]|[^\\\]-])`;
const GO_TOKEN = new RegExp(String.raw`\*+|\\[^]|\[(?:\^|(?!\^))(?:${GO_MEMBER}(?:-${GO_MEMBER})?)+\]|[^\\[]`, "guy");
const DOUBLESTAR_TOKEN = /\*\*?|\\[^]|\[(?:[!^]|(?![!^]))(?:\\[^]|[^\\\]])+\]|[^\\[]/guy;

/** As Go's `path.Match` for one name: `*`, `?`, `\` and classes, which only `^` negates. A slash is not special. */
export function matchesName(name: string, pattern: string): boolean {
  if (!/[*?[\\]/.test(pattern)) return name === pattern;
  const tokens = tokensOf(pattern, GO_TOKEN);
  if (!tokens) return false;
  const characters = Array.from(name);
  // The lengths of the prefixes of `name` that the tokens so far can match.
  let ends = [0];
  for (const token of tokens) {
    const [shortest] = ends;
    if (shortest === undefined) return false;
    ends = token.startsWith("*")
      ? Array.from({ length: characters.length - shortest + 1 }, (_, index) => shortest + index)
      : ends.filter((end) => matchesCharacter(characters[end], token, "go")).map((end) => end + 1);
  }
  return ends.includes(characters.length);
}

/** As the Go module doublestar: `**` between slashes spans folders, braces list choices, and `!` negates a class too. */
export function matchesGlob(path: string, glob: string): boolean {
  const characters = Array.from(path);
  return choicesOf(glob)?.some((tokens) => matchesPath(characters, tokens)) ?? false;
}

export function isValidGlob(glob: string): boolean {
  return choicesOf(glob) !== undefined;
}

function matchesPath(characters: readonly string[], tokens: readonly string[]): boolean {
  const tried = new Set<string>();
  function matchesFrom(at: number, index: number): boolean {
    if (at === characters.length) return /^(\*|\/?\*\*\/?)?$/.test(tokens.slice(index).join(""));
    const [token, character, key] = [tokens[index], characters[at], `${at} ${index}`];
    if (token === undefined || tried.has(key)) return false;
    tried.add(key);
    if (token === "**" && (tokens[index - 1] ?? "/") === "/" && (tokens[index + 1] ?? "/") === "/") {
      const afterSlash = characters.indexOf("/", at) + 1;
      if (index === tokens.length - 1 || matchesFrom(at, index + 2)) return true;
      return afterSlash > 0 && matchesFrom(afterSlash, index);
    }
    if (token.startsWith("*"))
      return (
        matchesFrom(at, index + 1) ||
        (character !== "/" && matchesFrom(at + 1, at + 1 === characters.length ? index + 1 : index))
      );
    if (token === "?" && character === "/") return false;
    return matchesCharacter(character, token, "doublestar") && matchesFrom(at + 1, index + 1);
  }
  return matchesFrom(0, 0);
}

/** The tokens of each pattern that the braces stand for, or `undefined` when the glob is malformed. */
function choicesOf(glob: string): string[][] | undefined {
  const expand = (tokens: string[]): string[][] | undefined => {
    const open = tokens.lastIndexOf("{");
    if (open < 0) return tokens.includes("}") ? undefined : [tokens];
    const close = tokens.indexOf("}", open);
    if (close < 0) return undefined;
    const choices: string[][] = [[]];
    for (const token of tokens.slice(open + 1, close)) {
      if (token === ",") choices.push([]);
      else choices.at(-1)?.push(token);
    }
    const expanded = choices.map((choice) => expand(tokens.toSpliced(open, close - open + 1, ...choice)));
    return expanded.every((patterns) => patterns !== undefined) ? expanded.flat() : undefined;
  };
  const tokens = tokensOf(glob, DOUBLESTAR_TOKEN);
  return tokens && expand(tokens);
}

function tokensOf(pattern: string, token: RegExp): string[] | undefined {
  const tokens = pattern.match(token) ?? [];
  return tokens.join("") === pattern ? tokens : undefined;
}

function matchesCharacter(character: string | undefined, token: string, dialect: "go" | "doublestar"): boolean {
  if (character === undefined) return false;
  if (!token.startsWith("[")) return token === "?" || character === token.replace(/^\\/, "");
  const isNegated = token.startsWith("[^") || (dialect === "doublestar" && token.startsWith("[!"));
  const code = (text: string): number => text.codePointAt(0) ?? 0;
  const ranges = [...token.slice(isNegated ? 2 : 1, -1).matchAll(/\\?([^])(?:-\\?([^]))?/gu)];
  const isListed = ranges.some(
    ([, low = "", high = low]) =>
      // Only doublestar takes the start of an empty range, such as `a-Z`, for a member.
      (dialect === "doublestar" && character === low) ||
      (code(low) <= code(character) && code(character) <= code(high)),
  );
  return isListed !== isNegated;
}
