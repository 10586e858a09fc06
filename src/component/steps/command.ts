import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { addressFile, fromStdout, RERUN_TOKEN, toStdout } from "../../command/protocol";
import {
  clientScript,
  codeOf,
  DELETE_PROGRAMS,
  type DeleteProgram,
  INTERPRETER,
  scriptWithDelete,
} from "../../command/scripts";
import { serveOnce } from "../../command/server";
import { removeProviderCopies } from "../../kube/provider-copies";
import { digest } from "../../lib/digest";
import { describeError, type Failure } from "../../lib/failure";
import type { Step } from "../../lib/step";
import { whenKnown } from "../../lib/unknown";
import type { ComponentContext, Dependencies } from "../context";
import { withoutStackTraces } from "../interop/stack-traces";
import { toInput } from "../interop/values";
import { isMocked, mockedOutput } from "./mocked";
import { runFolderIn } from "./run-folder";

export interface CommandOptions {
  readonly after: Dependencies;
  /** The Command runs again when this changes, as an update. `triggers` would replace it, and run its delete. */
  readonly rerunToken?: string;
  /** Set when a preview could not compute the token. Pulumi then keeps the one that the state holds. */
  readonly keepToken?: boolean;
  /** More inputs whose change makes the Command run again. */
  readonly environment?: Record<string, pulumi.Input<string>>;
  /** What the Command runs when it is deleted. */
  readonly onDelete?: { readonly program: DeleteProgram; readonly input: object };
  readonly resourceOptions?: Pick<pulumi.CustomResourceOptions, "protect" | "retainOnDelete" | "deleteBeforeReplace">;
}

export interface Command<Output> {
  readonly resource: local.Command;
  readonly output: pulumi.Output<Output>;
}

/** A step that Pulumi orders and runs as a resource. `previous` is its output from the last time that it succeeded. */
export type CommandStep<Output> = (step: Step, previous: Output | undefined) => Promise<Output>;

export async function registerCommand<Output>(
  context: ComponentContext,
  child: string,
  commandOptions: CommandOptions,
  work: CommandStep<Output>,
): Promise<Command<Output>> {
  const { after, rerunToken, keepToken, environment, onDelete, resourceOptions } = commandOptions;
  const name = context.childName(child);
  const call = { key: digest([context.urn, child]) };
  const withdraw =
    context.preview || isMocked() ? undefined : await serve(context, name, call.key, commandOptions, work);
  const script = onDelete
    ? {
        ...DELETE_PROGRAMS[onDelete.program],
        stdin: pulumi.secret(
          toInput(whenKnown(onDelete, ({ program, input }) => scriptWithDelete(call, program, input))),
        ),
        // A destroy runs no program that could show its progress.
        logging: "stderr" as const,
      }
    : { create: child, stdin: clientScript(call), logging: "none" as const };
  const args = {
    ...script,
    interpreter: INTERPRETER,
    environment: { ...environment, ...(rerunToken && { [RERUN_TOKEN]: toInput(rerunToken) }) },
    addPreviousOutputInEnv: true,
  };
  const options = {
    ...context.childOptions(after),
    ...resourceOptions,
    ignoreChanges: keepToken ? [`environment.${RERUN_TOKEN}`] : undefined,
  };
  const resource = withoutStackTraces(() => new local.Command(name, args, options));

  // An output holds no credential, but some versions of the provider make stdout secret because stdin is or was.
  const output = pulumi.unsecret(resource.stdout).apply((stdout: string | undefined) => {
    withdraw?.();
    if (isMocked()) return mockedOutput(child, context.config);
    // A resource that the engine has skipped has no outputs.
    return stdout === undefined ? pulumi.unknown : fromStdout(stdout);
  });
  return { resource, output: output as pulumi.Output<Output> };
}

/** Does `work` when the Command's client asks for it. Returns the function that withdraws the offer. */
async function serve<Output>(
  context: ComponentContext,
  name: string,
  key: string,
  { rerunToken, onDelete }: CommandOptions,
  work: CommandStep<Output>,
): Promise<() => void> {
  const { cwd, tmpdir } = context.environment;
  const { address, withdraw } = await serveOnce(`${key} ${cwd}`, async ({ stdout }, signal) => {
    try {
      const output = await context.runStep(
        (step) => {
          // The process of an inline program outlives the run.
          removeProviderCopies(tmpdir);
          return work(step, fromStdout(stdout) as Output | undefined);
        },
        { signal, command: name },
      );
      return { stdout: toStdout(output, onDelete && codeOf(onDelete.program)) };
    } catch (error) {
      return { stderr: `${describeError(error as Failure)}\n` };
    }
  });
  const file = addressFile(key, rerunToken, context.environment);
  writeFileSync(join(runFolderIn(tmpdir), file), JSON.stringify(address));
  return withdraw;
}
