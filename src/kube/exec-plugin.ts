import { execFile, type ExecFileException } from "node:child_process";
import { environment } from "../lib/environment";
import { Failure } from "../lib/failure";
import { type JsonObject, objectsAt, tryParseJson } from "../lib/json";

/** A kubeconfig's `exec`: a program that prints a credential, as on EKS, GKE and AKS. */
export interface ExecPlugin {
  readonly apiVersion: string;
  readonly command: string;
  readonly args: string[];
  readonly env: Record<string, string>;
  readonly installHint?: string;
  /** Set when the kubeconfig has `provideClusterInfo`. */
  readonly cluster?: JsonObject;
}

export interface ExecCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  /** Epoch milliseconds. */
  readonly expires: number;
}

/** Long enough for a login in the browser. */
const TIMEOUT = 120_000;
const MAX_OUTPUT = 2 ** 20;
/** A plugin that prints to stderr and then is silent for this long is waiting for the user, as with a device code. */
const PROMPT_AFTER_MS = 1000;

/** Runs the plugin once. Errors quote its redacted stderr, and never its stdout, which holds the credential. */
export async function runPlugin(
  plugin: ExecPlugin,
  redact: (text: string) => string,
  signal: AbortSignal,
  report?: (line: string) => void,
): Promise<ExecCredential> {
  const { apiVersion, command, cluster } = plugin;
  const info = JSON.stringify({ kind: "ExecCredential", apiVersion, spec: { cluster, interactive: false } });
  const env = { ...environment().variables, ...plugin.env, KUBERNETES_EXEC_INFO: info };
  const [error, stdout, stderr] = await new Promise<[ExecFileException | null, string, string]>((resolve) => {
    const options = { env, cwd: environment().cwd, signal, timeout: TIMEOUT, maxBuffer: MAX_OUTPUT };
    let printed = "";
    let prompt: NodeJS.Timeout | undefined;
    const child = execFile(command, plugin.args, options, (...outcome) => {
      clearTimeout(prompt);
      resolve(outcome);
    });
    child.stdin?.end();
    child.stderr?.on("data", (text: string) => {
      printed += text;
      clearTimeout(prompt);
      prompt = setTimeout(() => report?.(`${command} says: ${redact(printed).slice(-800)}`), PROMPT_AFTER_MS);
    });
  });

  const failed = (
    what: string,
    remedy = "Log in again, and check that kubectl works with this kubeconfig.",
  ): Failure => {
    const lastLines = redact(stderr).split(/\r?\n/).filter(Boolean).slice(-10);
    const evidence = lastLines.map((line) => line.slice(0, 500));
    const cause = `The kubeconfig's exec plugin ${command} ${what}.`;
    return new Failure({ code: "credentials-failed", cause, evidence, remedy, retryForSeconds: 15 });
  };
  if (error?.code === "ENOENT") throw failed("is not installed", plugin.installHint?.trim() ?? "Install it on PATH.");
  if (error) throw failed(describeExit(error));

  const printed = tryParseJson(stdout.trim());
  if (printed === undefined) throw failed("did not print JSON");
  const [credential] = objectsAt(printed);
  if (credential?.apiVersion !== apiVersion) {
    const remedy = "Update the plugin, or the kubeconfig's apiVersion.";
    throw failed(`did not print an ExecCredential of ${apiVersion}`, remedy);
  }
  const field = (name: string): string | undefined => {
    const value = objectsAt(credential, "status")[0]?.[name];
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  const [token, cert, key] = [field("token"), field("clientCertificateData"), field("clientKeyData")];
  if (!cert !== !key || !(token ?? cert)) throw failed("printed neither a token nor a certificate with its key");
  return { token, cert, key, expires: Date.parse(field("expirationTimestamp") ?? "") || Infinity };
}

/** Node's own message would quote the arguments, which can hold a client secret. */
function describeExit({ code, killed, signal }: ExecFileException): string {
  if (typeof code === "number") return `exited with status ${code}`;
  if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return `printed more than ${MAX_OUTPUT / 2 ** 20} MiB`;
  if (code) return `could not be run (${code})`;
  return killed ? `did not finish in ${TIMEOUT / 1000}s` : `was ended by ${signal ?? "a signal"}`;
}
