import { InvalidValue, trimmed } from "./invalid-value";

/**
 * Undoes what editors and template literals do to pasted text: a BOM, CRLF, an indent.
 * Every line keeps its number.
 */
export function normalizePastedText(pasted: string): string {
  const text = pasted.replace(/^\uFEFF+/, "").replace(/\r\r\n|\r\n?/g, "\n");
  // Comments do not count towards the indent, because they often start in the first column.
  const indent = /^[ \t]*(?=[^\s#])/m.exec(text)?.[0];
  if (!indent) return text;
  const lines = text.split("\n");
  if (!lines.every((line) => line.startsWith(indent) || /^\s*(#|$)/.test(line))) return text;
  return lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line.trimStart())).join("\n");
}

/** Normalizes pasted text and removes the blank lines around it. Refuses empty text. */
export function normalizeBlock(text: string): string {
  trimmed(text);
  return normalizePastedText(text)
    .replace(/^\s*\n/, "")
    .trimEnd();
}

/** Restores line breaks that were escaped for JSON or an environment variable, and cleans up Unicode spaces. */
export function unescapeLines(text: string): string {
  return normalizePastedText(text.replace(/(\\r)?\\n/g, "\n"))
    .replace(/[\u200b-\u200d\u2060\uFEFF]/g, "")
    .replace(/[^\S\n]/g, " ");
}

/** Refuses PEM, YAML or JSON that is still in base64, as `kubectl get secret` and many CI systems print it. */
export function refuseBase64(text: string): void {
  if (/^\s*(LS0tLS1CRUdJT|YXBpVmVyc2lvbjo|eyJ)[\w+/=\s]*$/.test(text))
    throw new InvalidValue("is in base64; decode it first");
}
