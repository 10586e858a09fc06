import type { InstallRef } from "../flux/model/install-ref";
import type { Inventory } from "../flux/model/inventory";
import { finishTakeover } from "../flux/operations/claim";
import { deleteLeftoverSecrets } from "../flux/operations/leftovers";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

/**
 * Removes the Secrets, the variables and the source that the arguments no longer ask for. Flux may need them until the sync
 * gate has passed. As the last step, it also marks a takeover as finished.
 */
export const step: Step<ClusterInput & { install: InstallRef; inventory: Inventory }> = {
  type: "command",
  run: (context) =>
    withCluster(context, async (cluster) => {
      const { install, inventory } = context.input;
      await finishTakeover(cluster, install.namespace);
      const deleted = (await deleteLeftoverSecrets(cluster, install, inventory)).join(", ");
      if (deleted) context.log("info", `Removed ${deleted}, which the arguments no longer ask for.`);
    }),
};
