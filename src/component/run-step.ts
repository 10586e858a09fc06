import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { Problem } from "../lib/failure";
import { hasUnknown, whenKnown } from "../lib/unknown";
import type { ReadResult } from "../plan/inputs";
import type { Plan } from "../plan/plan";
import type { InputOf, OutputOf, StepName } from "../steps";
import { type StepResult, VARIABLES } from "../steps/runtime/protocol";
import type { ComponentContext, Dependencies } from "./context";
import { invokeFunction } from "./interop/invoke";
import { applyIfSet } from "./interop/outputs";
import { withoutStackTraces } from "./interop/stack-traces";
import { toInput } from "./interop/values";
import { CHILD } from "./names";
import { stepScript } from "./step-script";

const INTERPRETER = ["node", "--input-type=commonjs", "-"];

/** Runs a step as an invoke. With an unknown in its input, the step does not run and the result is empty. */
export async function invokeStep<Name extends StepName>(
  context: ComponentContext,
  step: Name,
  input: InputOf<Name>,
): Promise<ReadResult<OutputOf<Name>>> {
  if (hasUnknown(input)) return {};
  const args = {
    command: `flux-bootstrap:${step}`,
    interpreter: INTERPRETER,
    stdin: stepScript(step, input, context),
    logging: "stderr" as const,
  };
  const { stdout = "{}" } = await invokeFunction(context.component, (options) => local.run(args, options), {
    code: "internal",
    cause: `the command provider could not run the ${step} step`,
    remedy: "Check that `node` is on PATH, and run again.",
  });
  const { output, problem } = JSON.parse(stdout) as { output?: OutputOf<Name>; problem?: Problem };
  return { state: output, problem };
}

export interface StepOptions {
  readonly after: Dependencies;
  /** The child's name, where it is not the step's usual one. */
  readonly name?: string;
  readonly rerunToken?: string;
  readonly published?: pulumi.Output<string>;
  /** More inputs whose change makes the step run again. */
  readonly environment?: Record<string, pulumi.Input<string>>;
  /** Inputs that a preview could not compute. Pulumi keeps the values that the state holds. */
  readonly ignoreChanges?: string[];
}

export interface StepResource<Output> {
  readonly resource: local.Command;
  readonly output: pulumi.Output<Output>;
}

/** Registers a command step. A changed input reruns the step as an update, where `triggers` would also run its delete. */
export function registerStep<Name extends StepName>(
  context: ComponentContext,
  step: Name,
  input: InputOf<Name>,
  options: StepOptions,
): StepResource<OutputOf<Name>> {
  const { after, name = CHILD.step(step), rerunToken, published, ignoreChanges } = options;
  const environment = { ...options.environment };
  if (rerunToken !== undefined) environment[VARIABLES.rerunToken] = toInput(rerunToken);
  if (published) environment[VARIABLES.published] = published;
  // A destroy runs no program that could show the teardown's progress.
  const progress =
    step === "teardown" ? undefined : context.progress.begin(context.childName(name), context.config.timeoutSeconds);
  const args: local.CommandArgs = {
    ...(step === "teardown" ? { create: "claim", delete: "uninstall" } : { create: step }),
    interpreter: INTERPRETER,
    stdin: pulumi.secret(toInput(whenKnown(input, () => stepScript(step, input, context, progress)))),
    environment: Object.keys(environment).length > 0 ? environment : undefined,
    logging: progress ? "none" : "stderr",
    addPreviousOutputInEnv: true,
  };
  // Only the teardown deletes anything, so only the teardown inherits the component's `protect` and `retainOnDelete`.
  const inherited =
    step === "teardown" ? { protect: context.opts.protect, retainOnDelete: context.opts.retainOnDelete } : {};
  const resourceOptions = { ...context.childOptions(after), ...inherited, ignoreChanges };
  const resource = withoutStackTraces(() => new local.Command(context.childName(name), args, resourceOptions));

  // A result holds no credential, but some versions of the provider make stdout secret because stdin is.
  const output = applyIfSet(pulumi.unsecret(resource.stdout), (stdout) => {
    if (progress) context.progress.end(context.childName(name));
    const result = JSON.parse(stdout) as StepResult<OutputOf<Name>>;
    const ranNow = result.at >= context.started;
    if (ranNow) for (const { level, text } of result.notes) context.log(level, text);
    return result.output;
  });
  return { resource, output };
}

/** The options with which a step runs again when `rerunToken` changes. */
export function rerunOn(rerunToken: string, { unreadable }: Plan): Pick<StepOptions, "rerunToken" | "ignoreChanges"> {
  return { rerunToken, ignoreChanges: unreadable ? [`environment.${VARIABLES.rerunToken}`] : undefined };
}

/** Somebody is waiting for a preview, so it does not retry until the timeout. */
export const PREVIEW_ATTEMPTS = 3;
