import type { InstallRef } from "../../flux/model/install-ref";
import { inventoryEntries } from "../../flux/model/inventory";
import { FLUX_KINDS, type FluxObject } from "../../flux/model/kinds";
import { variableSourcesOf } from "../../flux/model/variables";
import { LiveObjects } from "../../flux/operations/live-objects";
import { readDeletions } from "../../flux/operations/read-deletions";
import type { Symptom } from "../../gates/diagnosis/symptoms";
import type { KubeClient } from "../../kube/client";
import type { LiveObject } from "../../kube/live";
import { idOf, refOf } from "../../kube/object";
import { Failure } from "../../lib/failure";
import type { RetryContext } from "../../lib/retry";
import { type Denial, denialMessage, forgottenEntries, readDenials } from "../denials";
import { enforce } from "../enforce";
import { FluxObjects } from "../flux-objects";
import { liftGuard } from "../lift";
import { type GuardRecord, readPolicy, readRecord, recordRef, writeRecord } from "../record";
import { Attempts, isCheckingHealth, type Progress } from "./attempts";
import { decide, type Decision, notApplied, refusal } from "./verdict";

/** When no attempt has ended for this long, an object that has yet to start rests on the prune proof's verdict. */
const PATIENCE_MS = 20_000;

/** Selects the denials that somebody else's commits explain. */
export type RemovedLater = (denials: readonly Denial[]) => Promise<readonly Denial[]>;

/** Judges an update by what Flux has tried under the guard. */
export class Guard {
  /** What to tell the user once the update has succeeded. */
  readonly warnings = new Set<string>();
  private attempts?: Attempts;
  private readonly denied = new Set<string>();
  private readonly retaken = new Set<string>();

  private constructor(
    private readonly cluster: KubeClient,
    private readonly install: InstallRef,
    private readonly policy: LiveObject,
    private record: GuardRecord,
    private readonly context: RetryContext,
    private readonly removedLater: RemovedLater,
  ) {}

  /** The guard, if this update or an earlier one has raised it. */
  static async find(
    cluster: KubeClient,
    install: InstallRef,
    context: RetryContext,
    removedLater: RemovedLater,
  ): Promise<Guard | undefined> {
    const policy = await readPolicy(cluster, install.namespace);
    if (!policy) return undefined;
    const record = await readRecord(cluster, install.namespace, policy);
    if (record) return new Guard(cluster, install, policy, record, context, removedLater);
    throw new Failure({
      code: "object-changed",
      cause: `${idOf(recordRef(install.namespace))}, which holds the inventories from before this update, is gone`,
      remedy: "Run `pulumi up` again. The guard stays until then.",
    });
  }

  get formerSecrets(): readonly string[] {
    return this.record.formerSecrets;
  }

  /** Whether the object has failed on the guard at some time during this gate. */
  hasDenied(live: FluxObject | undefined): boolean {
    if (live && denialMessage(live, this.install.namespace) !== undefined) this.denied.add(idOf(live));
    return live !== undefined && this.denied.has(idOf(live));
  }

  /**
   * What is left to wait for. Fails once Flux has tried a deletion that has no consent. Call it only when our source has
   * our revision. `rootHasApplied` saves the root a reconcile.
   */
  async symptoms({ rootHasApplied }: { rootHasApplied: boolean }): Promise<Symptom[]> {
    const objects = await FluxObjects.read(this.cluster);
    const attempts = (this.attempts ??= new Attempts(this.cluster, this.install.namespace));
    const root = objects.get(idOf(this.install.root));
    // The root may have applied new variables for itself.
    if (root && rootHasApplied && variableSourcesOf(root).length === 0) attempts.skip(root, objects.settingsOf(root));

    const forgotten = forgottenEntries(objects, this.record);
    const concerned = objects.all.filter(
      (live) =>
        this.canReconcile(live) &&
        (this.hasDenied(live) || this.isChanged(live, objects) || forgotten.has(idOf(live)) || attempts.has(live)),
    );
    const progress = await attempts.advance(objects, concerned);
    const isPatient = Date.now() - attempts.lastEnded < PATIENCE_MS;
    const pending = progress.filter(({ state }) => state === "running" || (state === "waiting" && isPatient));
    if (pending.length > 0) return pending.map(symptomOf);

    const messages = new Map(progress.map(({ live, denial }) => [idOf(live), denial]));
    const denials = await readDenials(this.cluster, objects, this.record, messages);
    const decisions = await this.decide(denials, objects);
    const those = (decision: Decision): Denial[] => denials.filter((_, index) => decisions[index] === decision);
    if (those("allow").length > 0) return this.allow(those("allow"), attempts);
    const refused = those("refuse");
    if (refused.length > 0) {
      const retaking = this.retake(refused, objects, attempts);
      if (retaking.length > 0) return retaking;
      throw await this.refuse(refused);
    }
    this.requireApplied(progress, objects);

    await Promise.all(those("delete").map(({ object }) => this.cluster.delete(object)));
    for (const { owner, object } of those("report")) {
      this.warnings.add(
        `${idOf(owner)} tried to prune ${idOf(object)} for somebody else's change while the guard stood. Flux before 2.9 does not try again, so delete that object yourself.`,
      );
    }
    return [];
  }

