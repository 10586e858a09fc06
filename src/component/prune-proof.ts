import type * as pulumi from "@pulumi/pulumi";
import type { ComparisonRequest } from "../flux/build/compare";
import { VERSION } from "../flux/model/metadata";
import type { SourceStateRequest } from "../flux/sources/source";
import type { ObjectRef } from "../kube/object";
import { batched } from "../lib/batch";
import { describe, Failure } from "../lib/failure";
import { hasUnknown } from "../lib/unknown";
import { compareVersions } from "../lib/version";
import type { Observed } from "../plan/inputs";
import { ownChanges } from "../plan/prune/own-changes";
import { NO_CHANGES, provePruning, type PruneProof } from "../plan/prune/proof";
import type { InputOf, OutputOf, StepName } from "../steps";
import type { ComponentContext } from "./context";
import { kustomize } from "./kustomize";
import { isToleratedInPreview } from "./read";
import { invokeStep, PREVIEW_ATTEMPTS } from "./run-step";
import type { SourceResources } from "./sources/source";

/** Runs the prune proof on the cluster and the source. Gives `undefined` when a preview cannot run the proof. */
export async function observePruning(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  source: SourceResources,
  request: SourceStateRequest,
  observed: Omit<Observed, "pruneProof">,
): Promise<PruneProof | undefined> {
  const { config, preview } = context;
  const {
    cluster,
    source: { state },
    patchedObjects,
  } = observed;
  if (!cluster.state) return undefined;
  if (!cluster.state.hasKustomizations) return NO_CHANGES;
  const changes = state && patchedObjects && ownChanges(config, cluster.state, state, patchedObjects);
  if (changes?.length === 0) return NO_CHANGES;
  const { access } = await source.credentials;
  if (!changes || hasUnknown([changes, access, request])) {
    // If the source could not be read, `readSource` has already warned.
    if (!observed.source.problem)
      context.log(
        "warn",
        "Pruning was not checked, because this preview does not know the source's address, credentials, patches or variables. The update checks it before it writes.",
      );
    return undefined;
  }

  const common = { cluster: config.cluster, attempts: preview ? PREVIEW_ATTEMPTS : undefined };
  const read = async <Name extends StepName>(step: Name, input: InputOf<Name>): Promise<OutputOf<Name>> => {
    const { state: output, problem } = await invokeStep(context, step, input);
    if (output === undefined) throw problem ? new Failure(problem) : new Error(`The ${step} step did not run`);
    return output;
  };
  const versions = [...cluster.state.controllers, ...patchedObjects].flatMap(
    (one) => one.metadata.labels?.[VERSION] ?? [],
  );
  const prunesIgnored = versions.some((version) => compareVersions(version, "2.8", 2) < 0);
  const contents = new Map<string, string>();
  try {
    const objects = await read("read-kustomizations", common);
    return await provePruning(objects, changes, {
      compare: batched(async (requests: ComparisonRequest[]) => {
        const output = await read("read-build-inputs", {
          ...request,
          source: access,
          requests,
          attempts: common.attempts,
        });
        for (const [id, base64] of Object.entries(output.contents)) contents.set(id, base64);
        return output.results;
      }),
      contents: (id) => Buffer.from(contents.get(id) ?? "", "base64"),
      variables: batched((refs: ObjectRef[]) => read("read-variables", { ...common, refs })),
      deletion: batched((refs: ObjectRef[]) => read("read-deletions", { ...common, refs, prunesIgnored })),
      kustomize: (files, folder) => kustomize(context, provider, files, folder),
    });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!isToleratedInPreview(context, error.problem)) throw context.error(error.problem);
    context.log("warn", `Pruning was not checked.\n${describe(error.problem)}`);
    return undefined;
  }
}
