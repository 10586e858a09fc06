import { existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { decodeText } from "../lib/decode-text";
import { environment, homeFolder } from "../lib/environment";
import { Failure } from "../lib/failure";
import { isObject, type JsonObject } from "../lib/json";
import { parseYaml } from "../lib/yaml/parse";

const MAX_BYTES = 16 * 2 ** 20;

export interface KubeconfigFile {
  readonly config: JsonObject;
  /** The folder that relative paths in the file are resolved against. */
  readonly base: string;
}

export function badKubeconfig(cause: string, remedy: string, evidence?: string[]): Failure {
  return new Failure({ code: "bad-kubeconfig", cause, evidence, remedy });
}

/** Loads the `kubeconfig` argument. As in the Kubernetes provider, it is a path if that file exists, else contents. */
export function loadGiven(pathOrContents: string): KubeconfigFile {
  // Unlike kubectl, the provider resolves relative paths against the working directory, not the file's folder.
  const base = environment().cwd;
  const path = resolve(base, pathOrContents.replace(/^~(?=$|\/)/, homeFolder));
  if (existsSync(path)) return { config: parseFile(path), base };
  if (/\n|:\s|^\s*\{/.test(pathOrContents.trim())) return { config: parse(pathOrContents, "`kubeconfig`"), base };

  // The errors omit the value, since it may be a token or a kubeconfig in base64.
  const encoded = /\bclusters"?:/.test(Buffer.from(pathOrContents, "base64").toString());
  if (encoded) throw badKubeconfig("`kubeconfig` is encoded in base64.", "Decode it first.");
  throw badKubeconfig(
    "`kubeconfig` is neither the path of a file that exists nor a kubeconfig's contents.",
    `Correct it. A relative path starts at ${base}, and a list of paths works only in KUBECONFIG.`,
  );
}

/** The files that kubectl would read, in order of precedence. */
export function loadAmbient(): KubeconfigFile[] {
  const listed = environment().variables.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const paths = listed.length > 0 ? listed : [join(homeFolder(), ".kube", "config")];
  const present = paths.map((path) => resolve(environment().cwd, path)).filter((path) => existsSync(path));
  if (present.length === 0) {
    throw badKubeconfig(
      `There is no kubeconfig ${listed.length > 0 ? "at any path in KUBECONFIG" : "at ~/.kube/config"}.`,
      "Set `kubeconfig`, or point KUBECONFIG at the file that holds the context.",
    );
  }
  return present.map((path) => ({ config: parseFile(path), base: dirname(path) }));
}

/** Reads a kubeconfig or a file that it names. Errors say `what` and omit the path, which may be a pasted key. */
export function readFile(path: string, what: string): Buffer {
  let reason = `it is larger than ${MAX_BYTES / 2 ** 20} MiB`;
  try {
    if (statSync(path).size <= MAX_BYTES) return readFileSync(path);
  } catch (error) {
    reason = (error as NodeJS.ErrnoException).code ?? "unknown error";
  }
  throw badKubeconfig(
    `${what} cannot be read: ${reason}.`,
    "Give an absolute path to a readable file. In a kubeconfig passed as `kubeconfig`, the Kubernetes provider " +
      `starts relative paths at ${environment().cwd}.`,
  );
}

function parseFile(path: string): JsonObject {
  return parse(decodeText(readFile(path, "The kubeconfig")), path);
}

function parse(text: string, where: string): JsonObject {
  const refuse = (fault: string): Failure =>
    badKubeconfig(`${where} is not a kubeconfig: ${fault}.`, "Correct it until `kubectl config view` accepts it.");
  if (text.length > MAX_BYTES) throw refuse(`it is larger than ${MAX_BYTES / 2 ** 20} MiB`);
  const config = parseYaml(text, refuse)[0]?.value ?? {};
  if (!isObject(config)) throw refuse("it is not a YAML or JSON object");
  return config;
}
