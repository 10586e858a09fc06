import type { Deletion } from "../flux/model/deletion";
import { readDeletions } from "../flux/operations/read-deletions";
import type { ObjectRef } from "../kube/object";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { RetryLimit, Step } from "./runtime/step";

export const step: Step<
  ClusterInput & RetryLimit & { refs: readonly ObjectRef[]; prunesIgnored: boolean },
  (Deletion | null)[]
> = {
  type: "invoke",
  run: (context) =>
    withCluster(context, (cluster) => readDeletions(cluster, context.input.refs, context.input), context.input),
};
