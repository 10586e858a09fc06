import type { VariablesObject } from "../flux/model/variables";
import { readVariables } from "../flux/operations/read-kustomizations";
import type { ObjectRef } from "../kube/object";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { RetryLimit, Step } from "./runtime/step";

/** Reads `postBuild` variables. The values of Secrets reach the program, which neither shows nor stores them. */
export const step: Step<ClusterInput & RetryLimit & { refs: readonly ObjectRef[] }, VariablesObject[]> = {
  type: "invoke",
  run: (context) =>
    withCluster(
      context,
      (cluster) => Promise.all(context.input.refs.map((ref) => readVariables(cluster, ref))),
      context.input,
    ),
};
