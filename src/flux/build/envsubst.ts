import { matchesName } from "../../lib/glob";
import { InvalidValue } from "../../lib/invalid-value";

/** Gives the value of a variable. `hasDefault` says that the expression has a default for an empty value. */
export type Lookup = (name: string, hasDefault: boolean) => string;

/** What follows `${`: an optional `#` for the length, the name, and the operator. */
const HEAD = /(#?)([\p{L}\p{Nd}_]+)(:[-=?+]|[=:]|[,^]{1,2}|\/[/#%]?|##?|%%?|(?=\}))/uy;

/** Expands `${…}` as Flux's envsubst does. `$name` stays as it is, and `$$` gives `$`. */
export function envsubst(template: string, lookup: Lookup): string {
  let at = 0;

  /** Expands text up to the first character in `stops`, or to the end when `stops` is empty. */
  function text(stops: string, escapes: RegExp | undefined): string {
    let result = "";
    while (at < template.length && !stops.includes(template.charAt(at))) {
      const pair = template.slice(at, at + 2);
      if (pair === "${") {
        at += 2;
        result += variable();
      } else {
        if (escapes?.test(pair)) at++;
        result += template.charAt(at++);
      }
    }
    return result;
  }

  function variable(): string {
    HEAD.lastIndex = at;
    const [head, length, name = "", operator = ""] = HEAD.exec(template) ?? [];
    if (head === undefined) throw new InvalidValue("holds a ${…} that Flux cannot parse");
    at += head.length;
    const isReplace = operator.startsWith("/");
    const escapes = isReplace ? /\$\$|\\[/\\]/ : undefined;
    const separator = isReplace ? "/" : operator === ":" ? ":" : "";
    const first = text(isReplace ? "/" : `}${separator}`, escapes);
    while (template.charAt(at) === separator && at < template.length) at++;
    const second = text("}", escapes);
    if (template.charAt(at++) !== "}") throw new InvalidValue("holds a ${ without its closing brace");
    const hasDefault = /^(=|:.)$/.test(operator);
    const value = lookup(name, hasDefault);
    if (length) return String(Buffer.byteLength(value));
    return hasDefault ? value || first : applyOperator(operator, value, first, second);
  }

  return text("", /\$\$/);
}

function applyOperator(operator: string, value: string, first: string, second: string): string {
  switch (operator) {
    case ",":
      return value.replace(/^./u, (letter) => letter.toLowerCase());
    case ",,":
      return value.toLowerCase();
    case "^":
      return value.replace(/^./u, (letter) => letter.toUpperCase());
    case "^^":
      return value.toUpperCase();
    case ":":
      return substring(value, first, second);
    case "/":
      return value.replace(first, () => second);
    case "//":
      return value.replaceAll(first, () => second);
    // Flux leaves the value alone when these two have no replacement.
    case "/#":
      return second && value.startsWith(first) ? second + value.slice(first.length) : value;
    case "/%":
      return second && value.endsWith(first) ? value.slice(0, value.length - first.length) + second : value;
    default:
      return /^[#%]/.test(operator) ? trim(value, first, operator) : value;
  }
}

function substring(value: string, offset: string, length: string): string {
  if (!/^[-+]?\d+$/.test(offset) || !/^([-+]?\d+)?$/.test(length)) return value;
  const rest = Buffer.from(value).subarray(Number(offset));
  return (length === "" ? rest : rest.subarray(0, Number(length))).toString();
}

/** Removes the shortest (`#`, `%`) or the longest (`##`, `%%`) prefix or suffix that matches `glob` and is not empty. */
function trim(value: string, glob: string, operator: string): string {
  // For a suffix, Flux reverses the pattern as plain text, which breaks each class and each escape in it.
  const oriented = (text: string): string => (operator.startsWith("#") ? text : Array.from(text).reverse().join(""));
  const [bytes, pattern] = [Buffer.from(oriented(value)), oriented(glob)];
  const lengths = Array.from(bytes, (_, index) => index + 1);
  if (operator.length === 2) lengths.reverse();
  const length = lengths.find((candidate) => matchesName(bytes.subarray(0, candidate).toString(), pattern));
  return oriented(bytes.subarray(length).toString());
}
