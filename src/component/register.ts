import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { serviceAccountsIn } from "../flux/model/controllers";
import { SYNC_KINDS } from "../flux/model/kinds";
import { openCluster } from "../flux/operations/open-cluster";
import { KINDS } from "../kube/live";
import { idOf, type Manifest } from "../kube/object";
import { WEBHOOK_SERVICE } from "../notifications/render";
import type { Webhook } from "../notifications/resources";
import { commit } from "../phases/commit";
import { controllersGate } from "../phases/controllers-gate";
import type { Phase } from "../phases/inputs";
import { prepare } from "../phases/prepare";
import { syncGate } from "../phases/sync-gate";
import type { Desired } from "../plan/inputs";
import type { PlannedObject } from "../plan/objects";
import type { Plan } from "../plan/plan";
import type { SourceCredentials, SourceResources } from "../sources/resources";
import { type Claimed, claimNamespace } from "../teardown/claim-namespace";
import type { TeardownInput } from "../teardown/destroy";
import type { ComponentContext, Dependencies } from "./context";
import { registerCrd } from "./crds";
import { resolveString, toInput } from "./interop/values";
import { kustomizeIn } from "./kustomize";
import { CHILD } from "./names";
import { registerObject } from "./objects";
import { type Command, type CommandOptions, registerCommand } from "./steps/command";

export interface Results {
  readonly commit: pulumi.Output<string>;
  readonly namespace: pulumi.Output<string>;
  readonly revision: pulumi.Output<string>;
  readonly sourceName: pulumi.Output<string>;
  readonly kustomizationName: pulumi.Output<string>;
  readonly variablesName: pulumi.Output<string | undefined>;
  readonly webhookPath: pulumi.Output<string | undefined>;
  readonly webhookService: pulumi.Output<string | undefined>;
  readonly serviceAccounts: pulumi.Output<Record<string, string>>;
}

/** The kinds that precede the Deployments. NetworkPolicy is among them so that no pod is ever open to other namespaces. */
const NEEDED_TO_START = [
  "ServiceAccount",
  "ClusterRole",
  "ClusterRoleBinding",
  "ResourceQuota",
  "NetworkPolicy",
  "PersistentVolumeClaim",
];

