import { openSource, type SourceAccess } from "../flux/sources/open";
import type { SourceState, SourceStateRequest } from "../flux/sources/source";
import type { RetryLimit, Step } from "./runtime/step";

/** Compares the source with our files. */
export const step: Step<SourceStateRequest & { source: SourceAccess } & RetryLimit, SourceState> = {
  type: "invoke",
  run: ({ input, ...context }) => openSource(input.source, context).read(input, input),
};
