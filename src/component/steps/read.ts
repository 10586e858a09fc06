import { Failure } from "../../lib/failure";
import type { Step } from "../../lib/step";
import { hasUnknown } from "../../lib/unknown";
import type { ReadResult } from "../../plan/inputs";
import type { ComponentContext } from "../context";
import { isMocked, mockedOutput } from "./mocked";

/** Somebody is waiting for a preview, so it does not retry until the timeout. */
export const PREVIEW_ATTEMPTS = 3;

/** Runs a step that changes nothing, in a preview too. If its `input` is not known yet, the result is empty. */
export async function read<State>(
  context: ComponentContext,
  name: string,
  input: unknown,
  work: (step: Step) => Promise<State>,
): Promise<ReadResult<State>> {
  if (hasUnknown(input)) return {};
  if (isMocked()) return { state: mockedOutput(name, context.config) as State };
  try {
    return { state: await context.runStep(work, { signal: context.environment.signal }) };
  } catch (error) {
    if (!(error instanceof Failure) || error.problems.length > 1) throw error;
    return { problem: error.problem };
  }
}
