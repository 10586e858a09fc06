import { compareBuildInputs, type ComparisonRequest, type InputComparisons } from "../flux/build/compare";
import { openSource, type SourceAccess } from "../flux/sources/open";
import type { SourceStateRequest } from "../flux/sources/source";
import type { RetryLimit, Step } from "./runtime/step";

interface Input extends SourceStateRequest, RetryLimit {
  readonly source: SourceAccess;
  readonly requests: readonly ComparisonRequest[];
}

/** Compares what Kustomizations build from before and after this run, and reads the files where those differ. */
export const step: Step<Input, InputComparisons> = {
  type: "invoke",
  run: ({ input, ...context }) =>
    openSource(input.source, context).withCheckouts(input, (open) => compareBuildInputs(input.requests, open), input),
};
