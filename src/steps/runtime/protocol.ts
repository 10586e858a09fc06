// What the program and a step's process send to each other.

/** Sent on stdin, which Pulumi always treats as a secret. */
export interface Envelope<Input> {
  readonly input: Input;
  /** A command with `progress` reads this from the program's folder, so that a new timeout does not run it again. */
  readonly timeoutSeconds?: number;
  /** Where a command reports its progress. Without this, a step reports on stderr. */
  readonly progress?: ProgressAddress;
}

/** Starts the name of each program's folder in the temporary directory. */
export const RUN_FOLDER_PREFIX = "flux-bootstrap-run-";

export interface ProgressAddress {
  /** The name of a file in the program's folder. Each line is a `ProgressLine` in JSON. */
  readonly file: string;
  readonly resource: string;
}

export const timeoutFile = (progressFile: string): string => `${progressFile}.timeout`;

export type ProgressLine = readonly [resource: string, text: string];

/** Inputs that are sent as environment variables, because a preview should show them. */
export const VARIABLES = { rerunToken: "FLUX_BOOTSTRAP_STAMP", published: "FLUX_BOOTSTRAP_COMMIT" } as const;

export interface LogMessage {
  readonly level: "info" | "warn";
  readonly text: string;
}

/** What a step prints on stdout when it succeeds. The state stores this, so later releases must be able to read it. */
export interface StepResult<Output> {
  readonly output: Output;
  /** Pulumi shows a step's stderr only briefly, so the program logs these messages again. */
  readonly notes: readonly LogMessage[];
  /** When the step ended, in epoch milliseconds. */
  readonly at: number;
}
