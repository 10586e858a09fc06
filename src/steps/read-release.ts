import { obtainRelease, type ReleaseRequest } from "../flux/release/obtain";
import type { Release } from "../flux/release/release";
import type { Step } from "./runtime/step";

/** Gets the manifests of the Flux release. */
export const step: Step<ReleaseRequest, Release & { version: string }> = {
  type: "invoke",
  run: (context) => obtainRelease(context.input, context),
};
