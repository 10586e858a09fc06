import { recordReaders } from "../flux/operations/variable-readers";
import type { ObjectRef } from "../kube/object";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

/** Records which Kustomizations are Ready before their variables change. The sync gate then waits for those. */
export const step: Step<ClusterInput & { namespace: string; variables: readonly ObjectRef[] }, string> = {
  type: "command",
  async run(context) {
    const { input, rerunToken, previous } = context;
    // A new kubeconfig or timeout runs this step again too.
    if (rerunToken !== previous)
      await withCluster(context, (cluster) => recordReaders(cluster, input.namespace, input.variables));
    return rerunToken;
  },
};
