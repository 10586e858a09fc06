import { removeProviderCopies } from "../kube/provider-copies";
import { environment } from "../lib/environment";
import { describeError, type Failure } from "../lib/failure";
import { credentialsIn } from "../lib/redact";
import { runStep, type Step, type StepOptions } from "../lib/step";
import type { Claimed } from "./claim-namespace";
import { destroy, type TeardownInput } from "./destroy";

// The main program of the teardown's delete. scripts/build.ts bundles it, and each stack's state stores it.

declare const input: TeardownInput;
declare const claimed: Claimed | undefined;

let hasReported = false;

function report(line: string): void {
  hasReported = true;
  process.stderr.write(`${line}\n`);
}

const options: StepOptions = {
  timeoutSeconds: input.timeoutSeconds,
  secrets: () => credentialsIn(input),
  report,
  log(_, text) {
    report(text);
  },
};

function work(step: Step): Promise<void> {
  removeProviderCopies(environment().tmpdir);
  // Node's own report of a crash would quote the script, credentials included.
  const crash = new Promise<never>((_, reject) => process.on("uncaughtException", reject));
  return Promise.race([destroy(input, claimed, step), crash]);
}

runStep(options, work).then(
  () => process.stderr.write("", () => process.exit(0)),
  (error: unknown) =>
    process.stderr.write(`${hasReported ? "\n" : ""}${describeError(error as Failure)}\n`, () => process.exit(1)),
);
