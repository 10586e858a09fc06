import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { Config } from "../args/config";
import { serviceAccountsIn } from "../flux/model/controllers";
import { SYNC_KINDS } from "../flux/model/kinds";
import { APPLIED } from "../flux/model/metadata";
import { renderVariables } from "../flux/render/variables";
import { KINDS } from "../kube/live";
import { type Manifest, type ObjectRef, refOf } from "../kube/object";
import { digest } from "../lib/digest";
import { orUnknown, whenKnown } from "../lib/unknown";
import type { Desired } from "../plan/inputs";
import type { PlannedObject } from "../plan/objects";
import type { Plan } from "../plan/plan";
import type { GateInput } from "../steps/gates/gate";
import type { ComponentContext, Dependencies } from "./context";
import { applyIfSet } from "./interop/outputs";
import { registerStep, rerunOn, type StepOptions, type StepResource } from "./run-step";
import type { SourceCredentials } from "./sources/source";

/** Registers each step that works on the cluster, with its input from the plan. */
export class PlannedSteps {
  private readonly target: Pick<Plan, "cluster"> & Pick<Config, "install">;

  constructor(
    private readonly context: ComponentContext,
    private readonly desired: Desired,
    private readonly plan: Plan,
    private readonly credentials: SourceCredentials,
  ) {
    this.target = { cluster: plan.cluster, install: desired.config.install };
  }

  /** `name` tells apart the check of the sync objects, which has to wait for their CRDs. */
  checkAdmission(select: (kind: string) => boolean, after: Dependencies, name?: string): local.Command {
    const planned = this.plan.objects.filter(({ manifest }) => select(manifest.kind));
    const input = { cluster: this.target.cluster, objects: planned.map(withLiveAnnotations) };
    return registerStep(this.context, "check-admission", input, { after, name, ...keepInputIfUnreadable(planned) })
      .resource;
  }

  disablePruning(after: Dependencies): local.Command {
    return registerStep(this.context, "disable-pruning", this.target, this.rerunOn("pruning", after)).resource;
  }

  migrateCrds(after: Dependencies): local.Command {
    const input = { cluster: this.target.cluster, crdVersions: this.plan.crdVersions };
    return registerStep(this.context, "migrate-crds", input, this.rerunOn("commit", after)).resource;
  }

  recordReaders(after: Dependencies): local.Command | undefined {
    const { variables, namespace } = this.desired.config;
    const input = { cluster: this.target.cluster, namespace, variables: this.variables() };
    return variables && registerStep(this.context, "record-readers", input, this.rerunOn("variables", after)).resource;
  }

  teardown(after: Dependencies): pulumi.Resource {
    const { config, owner } = this.desired;
    const input = {
      ...this.target,
      owner: owner.stack,
      holder: owner.urn,
      namespaceLabels: this.objectsOf("Namespace")[0]?.manifest.metadata.labels,
      inventory: this.plan.inventory,
      keepNamespace: config.destroy.keepNamespace,
      forgetUnreachable: config.destroy.forgetUnreachable,
      drain: config.destroy.drain,
      hasDeployKeys: this.credentials.hasDeployKeys,
      gitFiles: this.credentials.gitFiles,
    };
    return registerStep(this.context, "teardown", input, this.rerunOn("claim", after)).resource;
  }

  pauseSelfManagement(published: pulumi.Output<string>, after: Dependencies): local.Command {
    const paused = this.objectsOf("Deployment", ...SYNC_KINDS);
    const objects = paused.map(({ manifest, liveAnnotations }) => ({
      ...refOf(manifest),
      applied: liveAnnotations[APPLIED] ?? "",
    }));
    const input = { ...this.target, owner: this.plan.owner, path: this.desired.config.path, objects };
    return registerStep(this.context, "pause-self-management", input, {
      after,
      published,
      ...keepInputIfUnreadable(paused),
    }).resource;
  }

  /** A step, because the provider reloads the cluster's whole OpenAPI schema after each CRD, and stores each CRD twice. */
  applyCrds(after: Dependencies): pulumi.Resource {
    const planned = this.objectsOf(KINDS.crd.kind);
    const input = { cluster: this.target.cluster, crds: planned.map(withLiveAnnotations) };
    return registerStep(this.context, "apply-crds", input, { after, ...keepInputIfUnreadable(planned) }).resource;
  }

  /** One step, and not a resource for each object: the objects are Flux's to manage, and a preview may not know them. */
  applyPrerequisites(after: Dependencies): pulumi.Resource {
    const { objects, unreadable } = this.plan.prerequisites;
    const input = { cluster: this.target.cluster, root: this.target.install.root, objects };
    const rerun = this.rerunOn("gates", after);
    const options = unreadable ? { ...rerun, ignoreChanges: ["environment", "stdin"] } : rerun;
    return registerStep(this.context, "apply-prerequisites", input, options).resource;
  }

