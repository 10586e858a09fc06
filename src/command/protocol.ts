import { sha256 } from "../lib/digest";
import type { Environment } from "../lib/environment";

// The program does the work of its Commands itself. A Command runs client.ts, which asks the program for that work and
// waits. So Pulumi orders the work, shows it, stores its result and cancels it, and the state needs no code or credential.

/** Starts the name of each program's folder in the temporary directory. */
export const RUN_FOLDER_PREFIX = "flux-bootstrap-run-";

/** The variable of a Command whose change makes it run again. */
export const RERUN_TOKEN = "FLUX_BOOTSTRAP_STAMP";

/** Where on loopback a program listens, and the secret that it accepts for one request. */
export interface Address {
  readonly port: number;
  readonly secret: string;
}

/**
 * What a client is started with. An invoke is given the address. The address differs in each run and would show as a diff,
 * so a Command has only a key, and finds the address in the program's folder.
 */
export type Call = { readonly address: Address } | { readonly key: string };

/** The file that holds the address. It tells apart stacks of the same name that are updated at the same time. */
export function addressFile(key: string, rerunToken: string | undefined, { cwd, variables }: Environment): string {
  return sha256(JSON.stringify([key, rerunToken, cwd, variables.KUBECONFIG]));
}

export interface ClientRequest {
  readonly secret: string;
  /** What the Command printed when it last succeeded. */
  readonly stdout?: string;
  /** Only an invoke sends this, since an address in a file may be that of a killed run. */
  readonly environment?: Environment;
}

/** What the client prints. It fails if there is a `stderr`. */
export interface Reply {
  readonly stdout?: string;
  readonly stderr?: string;
}

/**
 * The state stores a Command's output in this form, so later releases must be able to read it. Pulumi's diff hides a key that
 * starts with two underscores.
 */
export const toStdout = (output: unknown, code?: string): string => JSON.stringify({ output, __code: code });
export const fromStdout = (stdout = ""): unknown => (JSON.parse(stdout || "{}") as { output?: unknown }).output;