/** Registers every resource that writes, in the order that docs/architecture.md draws. It decides nothing. */
export async function register(
  context: ComponentContext,
  provider: pulumi.ProviderResource,
  { source, webhook }: { source: SourceResources; webhook?: Webhook },
  desired: Desired,
  plan: Plan,
): Promise<Results> {
  const { config } = context;
  const credentials = await source.credentials;
  const registerPhase = <Output>(
    name: string,
    options: Pick<CommandOptions, "after" | "environment">,
    work: (phase: Phase, previous: Output | undefined) => Promise<Output>,
  ): Promise<Command<Output>> =>
    registerCommand(
      context,
      name,
      { ...options, rerunToken: plan.rerunTokens.phases, keepToken: plan.unreadable },
      (step, previous) => {
        const { open: openSource, syncKey } = credentials;
        const [cluster, kustomize] = [openCluster(plan.cluster, step), kustomizeIn(provider)];
        step.addSecrets(() => plan.beforeFlux.secrets);
        return work({ config, desired, plan, step, cluster, openSource, kustomize, syncKey }, previous);
      },
    );

  const remaining = new Set(plan.objects.filter((planned) => !isCrd(planned)));
  /** Registers the objects that `select` picks from those that are not registered yet. */
  const objects = async (select: (manifest: Manifest) => boolean, after: Dependencies): Promise<pulumi.Resource[]> => {
    const resources: pulumi.Resource[] = [];
    for (const planned of [...remaining].filter(({ manifest }) => select(manifest))) {
      remaining.delete(planned);
      // The SDK is slow to serialise objects. Yielding lets the earlier resources reach the engine meanwhile.
      await setImmediate();
      resources.push(registerObject(context, provider, planned, after));
    }
    return resources;
  };
  const isNeededToStart = ({ kind, metadata }: Manifest): boolean =>
    NEEDED_TO_START.includes(kind) || (kind === "Secret" && metadata.name === config.secretNames.imagePull);

  // The teardown precedes every write: it claims the install, and it can destroy a bootstrap that failed half-way.
  const teardown = await registerTeardown(context, desired, plan, credentials);
  const files = source.registerFiles?.(desired.rendered.managedFiles) ?? [];
  const committed = await registerPhase(
    CHILD.commit,
    { after: [teardown, ...credentials.resources, ...files] },
    commit,
  );
  const expected = committed.output.commit.apply((text) => toInput(text, config.secretValues));

  const namespace = await objects(({ kind }) => kind === "Namespace", [teardown, committed.resource]);
  const neededToStart = await objects(isNeededToStart, namespace);
  // The first readiness probe is the longest wait of a run, so the Deployments follow only what their pods need.
  const prepared = await registerPhase(CHILD.prepare, { after: [...namespace, ...neededToStart] }, prepare);
  // A kubelet pulls one image at a time, and source-controller takes longest to become ready after that.
  const first = await objects(
    (object) => idOf(object) === `Deployment/${config.namespace}/source-controller`,
    [prepared.resource],
  );
  const deployments = [
    ...first,
    ...(await objects(({ kind }) => kind === "Deployment", [prepared.resource, ...first])),
  ];
  const others = await objects(({ kind }) => !SYNC_KINDS.includes(kind), deployments);
  for (const planned of plan.objects.filter(isCrd)) registerCrd(context, planned);
  const tokens = ["data.git", "data.health", "data.secrets", ...(config.source.ref ? ["data.revision"] : [])];
  const stateConfigMap = registerObject(context, provider, plan.stateConfigMap, deployments, tokens);

  const beforeGate = [...deployments, ...others, stateConfigMap];
  const available = await registerPhase(CHILD.controllersGate, { after: beforeGate }, controllersGate);
  // The source and the root follow the gate. A controller that reconciles them before the other controllers' Services
  // answer spends its retries on sending an event or on downloading the artifact, which slows the first sync.
  const syncObjects = await objects(() => true, [available.resource]);
  // The sync gate follows the hook, and so has Flux fetch what was pushed while no hook worked.
  const hook = await webhook?.register(plan, [available.resource]);
  const environment = { ...credentials.gateEnvironment, FLUX_BOOTSTRAP_COMMIT: expected };
  const synced = await registerPhase(CHILD.syncGate, { after: [...syncObjects, hook], environment }, async (phase) =>
    syncGate(phase, await resolveString(expected)),
  );

  return {
    commit: committed.output.commit.apply((revision) => revision.replace(/.*@(sha1:)?/, "")),
    namespace: onceCreated(namespace, config.namespace),
    sourceName: onceCreated(syncObjects, config.install.source.name),
    kustomizationName: onceCreated(syncObjects, config.install.root.name),
    variablesName: onceCreated(others, config.variables?.name),
    webhookPath: onceCreated(others, toInput(webhook?.path)),
    webhookService: onceCreated(others, webhook && WEBHOOK_SERVICE),
    serviceAccounts: onceCreated(
      neededToStart,
      toInput(serviceAccountsIn(plan.objects.map(({ manifest }) => manifest))),
    ),
    revision: synced.output.revision.apply((text) => toInput(text, config.secretValues)),
  };
}

async function registerTeardown(
  context: ComponentContext,
  { config, owner }: Desired,
  plan: Plan,
  { resources, gitFiles }: SourceCredentials,
): Promise<pulumi.Resource> {
  const { cluster, ownObjects, rerunTokens, unreadable } = plan;
  const { install, timeoutSeconds } = config;
  const { keepNamespace, forgetUnreachable, drain } = config.destroy;
  const hasGitHubKeys = config.source.hasDeployKeys && config.forge?.access.kind === "github";
  const settings = { keepNamespace, forgetUnreachable, drain, hasGitHubKeys, gitFiles, timeoutSeconds };
  const input: TeardownInput = { cluster, install, ownObjects, ...settings };
  const options: CommandOptions = {
    after: resources,
    rerunToken: rerunTokens.claim,
    keepToken: unreadable,
    onDelete: { program: "teardown", input },
    // Only the teardown deletes Flux, so only the teardown inherits the component's `protect`.
    resourceOptions: { protect: context.opts.protect, retainOnDelete: context.opts.retainOnDelete },
  };
  const claim = { owner: owner.stack, holder: owner.urn, claimStamp: rerunTokens.claim };
  const labels = plan.objects.find(({ manifest }) => manifest.kind === "Namespace")?.manifest.metadata.labels;
  const { resource } = await registerCommand<Claimed>(context, CHILD.teardown, options, (step, previous) =>
    claimNamespace(
      openCluster(cluster, step),
      { namespace: install.namespace, labels, claim, takeOverFrom: plan.takeOverFrom },
      previous,
      step,
    ),
  );
  return resource;
}

function isCrd({ manifest }: PlannedObject): boolean {
  return manifest.kind === KINDS.crd.kind;
}

function onceCreated<T>(resources: readonly pulumi.Resource[], value: T): pulumi.Output<T> {
  return pulumi.all(resources.map(({ urn }) => urn)).apply(() => value);
}
