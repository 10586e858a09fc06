import { type ClusterState, type ClusterStateRequest, readCluster } from "../flux/operations/read-cluster";
import type { KubeClient } from "../kube/client";
import { isAccessProblem, missingRights } from "../kube/rights";
import { Failure } from "../lib/failure";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { RetryLimit, Step } from "./runtime/step";

interface Input extends ClusterInput, ClusterStateRequest, RetryLimit {
  /** Retries a refused login or a denied right until the timeout, because a new cloud role takes minutes to propagate. */
  readonly waitForAccess?: boolean;
}

/** Reads the live objects of the install. */
export const step: Step<Input, ClusterState> = {
  type: "invoke",
  run(context) {
    const { input } = context;
    const read = input.waitForAccess ? readOnceAllowed : readCluster;
    return withCluster(context, (cluster) => read(cluster, input), input);
  },
};

async function readOnceAllowed(cluster: KubeClient, request: ClusterStateRequest): Promise<ClusterState> {
  try {
    const state = await readCluster(cluster, request);
    if (state.denied.length > 0) throw new Failure(missingRights(state.server, state.denied));
    return state;
  } catch (error) {
    if (!(error instanceof Failure) || !isAccessProblem(error.problem)) throw error;
    const cause = `${error.problem.cause}, and a new role can take minutes to propagate`;
    throw new Failure({ ...error.problem, cause, retryForSeconds: Infinity });
  }
}
