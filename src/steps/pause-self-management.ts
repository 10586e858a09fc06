import { checkOwner } from "../flux/operations/claim";
import { type PauseRequest, pauseSelfManagement } from "../flux/operations/self-management";
import { idOf } from "../kube/object";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

/** Stops Flux from reconciling its own objects until the sync gate has seen it fetch our commit. */
export const step: Step<ClusterInput & PauseRequest & { owner: string }> = {
  type: "command",
  run: (context) =>
    withCluster(context, async (cluster) => {
      const { input, published } = context;
      // The wait for a merge may have lasted minutes.
      await checkOwner(cluster, input.install.namespace, input.owner);
      if (!(await pauseSelfManagement(cluster, input, published))) return;
      context.log(
        "info",
        `Suspended ${idOf(input.install.root)} until Flux has fetched the new path. If this update fails, it stays suspended until \`pulumi up\` succeeds, with either path.`,
      );
    }),
};
