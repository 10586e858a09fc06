import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { serviceAccountsIn } from "../flux/model/controllers";
import { SYNC_KINDS } from "../flux/model/kinds";
import { KINDS } from "../kube/live";
import type { Manifest } from "../kube/object";
import type { Desired } from "../plan/inputs";
import type { PlannedObject } from "../plan/objects";
import type { Plan } from "../plan/plan";
import type { ComponentContext, Dependencies } from "./context";
import { registerCrd } from "./crds";
import { toInput } from "./interop/values";
import { CHILD } from "./names";
import { registerObject } from "./objects";
import { PlannedSteps } from "./planned-steps";
import type { SourceResources } from "./sources/source";

export interface Results {
  readonly commit: pulumi.Output<string>;
  readonly namespace: pulumi.Output<string>;
  readonly revision: pulumi.Output<string>;
  readonly sourceName: pulumi.Output<string>;
  readonly kustomizationName: pulumi.Output<string>;
  readonly variablesName: pulumi.Output<string | undefined>;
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
  source: SourceResources,
  desired: Desired,
  plan: Plan,
): Promise<Results> {
  const { config } = context;
  const credentials = await source.credentials;
  const steps = new PlannedSteps(context, desired, plan, credentials);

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
  const teardown = steps.teardown(credentials.resources);
  const isSyncKind = (kind: string): boolean => SYNC_KINDS.includes(kind);
  const admitted = steps.checkAdmission((kind) => kind !== KINDS.crd.kind && !isSyncKind(kind), [teardown]);
  const prepared = [
    admitted,
    steps.disablePruning([teardown]),
    steps.migrateCrds([teardown]),
    steps.recordReaders([teardown]),
  ];
  const {
    resource: publication,
    published,
    commit,
  } = await source.publish(desired.rendered.managedFiles, plan, prepared);
  const pause = steps.pauseSelfManagement(published, [publication]);
  const beforeObjects = [teardown, pause];

  const namespace = await objects(({ kind }) => kind === "Namespace", beforeObjects);
  const neededToStart = await objects(isNeededToStart, namespace);
  // The first readiness probe is the longest wait of a run, so the Deployments follow only what their pods need.
  const crds = steps.applyCrds(beforeObjects);
  const fromFolder = steps.applyPrerequisites([...neededToStart, crds]);
  const deployments = await objects(({ kind }) => kind === "Deployment", [fromFolder]);
  const others = await objects(({ kind }) => !isSyncKind(kind), deployments);
  for (const planned of plan.objects.filter(isCrd)) registerCrd(context, planned);
  const tokens = ["data.git", "data.health", "data.secrets", ...(config.source.ref ? ["data.revision"] : [])];
  const stateConfigMap = registerObject(context, provider, plan.stateConfigMap, deployments, tokens);

  const controllersGate = steps.controllersGate([
    steps.restartControllers(deployments),
    steps.removeLeftovers([...others, stateConfigMap]),
  ]);
  const syncAdmitted = steps.checkAdmission(isSyncKind, deployments, CHILD.syncAdmission);
  // The source and the root follow the gate. A controller that reconciles them before the other controllers' Services
  // answer spends its retries on sending an event or on downloading the artifact, which slows the first sync.
  const syncObjects = await objects(() => true, [controllersGate, syncAdmitted]);
  const syncGate = steps.syncGate(published, pause, syncObjects);
  steps.removeLeftoverSecrets([syncGate.resource]);

  return {
    commit,
    namespace: onceCreated(namespace, config.namespace),
    sourceName: onceCreated(syncObjects, config.install.source.name),
    kustomizationName: onceCreated(syncObjects, config.install.root.name),
    variablesName: onceCreated(others, config.variables?.name),
    serviceAccounts: onceCreated(
      neededToStart,
      toInput(serviceAccountsIn(plan.objects.map(({ manifest }) => manifest))),
    ),
    revision: syncGate.output.revision.apply((text) => toInput(text, config.secrets)),
  };
}

function isCrd({ manifest }: PlannedObject): boolean {
  return manifest.kind === KINDS.crd.kind;
}

function onceCreated<T>(resources: readonly pulumi.Resource[], value: T): pulumi.Output<T> {
  return pulumi.all(resources.map(({ urn }) => urn)).apply(() => value);
}
