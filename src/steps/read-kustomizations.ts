import type { FluxObject } from "../flux/model/kinds";
import { readKustomizations } from "../flux/operations/read-kustomizations";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { RetryLimit, Step } from "./runtime/step";

export const step: Step<ClusterInput & RetryLimit, FluxObject[]> = {
  type: "invoke",
  run: (context) => withCluster(context, readKustomizations, context.input),
};
