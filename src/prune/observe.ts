import type { ComponentContext } from "../component/context";
import { isToleratedInPreview } from "../component/live-state";
import { PREVIEW_ATTEMPTS, read } from "../component/steps/read";
import type { OpenCheckout } from "../flux/build/artifact";
import { inputsComparer } from "../flux/build/compare";
import type { Kustomize } from "../flux/build/generate";
import { prunesIgnored } from "../flux/model/metadata";
import type { VariablesObject } from "../flux/model/variables";
import { openCluster } from "../flux/operations/open-cluster";
import type { ClusterState } from "../flux/operations/read-cluster";
import { readDeletions } from "../flux/operations/read-deletions";
import { readKustomizations, readVariables } from "../flux/operations/read-kustomizations";
import { KubeClient } from "../kube/client";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { batched, cached } from "../lib/batch";
import { describe } from "../lib/failure";
import { retry } from "../lib/retry";
import { hasUnknown } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import type { SourceResources } from "../sources/resources";
import type { SourceStateRequest } from "../sources/source";
import { renderVariables } from "../variables/render";
import { brokenBuilds, expectationsOf } from "./broken-builds";
import type { ProofReader } from "./build";
import type { OwnChange } from "./cluster-model";
import { ownChanges } from "./own-changes";
import { NO_CHANGES, provePruning } from "./proof";
import { walk } from "./walk";

type Builds = Pick<Observed, "pruneProof" | "brokenBuilds">;

/** Builds what the change reaches, to see what it would prune or break. Gives nothing when a preview cannot do that. */
export async function observeBuilds(
  context: ComponentContext,
  kustomize: Kustomize,
  source: SourceResources,
  request: SourceStateRequest,
  observed: Omit<Observed, keyof Builds>,
): Promise<Builds> {
  const { config } = context;
  const {
    cluster,
    source: { state },
    patchedObjects,
  } = observed;
  const live = cluster.state;
  if (!live) return {};
  const { hasKustomizations } = live;
  if (!hasKustomizations && !config.variables) return { pruneProof: NO_CHANGES };
  const changes = state && patchedObjects && ownChanges(config, live, state, patchedObjects);
  if (changes?.length === 0) return { pruneProof: NO_CHANGES };
  const { isKnown, open } = await source.credentials;
  if (!patchedObjects || !changes || !isKnown || hasUnknown([changes, request])) {
    if (!hasKustomizations) return { pruneProof: NO_CHANGES };
    // If the source could not be read, `readSource` has already warned.
    if (!observed.source.problem)
      context.log(
        "warn",
        "Pruning was not checked, because this preview does not know the source's address, credentials, patches or variables. The update checks it before it writes.",
      );
    return {};
  }

  const options = { attempts: context.preview ? PREVIEW_ATTEMPTS : undefined };
  const { state: builds, problem } = await read(context, "builds", [], (step) => {
    const client = openCluster(config.cluster, step);
    const fromCluster: FromCluster = (work) => retry("the cluster", step.next(), () => work(client), options);
    const build = (openCheckout: OpenCheckout): Promise<Builds> =>
      buildChanges(
        context,
        { kustomize, compare: inputsComparer(openCheckout) },
        fromCluster,
        changes,
        patchedObjects,
        live,
      );
    return open(step).withCheckouts(request, build, options);
  });
  if (!problem) return builds ?? {};
  if (!isToleratedInPreview(context, problem)) throw context.error(problem);
  context.log("warn", `Pruning was not checked.\n${describe(problem)}`);
  return {};
}

type FromCluster = <T>(work: (cluster: KubeClient) => Promise<T>) => Promise<T>;

async function buildChanges(
  { config, formerSecrets }: ComponentContext,
  source: Omit<ProofReader, "variables">,
  fromCluster: FromCluster,
  changes: readonly OwnChange[],
  patchedObjects: readonly Manifest[],
  live: ClusterState,
): Promise<Builds> {
  const pruning = { prunesIgnored: prunesIgnored([...live.controllers, ...patchedObjects]) };
  const ownSecret = renderVariables(config).find(({ kind }) => kind === "Secret");
  const variables = new Map<string, Promise<VariablesObject>>();
  const reader: ProofReader = {
    ...source,
    async variables(ref) {
      const found = await cached(variables, idOf(ref), () => fromCluster((cluster) => readVariables(cluster, ref)));
      if (typeof found === "object" && ownSecret && idOf(ref) === idOf(ownSecret))
        formerSecrets.push(...Object.values(found).filter((value) => value !== undefined));
      return found;
    },
  };
  const readDeletion = batched((refs: ObjectRef[]) => fromCluster((cluster) => readDeletions(cluster, refs, pruning)));

  const objects = live.hasKustomizations ? await fromCluster(readKustomizations) : [];
  const walks = await Promise.all(changes.map((change) => walk(objects, change, reader)));
  const [pruneProof, ...broken] = await Promise.all([
    provePruning(objects, walks, readDeletion),
    // The last walk ends in the final state.
    ...walks.slice(-1).map((walked) => brokenBuilds(walked, expectationsOf(config, live, patchedObjects))),
  ]);
  return { pruneProof, brokenBuilds: broken.flat() };
}
