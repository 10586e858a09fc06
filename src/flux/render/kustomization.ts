import { isMap, isNode, isScalar, isSeq, parseAllDocuments } from "yaml";
import type { Failure } from "../../lib/failure";
import { canonicalJson, isObject, type Json } from "../../lib/json";
import { emitYaml } from "../../lib/yaml/emit";
import { parseYaml } from "../../lib/yaml/parse";
import { badKustomization, type TextFile, listIn, readKustomization } from "../build/kustomization";

export const EMPTY_KUSTOMIZATION = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";

const BEGIN = "# BEGIN flux-bootstrap: Pulumi rewrites the lines up to END";
const END = "# END flux-bootstrap";
/** A marker that is indented much further than the first is text inside a patch. */
const MANAGED = /^( *)# BEGIN flux-bootstrap.*\r?\n([^]*?)^(?!\1 {4}) *# END flux-bootstrap.*(?:\r?\n|$)/m;

/** Tries only the first BEGIN marker, because a search from each of many would take quadratic time. */
function managedBlock(text: string): RegExpExecArray | null {
  const sticky = new RegExp(MANAGED, "my");
  sticky.lastIndex = text.search(/^ *# BEGIN flux-bootstrap/m);
  return sticky.exec(text);
}

/** Makes `entries` our part of the list under `key`. An entry that somebody already wrote by hand is not repeated. */
export function withManagedEntries(file: TextFile, key: string, entries: readonly Json[]): string {
  const block = managedBlock(file.text);
  const withBlock = (text: string): string =>
    block ? file.text.slice(0, block.index) + text + file.text.slice(block.index + block[0].length) : file.text;
  const rest = { path: file.path, text: withBlock("") };
  if (/^ *# (BEGIN|END) flux-bootstrap/m.test(rest.text))
    throw badKustomization(file, "has a BEGIN marker without an END marker, or the reverse, or a second pair");
  const content = readKustomization(rest);
  const theirs = listIn(content, key).map(comparable);
  const ours = entries.filter((entry) => !theirs.includes(comparable(entry)));

  if (ours.length === 0) return block !== null && content[key] === null ? withoutEmptyKey(rest, key) : rest.text;
  const lines = [BEGIN, ...toLines(ours), END];
  const indent = /^( *)- /m.exec(block?.[2] ?? "")?.[1] ?? "";
  const text = block ? withBlock(layOut(file, lines, indent)) : insert(file, key, lines);
  const edited = verified({ path: file.path, text }, key, theirs.length + ours.length);
  // A formatter may have reformatted our lines. If we changed them back, the formatter and we would commit in turns.
  const same = canonicalJson(readKustomization(file)) === canonicalJson(readKustomization({ path: file.path, text }));
  return same ? file.text : edited;
}

function withoutEmptyKey(file: TextFile, key: string): string {
  return file.text.replace(new RegExp(`(?<=^\\uFEFF?)${margin(file)}${key}:[ \\t]*(\\r?\\n|$)`, "m"), "");
}

/** Adds entries without markers, so that no later run removes them. */
export function withEntries(file: TextFile, key: string, entries: readonly Json[]): string {
  if (entries.length === 0) return file.text;
  const count = listIn(readKustomization(file), key).length + entries.length;
  return verified({ path: file.path, text: insert(file, key, toLines(entries)) }, key, count);
}

/** Removes a file that `withEntries` has added to `resources`. */
export function withoutResource(file: TextFile, name: string): string {
  const entries = listIn(readKustomization(file), "resources");
  const others = entries.filter((entry) => comparable(entry) !== comparable(name));
  if (others.length === entries.length) return file.text;
  const line = new RegExp(String.raw`^ *- +["']?(\./)?${name.replaceAll(".", "\\.")}["']? *(#.*)?(\r?\n|$)`, "gm");
  return verified({ path: file.path, text: file.text.replace(line, "") }, "resources", others.length);
}

/** Puts `lines` at the start of the list under `key`. It edits the text, so that every other byte stays as it is. */
function insert(file: TextFile, key: string, lines: readonly string[]): string {
  const text = /(^|\n)$/.test(file.text) ? file.text : file.text + layOut(file, [""]);
  const document = parseAllDocuments(text, { uniqueKeys: false }).find(({ contents }) => isMap(contents));
  const contents = document?.contents;
  const pair = isMap(contents)
    ? contents.items.find((item) => isScalar(item.key) && item.key.value === key)
    : undefined;
  if (!pair || !isNode(pair.key)) {
    // The key is new. It goes at the end of the document, before a closing `...` or `---`.
    const from = contents?.range[0] ?? text.length;
    const at = from + text.slice(from).search(/^(---|\.\.\.)\s|(?![^])/m);
    return text.slice(0, at) + layOut(file, [`${key}:`, ...lines], margin(file)) + text.slice(at);
  }

  const afterKey = text.indexOf("\n", pair.key.range[1]) + 1;
  const [start = 0, end = 0] = (isNode(pair.value) && pair.value.range) || [];
  if (isSeq(pair.value) && !pair.value.flow) {
    const indent = " ".repeat(start - text.lastIndexOf("\n", start) - 1);
    return text.slice(0, afterKey) + layOut(file, lines, indent) + text.slice(afterKey);
  }
  if (!isSeq(pair.value) && readKustomization(file)[key] !== null)
    throw badKustomization(file, `has a "${key}" that is not a list`);
  // The value is a flow sequence such as `[a, b]`, or empty. Lines cannot be added to either, so it is rewritten with dashes.
  if (/(^|\s)#/.test(text.slice(start, end)))
    throw badKustomization(file, `has comments inside the brackets of "${key}"`);
  const theirs = toLines(listIn(readKustomization(file), key));
  const afterValue = text.indexOf("\n", end) + 1;
  const keyLine = text.slice(0, start).trimEnd() + text.slice(end, afterValue).replace(/^(?=#)/, " ");
  return keyLine + layOut(file, [...lines, ...theirs], margin(file)) + text.slice(afterValue);
}

/** The indent of the top-level keys. */
function margin({ text }: TextFile): string {
  return /^\uFEFF?( *)["'\w]/m.exec(text)?.[1] ?? "";
}

function toLines(entries: readonly Json[]): string[] {
  return entries.length === 0
    ? []
    : emitYaml([...entries])
        .trimEnd()
        .split("\n");
}

function layOut({ text }: TextFile, lines: readonly string[], indent = ""): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  return lines.map((line) => (line === "" ? "" : indent) + line + newline).join("");
}

/** Makes entries equal that differ only in a final line feed (`|` and `|-`) or in how a path is written (`./a/` and `a`). */
function comparable(entry: Json): string {
  return canonicalJson(entry)
    .replace(/\\n"/g, '"')
    .replace(/^"\.\/|\/"$/g, '"');
}

function verified(file: TextFile, key: string, count: number): string {
  const refuse = (): Failure => badKustomization(file, `is laid out so that "${key}" cannot be edited`);
  const content = parseYaml(file.text, refuse)[0]?.value;
  if (isObject(content) && listIn(content, key).length === count) return file.text;
  throw refuse();
}
