import type * as pulumi from "@pulumi/pulumi";
import type { ComparisonRequest } from "../flux/build/compare";
import { VERSION } from "../flux/model/metadata";
import { renderVariables } from "../flux/render/variables";
import type { SourceStateRequest } from "../flux/sources/source";
import { idOf, type ObjectRef } from "../kube/object";
import { batched } from "../lib/batch";
import { describe, Failure } from "../lib/failure";
import { hasUnknown } from "../lib/unknown";
import { compareVersions } from "../lib/version";
import type { Observed } from "../plan/inputs";
import { brokenBuilds, expectationsOf } from "../plan/broken-builds";
import type { ProofReader } from "../plan/prune/build";
import { ownChanges } from "../plan/prune/own-changes";
import { NO_CHANGES, provePruning } from "../plan/prune/proof";
import { walk } from "../plan/prune/walk";
import type { InputOf, OutputOf, StepName } from "../steps";
import type { ComponentContext } from "./context";
import { kustomize } from "./kustomize";
import { isToleratedInPreview } from "./read";
import { invokeStep, PREVIEW_ATTEMPTS } from "./run-step";
import type { SourceResources } from "./sources/source";

type Builds = Pick<Observed, "pruneProof" | "brokenBuilds">;

/** Builds what the change reaches, to see what it would prune or break. Gives nothing when a preview cannot do that. */
export async function observeBuilds(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  source: SourceResources,
  request: SourceStateRequest,
  observed: Omit<Observed, keyof Builds>,
): Promise<Builds> {
  const { config, preview } = context;
  const {
    cluster,
    source: { state },
    patchedObjects,
  } = observed;
  if (!cluster.state) return {};
  const { hasKustomizations } = cluster.state;
  if (!hasKustomizations && !config.variables) return { pruneProof: NO_CHANGES };
  const changes = state && patchedObjects && ownChanges(config, cluster.state, state, patchedObjects);
  if (changes?.length === 0) return { pruneProof: NO_CHANGES };
  const { access } = await source.credentials;
  if (!patchedObjects || !changes || hasUnknown([changes, access, request])) {
    if (!hasKustomizations) return { pruneProof: NO_CHANGES };
    // If the source could not be read, `readSource` has already warned.
    if (!observed.source.problem)
      context.log(
        "warn",
        "Pruning was not checked, because this preview does not know the source's address, credentials, patches or variables. The update checks it before it writes.",
      );
    return {};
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
  const ownSecret = renderVariables(config).find(({ kind }) => kind === "Secret");
  const readVariables = batched((refs: ObjectRef[]) => read("read-variables", { ...common, refs }));
  const reader: ProofReader = {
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
    async variables(ref) {
      const found = await readVariables(ref);
      if (typeof found === "object" && ownSecret && idOf(ref) === idOf(ownSecret))
        context.formerSecrets.push(...Object.values(found).filter((value) => value !== undefined));
      return found;
    },
    kustomize: (files, folder) => kustomize(context, provider, files, folder),
  };
  const readDeletion = batched((refs: ObjectRef[]) => read("read-deletions", { ...common, refs, prunesIgnored }));
  try {
    const objects = hasKustomizations ? await read("read-kustomizations", common) : [];
    const walks = await Promise.all(changes.map((change) => walk(objects, change, reader)));
    const expectations = expectationsOf(config, cluster.state, patchedObjects);
    const [pruneProof, ...broken] = await Promise.all([
      provePruning(objects, walks, readDeletion),
      // The last walk ends in the final state.
      ...walks.slice(-1).map((walked) => brokenBuilds(walked, expectations, reader)),
    ]);
    return { pruneProof, brokenBuilds: broken.flat() };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!isToleratedInPreview(context, error.problem)) throw context.error(error.problem);
    context.log("warn", `Pruning was not checked.\n${describe(error.problem)}`);
    return {};
  }
}
