import { type GuardRequest, raiseGuard } from "../flux/operations/guard/raise";
import { liftOwnGuard } from "../flux/operations/guard/lift";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

interface Input extends ClusterInput, GuardRequest {
  /** Set when the update does not go on without the guard. */
  readonly isRequired: boolean;
}

/**
 * Raises the guard. It is an invoke and no resource, because its input belongs to one update, and the next preview would
 * show a stored one as a change.
 */
export const step: Step<Input, { notInForce?: string }> = {
  type: "invoke",
  run: (context) =>
    withCluster(context, async (cluster) => {
      const { input } = context;
      const notInForce = await raiseGuard(cluster, input, context);
      if (notInForce !== undefined && input.isRequired) await liftOwnGuard(cluster, input.install.namespace);
      return { notInForce };
    }),
};
