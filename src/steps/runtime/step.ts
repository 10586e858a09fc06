import type { RetryContext, RetryOptions } from "../../lib/retry";
import type { LogMessage } from "./protocol";

/** All that a step is given. */
export interface StepContext<Input, Output = unknown> extends RetryContext {
  readonly input: Input;
  /** The resource's `create` or `delete` command, whichever Pulumi is running. */
  readonly command: string;
  /** Changes when the program wants the step to run again with the same input. */
  readonly rerunToken: string;
  /** What Flux has to apply: our commit, or the revision that a tag, a range or a digest has resolved to. */
  readonly published: string;
  /** The environment in which `pulumi` was started. */
  readonly env: NodeJS.ProcessEnv;
  /** The output of this resource's last successful run. */
  readonly previous: Output | undefined;
  /** Shows a status line now, and logs the same text when the step has ended. */
  readonly log: (level: LogMessage["level"], text: string) => void;
  /** Adds to the values that are redacted from all that the step prints. */
  readonly addSecrets: (secrets: () => readonly string[]) => void;
}

/** Each file directly in src/steps exports one of these as `step`. */
export interface Step<Input, Output = void> {
  /** An invoke stores nothing, and can run in a preview. A command is a `command.local.Command` resource. */
  readonly type: "invoke" | "command";
  run(context: StepContext<Input, Output>): Promise<Output>;
}

/** An invoke retries until the timeout, unless its input limits the attempts. */
export type RetryLimit = Pick<RetryOptions, "attempts">;
