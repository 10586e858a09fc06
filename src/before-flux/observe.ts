import type { Config } from "../args/config";
import type { ComponentContext } from "../component/context";
import { isToleratedInPreview } from "../component/live-state";
import { PREVIEW_ATTEMPTS, read } from "../component/steps/read";
import type { Kustomize } from "../flux/build/generate";
import { openCluster } from "../flux/operations/open-cluster";
import { readVariables } from "../flux/operations/read-kustomizations";
import type { KubeClient } from "../kube/client";
import { servedKinds } from "../kube/discovery";
import { KINDS } from "../kube/live";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { describe } from "../lib/failure";
import { retry } from "../lib/retry";
import { hasUnknown } from "../lib/unknown";
import type { Observed } from "../plan/inputs";
import type { SourceResources } from "../sources/resources";
import type { SourceStateRequest } from "../sources/source";
import { buildEntries } from "./build";
import { buildDeclared } from "./declared";
import { type BuiltEntries, entryFailure } from "./entry";
import { ChartLoader } from "./helm/chart";
import { helmControllerIn } from "./helm/controller";
import type { HelmTemplate } from "./helm/release";
import { Repositories } from "./helm/repositories";
import { pendingEntries } from "./plan";

export interface EntriesRequest {
  readonly kustomize: Kustomize;
  readonly template: HelmTemplate;
  readonly source: SourceResources;
  readonly request: SourceStateRequest;
  /** The Secrets and the ConfigMap that the stack makes. */
  readonly own: readonly Manifest[];
}

/** Builds the pending entries from the source. Gives nothing when a preview cannot do that. */
export async function observeEntries(
  context: ComponentContext,
  { kustomize, template, source, request, own }: EntriesRequest,
  observed: Pick<Observed, "cluster" | "source" | "patchedObjects">,
): Promise<BuiltEntries | undefined> {
  const { config } = context;
  const { cluster, patchedObjects: fluxObjects } = observed;
  const pending = pendingEntries(config, cluster.state);
  const [first] = pending;
  if (!first) return { entries: [], secrets: [] };
  refuseBypass(config, pending);
  const { isKnown, open } = await source.credentials;
  const canRead = cluster.state && observed.source.state && !cluster.state.unreadable.includes(idOf(first));
  if (!canRead || !fluxObjects || !isKnown || hasUnknown([request, own, fluxObjects])) return undefined;

  const options = { attempts: context.preview ? PREVIEW_ATTEMPTS : undefined };
  const { state, problem } = await read(context, "beforeFlux", [], (step) => {
    const secrets: string[] = [];
    step.addSecrets(() => secrets);
    const client = openCluster(config.cluster, step);
    const ask = <T>(work: (cluster: KubeClient) => Promise<T>): Promise<T> =>
      retry("the cluster", step.next(), () => work(client), options);
    const controller = helmControllerIn(fluxObjects);

    return open(step.next("Building the entries of beforeFlux")).withCheckouts(
      request,
      async (openCheckout) => {
        const variables = (ref: ObjectRef): ReturnType<typeof readVariables> => ask((one) => readVariables(one, ref));
        const declared = await buildDeclared(config, fluxObjects, { openCheckout, kustomize, variables });
        const entries = await buildEntries(pending, {
          origins: { declared, own, secrets, live: (ref) => ask((one) => one.get(ref)) },
          fluxObjects,
          kinds: await ask(servedKinds),
          hasRelease: (name, namespace) => ask((one) => hasRelease(one, name, namespace)),
          helmTools(inputs) {
            const charts = new ChartLoader(inputs, new Repositories(inputs, step, options), controller);
            return { charts, template, kustomize };
          },
        });
        return { entries, secrets };
      },
      options,
    );
  });
  if (!problem) return state;
  if (!isToleratedInPreview(context, problem)) throw context.error(problem);
  context.log("warn", `beforeFlux was not checked.\n${describe(problem)}`);
  return undefined;
}

async function hasRelease(cluster: KubeClient, name: string, namespace: string): Promise<boolean> {
  const labelSelector = `owner=helm,name=${name},status!=uninstalled`;
  return (await cluster.list(KINDS.secret, { namespace, labelSelector, metadataOnly: true, limit: 1 })).length > 0;
}

/** An entry must not get round what keeps Flux itself from applying something. */
function refuseBypass({ source, install }: Config, pending: readonly ObjectRef[]): void {
  for (const entry of pending) {
    if (idOf(entry) === idOf(install.root)) {
      const remedy = "Name the Kustomization or the HelmRelease that Flux cannot start without.";
      throw entryFailure(entry, "entry-invalid", "is the root", remedy);
    }
    if (source.verification && source.ref && !source.ref.digest) {
      const remedy = "For the first update, sync from a digest or leave the verification out. Then change that back.";
      throw entryFailure(entry, "entry-unreadable", "is in a source whose signature only Flux can verify", remedy);
    }
  }
}
