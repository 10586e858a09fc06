import { InvalidValue } from "../lib/invalid-value";
import { canonicalJson, isObject } from "../lib/json";
import { refuseBase64 } from "../lib/pasted-text";
import { hasUnknown, UNKNOWN, whenKnown } from "../lib/unknown";
import { readYaml } from "../lib/yaml/parse";
import { credential, type Field, textOrSecret } from "./fields";

/** A path stays as written, so that it means the same on every machine. Contents are normalized to JSON. */
export const kubeconfig: Field<string> = (value, path, validation) => {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== "string" || hasUnknown(value)) {
    return whenKnown(value, () => validation.attempt(path, () => fromContents(value)) ?? UNKNOWN);
  }
  const isPath = /^[^\r\n{]+$/.test(value.trim()) && !value.includes(": ");
  return (isPath ? textOrSecret(fromPath) : credential(fromText))(value, path, validation);
};

function fromPath(path: string): string {
  refuseBase64(path);
  return path.trim();
}

function fromText(contents: string): string {
  refuseBase64(contents);
  return fromContents(readYaml(contents));
}

function fromContents(contents: unknown): string {
  if (isObject(contents) && Array.isArray(contents.clusters)) return canonicalJson(contents);
  throw new InvalidValue("lists no clusters; pass a kubeconfig's contents or its path");
}
