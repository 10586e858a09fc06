import type { InstallRef } from "../flux/model/install-ref";
import { pauseSource } from "../flux/operations/self-management";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

/** Keeps a Flux that follows the branch from switching itself to a tag, which our commit names before the tag exists. */
export const step: Step<ClusterInput & { install: InstallRef }> = {
  type: "command",
  run: (context) => withCluster(context, (cluster) => pauseSource(cluster, context.input.install)),
};
