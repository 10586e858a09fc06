import { InvalidValue } from "../../lib/invalid-value";
import type { Json, JsonObject } from "../../lib/json";

// The syntax of `helm --set`, which a `targetPath` and its value follow.

const MAX_INDEX = 65_536;

const unescaped = (text: string): string => text.replace(/\\(.)/gs, "$1");

/** The parts of `text` between the separators that no backslash escapes. */
function split(text: string, separator: "," | "."): string[] {
  return text.split(new RegExp(String.raw`(?<=(?:^|[^\\])(?:\\\\)*)[${separator}]`));
}

/** Throws an `InvalidValue`, whose message holds no value. */
export function parseSetValue(text: string, literal = false): Json {
  if (literal) return text;
  const isQuoted = /^(['"]).*\1$/s.test(text);
  const bare = isQuoted ? text.replace(/^['"]+|['"]+$/g, "") : text;
  const read = (part: string): Json => (isQuoted ? unescaped(part) : typed(unescaped(part)));
  if (/^\{.*\}$/s.test(bare)) return split(bare.slice(1, -1), ",").map(read);
  if (!bare.startsWith("{") && split(bare, ",").length === 1) return read(bare);
  throw new InvalidValue("holds a comma or a brace that Helm would not take as text; escape it with a backslash");
}

function typed(text: string): Json {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase()) as Json;
  return /^(0|[1-9]\d*|[-+]\d+)$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : text;
}

/** Sets a path such as `a.b[0].c` in place. */
export function setAt(values: JsonObject, path: string, value: Json): void {
  const keys = split(path, ".").flatMap((part) => {
    const [, name = "", indexes = ""] = /^(.*?)((?:\[\d+\])*)$/s.exec(part) ?? [];
    return [unescaped(name), ...(indexes.match(/\d+/g) ?? []).map(Number)];
  });
  let parent: object = values;
  for (const [at, key] of keys.entries()) {
    if (typeof key === "number" && key > MAX_INDEX) throw new InvalidValue(`goes to an index above ${MAX_INDEX}`);
    const next = keys[at + 1];
    const existing: unknown = Object.getOwnPropertyDescriptor(parent, key)?.value;
    const member = next === undefined ? value : (existing ?? (typeof next === "number" ? [] : {}));
    // An assignment would follow `__proto__`.
    Object.defineProperty(parent, key, { value: member, enumerable: true, writable: true, configurable: true });
    if (next === undefined) return;
    if (typeof member !== "object" || Array.isArray(member) !== (typeof next === "number"))
      throw new InvalidValue(`cannot go to ${path}, since another value is in the way`);
    parent = member as object;
  }
}