  restartControllers(after: Dependencies): pulumi.Resource {
    const { namespace } = this.desired.config;
    const accountNames = serviceAccountsIn(this.plan.objects.map(({ manifest }) => manifest));
    const deployments = Object.entries(accountNames).map(([name, serviceAccount]) => ({
      ref: { ...KINDS.deployment, name, namespace },
      serviceAccount,
    }));
    const accounts = this.objectsOf(KINDS.serviceAccount.kind);
    const digests = accounts.map(({ manifest: { metadata }, patchesUnknown }) => {
      const annotations = patchesUnknown ? orUnknown(undefined) : (metadata.annotations ?? {});
      return [metadata.name, whenKnown(annotations, () => digest(annotations))] as const;
    });
    const input = { cluster: this.target.cluster, deployments, annotationDigests: Object.fromEntries(digests) };
    return registerStep(this.context, "restart-controllers", input, { after, ...keepInputIfUnreadable(accounts) })
      .resource;
  }

  removeLeftovers(after: Dependencies): pulumi.Resource {
    const { config, secrets } = this.desired;
    const found = secrets.find(({ metadata }) => metadata.name === config.secretNames.source);
    const secret = found && { ...refOf(found), keys: Object.keys(found.data ?? {}).sort() };
    const input = { cluster: this.target.cluster, inventory: this.plan.inventory, secret };
    return registerStep(this.context, "remove-leftovers", input, this.rerunOn("gates", after)).resource;
  }

  controllersGate(after: Dependencies): pulumi.Resource {
    return registerStep(this.context, "controllers-gate", this.gateInput(), this.rerunOn("gates", after)).resource;
  }

  syncGate(
    published: pulumi.Output<string>,
    pause: local.Command,
    after: Dependencies,
  ): StepResource<{ revision: string }> {
    const { path, waitFor } = this.desired.config;
    const { managedFiles } = this.desired.rendered;
    const { access, gateEnvironment } = this.credentials;
    // Only the gate undoes a pause, so it runs again whenever the pause has.
    const environment = { ...gateEnvironment, FLUX_BOOTSTRAP_PAUSE: applyIfSet(pulumi.unsecret(pause.stdout), digest) };
    // Only Flux updates a shard, so the controllers gate must not wait for one.
    const controllers = [...this.plan.controllers, ...this.plan.prerequisites.shards];
    const secretValues = Object.values(this.desired.config.variables?.secrets ?? {});
    const variables = { variables: this.variables(), secretValues };
    const objects = { controllers, refs: this.plan.inventory.refs };
    const input = { ...this.gateInput(), ...variables, ...objects, source: access, path, managedFiles, waitFor };
    return registerStep(this.context, "sync-gate", input, { ...this.rerunOn("gates", after), published, environment });
  }

  removeLeftoverSecrets(after: Dependencies): pulumi.Resource {
    const input = { ...this.target, inventory: this.plan.inventory };
    return registerStep(this.context, "remove-leftover-secrets", input, this.rerunOn("leftovers", after)).resource;
  }

  private gateInput(): GateInput {
    const { clusterDomain, maxRestarts, source } = this.desired.config;
    const { syncKey } = this.credentials;
    const { usesCloudIdentity } = source;
    const diagnosis = { clusterDomain, syncKey, usesCloudIdentity, usesMirror: source.isMirror };
    return { ...this.target, ...diagnosis, controllers: this.plan.controllers, maxRestarts };
  }

  private variables(): ObjectRef[] {
    return renderVariables(this.desired.config).map(refOf);
  }

  private rerunOn(token: keyof Plan["rerunTokens"], after: Dependencies): StepOptions {
    return { ...rerunOn(this.plan.rerunTokens[token], this.plan), after };
  }

  private objectsOf(...kinds: readonly string[]): PlannedObject[] {
    return this.plan.objects.filter(({ manifest }) => kinds.includes(manifest.kind));
  }
}

function withLiveAnnotations({ manifest, liveAnnotations }: PlannedObject): Manifest {
  const { metadata } = manifest;
  return { ...manifest, metadata: { ...metadata, annotations: { ...metadata.annotations, ...liveAnnotations } } };
}

/** For a step whose input holds the objects' annotations, which a preview cannot compute for an unreadable object. */
function keepInputIfUnreadable(objects: readonly PlannedObject[]): Pick<StepOptions, "ignoreChanges"> {
  return { ignoreChanges: objects.some(({ unreadable }) => unreadable) ? ["stdin"] : undefined };
}
