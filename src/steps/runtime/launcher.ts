import { tmpdir } from "node:os";
import { removeProviderCopies } from "../../kube/provider-copies";
import { describeError, Failure, messageOf, type Problem } from "../../lib/failure";
import { credentialsIn, redact, redactProblem } from "../../lib/redact";
import { progressWriter, timeoutOf } from "./progress";
import { type Envelope, type LogMessage, type StepResult, VARIABLES } from "./protocol";
import type { Step, StepContext } from "./step";

/** Set by the script that loads the step's bundle. */
declare const envelope: Envelope<unknown>;

/** The command provider passes a run's stdout and stderr to the next run in variables, which Linux limits to 128 KiB. */
const MAX_STDERR = 60_000;
const MAX_NOTES_BYTES = 60_000;
const MAX_NOTE = 4000;

/** Runs a step as the main program of this process. */
export function launch(step: Step<unknown, unknown>): void {
  const { input, progress, timeoutSeconds = progress ? timeoutOf(progress) : 0 } = envelope;
  const { env, argv } = process;
  const secretSources = [(): readonly string[] => credentialsIn(input)];
  const secrets = (): string[] => secretSources.flatMap((source) => source());
  const redacted = (text: string): string => redact(text, secrets());

  let printed = 0;
  const printToStderr = (text: string): void => {
    printed += Buffer.byteLength(text) + 1;
    if (printed < MAX_STDERR) process.stderr.write(`${text}\n`);
  };
  const print = progress ? progressWriter(progress) : printToStderr;
  const report = (line: string): void => {
    print(redacted(line).replace(/\s+/g, " ").slice(0, 1000));
  };
  const fail = (error: unknown): void => {
    const problem = redactProblem(error instanceof Failure ? error.problem : internalError(error), secrets());
    // The program decides whether an invoke's problem ends the run.
    if (step.type === "invoke") exit(process.stdout, JSON.stringify({ problem }), 0);
    else exit(process.stderr, `${printed > 0 ? "\n" : ""}${describeError(problem)}\n`, 1);
  };
  // Node's own report of a crash would quote the script, credentials included.
  process.on("uncaughtException", fail);

  // A destroy runs no program, and the process of an inline program outlives the run.
  if (step.type === "command") removeProviderCopies(tmpdir());

  const notes: LogMessage[] = [];
  const context: StepContext<unknown> = {
    input,
    command: argv[2] ?? "",
    rerunToken: env[VARIABLES.rerunToken] ?? "",
    published: env[VARIABLES.published] ?? "",
    env,
    previous: (JSON.parse(env.PULUMI_COMMAND_STDOUT || "{}") as Partial<StepResult<unknown>>).output,
    deadline: Date.now() + timeoutSeconds * 1000,
    report,
    log: (level, text) => {
      notes.push({ level, text: redacted(text) });
      report(text);
    },
    addSecrets: (source) => secretSources.push(source),
  };
  step.run(context).then((output) => {
    exit(
      process.stdout,
      JSON.stringify({ output, notes: capped(notes), at: Date.now() } satisfies StepResult<unknown>),
      0,
    );
  }, fail);
}

function capped(notes: readonly LogMessage[]): LogMessage[] {
  let bytes = 0;
  const kept = notes
    .map(({ level, text }) => ({ level, text: text.length > MAX_NOTE ? `${text.slice(0, MAX_NOTE)}…` : text }))
    .filter((note) => (bytes += Buffer.byteLength(JSON.stringify(note))) < MAX_NOTES_BYTES);
  const left = notes.length - kept.length;
  return left > 0 ? [...kept, { level: "warn", text: `${left} more messages are left out.` }] : kept;
}

function internalError(error: unknown): Problem {
  return {
    code: "internal",
    cause: `a step failed unexpectedly: ${messageOf(error)}`,
    evidence: error instanceof Error ? error.stack?.split("\n").slice(1, 6) : undefined,
    remedy: "Run `pulumi up` again. If it happens again, report it as a bug in flux-bootstrap.",
  };
}

/** Exits once `text` is written, without waiting for idle connections to close. */
function exit(stream: NodeJS.WriteStream, text: string, code: number): void {
  stream.write(text, () => process.exit(code));
}
