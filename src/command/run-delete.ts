import { describeError, type Failure } from "../lib/failure";
import { credentialsIn } from "../lib/redact";
import { runStep, type Step, type StepOptions } from "../lib/step";

/** Runs the delete of a Command, which is a process of its own, and ends that process. */
export function runDelete(input: { readonly timeoutSeconds: number }, work: (step: Step) => Promise<void>): void {
  let hasReported = false;
  const report = (line: string): void => {
    hasReported = true;
    process.stderr.write(`${line}\n`);
  };
  const options: StepOptions = {
    timeoutSeconds: input.timeoutSeconds,
    secrets: () => credentialsIn(input),
    report,
    log(_, text) {
      report(text);
    },
  };
  // Node's own report of a crash would quote the script, credentials included.
  const crash = new Promise<never>((_, reject) => process.on("uncaughtException", reject));
  runStep(options, (step) => Promise.race([work(step), crash])).then(
    () => process.stderr.write("", () => process.exit(0)),
    (error: unknown) =>
      process.stderr.write(`${hasReported ? "\n" : ""}${describeError(error as Failure)}\n`, () => process.exit(1)),
  );
}
