import { buildsFrom, type InstallRef } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import type { FluxObject } from "../flux/model/kinds";
import { openSource, type SourceAccess } from "../flux/sources/open";
import { Failure } from "../lib/failure";
import { type ClusterInput, withCluster } from "./runtime/cluster";
import type { Step } from "./runtime/step";

interface Input extends ClusterInput {
  readonly install: InstallRef;
  readonly source: SourceAccess;
}

/**
 * Waits until the tag, the range or the digest names a revision. The prune proof has read the revision in the rerun token,
 * and a running Flux is switched to no other.
 */
export const step: Step<Input, { revision: string }> = {
  type: "command",
  async run(context) {
    const { input, rerunToken } = context;
    const { install } = input;
    const upstream = openSource(input.source, context);
    const revision = await upstream.resolve();
    if (revision === "") return { revision };

    const [source, root] = await withCluster(context, (cluster) =>
      Promise.all([install.source, install.root].map((ref) => cluster.get<FluxObject>(ref))),
    );
    const followsAlready =
      source && root && buildsFrom(root, install.source) && upstream.mismatches(source).length === 0;
    if (revision !== rerunToken && !followsAlready && inventoryEntries(root).length > 0) {
      throw new Failure({
        code: "unchecked-revision",
        cause: `the reference has come to name ${revision} during this run, and what that would prune was not checked`,
        remedy: "Run `pulumi up` again, which checks that revision.",
      });
    }
    context.report(`Resolved to ${revision}`);
    return { revision };
  },
};
