import { environment, withEnvironment } from "./environment";
import { Failure, INTERRUPTED, messageOf, type Problem } from "./failure";
import { redact, redactProblem } from "./redact";
import type { RetryContext } from "./retry";

export type LogLevel = "info" | "warn";

/** A step is a piece of work on the cluster or the source: a read, a phase, or the teardown. */
export interface Step extends RetryContext {
  /** Prints a message that stays in the output, whereas `report` only sets the status. */
  readonly log: (level: LogLevel, text: string) => void;
  /** Adds to the values that are redacted from all that the step prints. */
  readonly addSecrets: (secrets: () => readonly string[]) => void;
  /** The step for its next task, which has the whole timeout again. */
  readonly next: (status?: string) => Step;
}

export interface StepOptions extends Pick<Step, "log" | "report"> {
  readonly timeoutSeconds: number;
  readonly secrets: () => readonly string[];
  /** Cancels the step. It then starts no further request. */
  readonly signal?: AbortSignal;
}

const MAX_STATUS = 1000;
const MAX_MESSAGE = 4000;

/** Runs `work`, and closes its connections. Every error becomes a redacted `Failure`. */
export async function runStep<T>(options: StepOptions, work: (step: Step) => Promise<T>): Promise<T> {
  const sources = [options.secrets];
  const secrets = (): string[] => sources.flatMap((source) => source());
  const shown = (text: string, limit: number): string => {
    const redacted = redact(text, secrets());
    return redacted.length > limit ? `${redacted.slice(0, limit)}…` : redacted;
  };
  const report = (line: string): void => {
    options.report(shown(line, MAX_STATUS).replace(/\s+/g, " "));
  };
  const next = (status?: string): Step => {
    if (status !== undefined) report(status);
    return {
      deadline: Date.now() + options.timeoutSeconds * 1000,
      report,
      log(level, text) {
        options.log(level, shown(text, MAX_MESSAGE));
      },
      addSecrets: (source) => sources.push(source),
      next,
    };
  };

  const ended = new AbortController();
  const end = (): void => {
    ended.abort(new Failure(INTERRUPTED));
  };
  if (options.signal?.aborted) end();
  options.signal?.addEventListener("abort", end, { signal: ended.signal });
  try {
    return await withEnvironment({ ...environment(), signal: ended.signal }, () => work(next()));
  } catch (error) {
    const [first, ...others] = error instanceof Failure ? error.problems : [internalError(error)];
    throw new Failure(redactProblem(first, secrets()), ...others.map((other) => redactProblem(other, secrets())));
  } finally {
    end();
  }
}

function internalError(error: unknown): Problem {
  return {
    code: "internal",
    cause: `a step failed unexpectedly: ${messageOf(error)}`,
    evidence: error instanceof Error ? error.stack?.split("\n").slice(1, 6) : undefined,
    remedy: "Run `pulumi up` again. If it happens again, report it as a bug in flux-bootstrap.",
  };
}
