import type * as pulumi from "@pulumi/pulumi";
import { observeEntries } from "../before-flux/observe";
import { buildFluxFolder } from "../flux-folder/observe";
import { fieldsSetOnlyInGit } from "../flux-folder/patches-in-git";
import { crdVersionsOf } from "../flux/model/crd-versions";
import type { FluxObject } from "../flux/model/kinds";
import { stateConfigMapRef } from "../flux/model/stored";
import type { RenderedInstall } from "../flux/render/install";
import type { ManagedFiles } from "../flux/render/managed-files";
import { renderSecrets } from "../flux/render/secrets";
import { idOf, type Manifest, refOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import { renderNotifications } from "../notifications/render";
import type { Observed } from "../plan/inputs";
import { runningShards } from "../plan/prerequisites";
import { withRecordedSecrets } from "../plan/recorded-secrets";
import { observeBuilds } from "../prune/observe";
import type { SourceResources } from "../sources/resources";
import { renderVariables } from "../variables/render";
import type { ComponentContext } from "./context";
import { helmIn } from "./helm";
import { perRun } from "./interop/inline-program";
import { kustomizeIn } from "./kustomize";
import { formerServerOf, pinContext } from "./pin-context";
import { registerProvider } from "./provider";
import { readLiveObjects, readSource } from "./live-state";

const STALE_AFTER_MS = 10_000;

/** Reads the cluster and the source, and builds what Flux would build. It writes nothing. */
export async function observe(
  context: ComponentContext,
  source: SourceResources,
  rendered: RenderedInstall,
  renderingSecrets: Promise<readonly Manifest[]>,
): Promise<{ observed: Observed; provider: pulumi.ProviderResource; managedFiles: ManagedFiles }> {
  const { config } = context;
  const { managedFiles } = rendered;
  // Only the names of the Secrets matter here, so the read need not wait for a generated key.
  const secrets = renderSecrets(config, source.hasSecret ? {} : undefined, "");
  const refs = [
    ...[...rendered.objects, ...secrets, ...renderVariables(config), ...renderNotifications(config)].map(refOf),
    stateConfigMapRef(config.namespace),
    ...config.waitFor.filter((ref) => !hasUnknown(ref)),
    ...config.beforeFlux,
  ];
  const pin = pinContext(context);
  const readingCluster = readLiveObjects(context, refs, { pin, crdVersions: crdVersionsOf(rendered.objects) });
  const [readAt, firstRead, provider, pinned] = await Promise.all([
    readingCluster.then(() => Date.now()),
    readSource(context, source, { managedFiles }, readingCluster),
    // The provider tries the cluster once, as it starts. If that is too early, it fails every object of the run.
    readingCluster.then(() => registerProvider(context)),
    pin,
  ]);
  // A wait for a deploy key can last minutes, and Flux may have been installed or changed meanwhile.
  const isStale = !context.preview && Date.now() - readAt > STALE_AFTER_MS;
  const { state, problem } = await (isStale ? readLiveObjects(context, refs) : readingCluster);
  const uncommitted = [...(await renderingSecrets), ...renderVariables(config)];
  const cluster = { state: state && withRecordedSecrets(state, config.namespace, uncommitted), problem };

  // A missing branch will be created from the branch that Flux tracks, so that branch is the one to read.
  const liveSource: FluxObject | undefined = cluster.state?.objects[idOf(config.install.source)];
  const startFrom = liveSource?.spec?.ref?.branch;
  const firstRequest = { managedFiles, startFrom };
  const branchRead =
    firstRead.state?.missingRef && startFrom ? await readSource(context, source, firstRequest) : firstRead;

  const kustomize = kustomizeIn(provider);
  const reads = { cluster, source: branchRead };
  const { neededPatches, ...folder } = await buildFluxFolder(context, kustomize, rendered, reads);
  const request = neededPatches ? { managedFiles: { ...managedFiles, neededPatches }, startFrom } : firstRequest;
  const [sourceRead, withShards] = await Promise.all([
    neededPatches && branchRead.state ? readSource(context, source, request) : branchRead,
    readShards(context, cluster, folder.prerequisites),
  ]);
  const observed = { cluster: withShards, source: sourceRead, pinnedContext: pinned.context, ...folder };
  const builds = await observeBuilds(context, kustomize, source, request, observed);
  const tools = { kustomize, template: helmIn(provider), source, request, own: uncommitted };
  const beforeFlux = await observeEntries(context, tools, observed);
  const setOnlyInGit = await fieldsSetOnlyInGit(context, kustomize, source, rendered, observed);
  const otherComponent = cluster.state && otherComponentOn(context, cluster.state.server);
  const formerServer = cluster.state && (await formerServerOf(context, pinned, cluster.state));
  return {
    observed: { ...observed, ...builds, beforeFlux, setOnlyInGit, formerServer, otherComponent },
    provider,
    managedFiles: request.managedFiles,
  };
}

/** Adds the live shards to `cluster`. Their names are known only once Flux's folder is built. */
async function readShards(
  context: ComponentContext,
  cluster: Observed["cluster"],
  prerequisites: Observed["prerequisites"],
): Promise<Observed["cluster"]> {
  const refs = runningShards(prerequisites ?? []).map(refOf);
  if (!cluster.state || refs.length === 0) return cluster;
  const { state } = await readLiveObjects(context, refs);
  return { state: { ...cluster.state, objects: { ...cluster.state.objects, ...state?.objects } } };
}

/** The URN of the first component of this run for each server and namespace. */
const firstComponents = perRun(() => new Map<string, string>());

/** The claim in the cluster tells stacks apart, but not the components of one stack, which may be renamed. */
function otherComponentOn({ urn, config }: ComponentContext, server: string): string | undefined {
  // Under mocks there is no server.
  if (server === "") return undefined;
  const key = `${server} ${config.namespace}`;
  const first = firstComponents().get(key) ?? urn;
  firstComponents().set(key, first);
  return first === urn ? undefined : first.replace(/.*::/, "");
}