  async lift(): Promise<void> {
    await liftGuard(this.cluster, this.install.namespace);
  }

  /** The sync gate itself waits for our source. A new HelmRelease has nothing to lose, and may take minutes to install. */
  private canReconcile(live: FluxObject): boolean {
    const { kind, spec, metadata } = live;
    if (metadata.deletionTimestamp || idOf(live) === idOf(this.install.source)) return false;
    if (kind === FLUX_KINDS.helmRelease.kind) return (metadata.creationTimestamp ?? "") <= this.record.policy.since;
    return (
      kind !== FLUX_KINDS.externalArtifact.kind && !(kind === FLUX_KINDS.helmRepository.kind && spec?.type === "oci")
    );
  }

  /** This does not rely on our model of Flux's build. A change that somebody else makes to the settings counts too. */
  private isChanged(live: FluxObject, objects: FluxObjects): boolean {
    const { settings, mustApply } = this.record;
    return settings[idOf(live)] !== objects.settingsOf(live) || mustApply.includes(idOf(live));
  }

  private async decide(denials: readonly Denial[], objects: FluxObjects): Promise<Decision[]> {
    const refused = denials.filter((one) => decide(one, this.record, this.isChanged(one.owner, objects)) === "refuse");
    const explained = await this.removedLater(refused);
    const ours = refused.filter((one) => !explained.includes(one));
    return denials.map((one) => decide(one, this.record, ours.includes(one)));
  }

  private async allow(denials: readonly Denial[], attempts: Attempts): Promise<Symptom[]> {
    const live = new LiveObjects(this.cluster);
    const contents = denials.map(async ({ owner, how }) => (how === "helm" ? live.appliedBy(owner) : []));
    const objects = [...denials.map(({ object }) => object), ...(await Promise.all(contents)).flat()];
    const { policy } = this.record;
    const allowed = [...policy.allowed, ...objects.flatMap(({ metadata }) => metadata.uid ?? [])];
    const record = { ...this.record, policy: { ...policy, allowed } };
    await enforce(this.cluster, record, this.context);
    this.record = record;
    for (const { owner } of denials) attempts.repeat(owner);
    return denials.map(({ owner, object }) => symptomOf({ live: owner, text: `may now delete ${idOf(object)}` }));
  }

  /** Of two Kustomizations that have applied an object, the later one owns it. So the other gets one more attempt. */
  private retake(denials: readonly Denial[], objects: FluxObjects, attempts: Attempts): Symptom[] {
    return objects.kustomizations.flatMap((live) => {
      const applied = inventoryEntries(live).map(idOf);
      const denial = denials.find(({ owner, object }) => owner !== live && applied.includes(idOf(object)));
      if (!denial || !this.canReconcile(live) || this.retaken.has(idOf(live))) return [];
      this.retaken.add(idOf(live));
      attempts.repeat(live);
      return symptomOf({ live, text: `has yet to take back ${idOf(denial.object)}` });
    });
  }

  private async refuse(denials: readonly Denial[]): Promise<Failure> {
    // The next update must not lift the guard while one of these waits for a dependency, which hides the denial.
    const owners = denials.map(({ owner }) => idOf(owner));
    await writeRecord(this.cluster, this.policy, { ...this.record, mustApply: [...this.record.mustApply, ...owners] });
    const refs = denials.map(({ object }) => refOf(object));
    return new Failure(refusal(denials, await readDeletions(this.cluster, refs)));
  }

  private requireApplied(progress: readonly Progress[], objects: FluxObjects): void {
    const { mustApply, inventories, policy } = this.record;
    const hasApplied = ({ live, state }: Progress): boolean => {
      const revision = objects.sourcesOf(live)[0]?.status?.artifact?.revision;
      return state === "applied" || (revision !== undefined && isCheckingHealth(live, revision));
    };
    const isRequired = ({ live }: Progress): boolean =>
      (mustApply.includes(idOf(live)) || (this.denied.has(idOf(live)) && this.isChanged(live, objects))) &&
      live.kind === FLUX_KINDS.kustomization.kind &&
      !policy.allowed.includes(live.metadata.uid ?? "");
    const failing = progress.filter((one) => isRequired(one) && !hasApplied(one));
    const missing = mustApply.filter((id) => id.startsWith("Kustomization/") && !objects.get(id) && !inventories[id]);
    const untried = [
      ...failing.map(({ live, text }) => ({ id: idOf(live), text })),
      ...missing.map((id) => ({ id, text: "does not exist" })),
    ];
    if (untried.length > 0) throw new Failure(notApplied(untried));
  }
}

function symptomOf({ live, text }: Pick<Progress, "live" | "text">): Symptom {
  return { from: "child", subject: idOf(live), text, stale: true };
}
