import { define } from "../cluster/define";
import { openCluster } from "./connect";
import { command } from "./runtime";

command("crds", async (input, context) => {
  await define(openCluster(input.cluster, context), input.crds, context.budget);
  return {};
});
