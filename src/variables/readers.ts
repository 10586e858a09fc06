import type { InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { currentReady, isSuspended } from "../flux/model/status";
import { patchStored, readStored } from "../flux/model/stored";
import { SET_VARIABLE, variableSourcesOf } from "../flux/model/variables";
import { UNSET_VARIABLE } from "../gates/diagnosis/build-rules";
import type { Symptom } from "../gates/diagnosis/symptoms";
import { anyRevision, Reconciliation } from "../gates/reconciliation";
import type { KubeClient } from "../kube/client";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { cached } from "../lib/batch";
import { listReaders } from "./record-readers";

/** How long to wait for a reader that was not Ready before. Its health checks or its dependencies may never pass. */
const GRACE_MS = 45_000;

/**
 * Waits until the Kustomizations that read our variables have reconciled with the new values. The revision is the same as
 * before, so only a reconcile that we have requested counts.
 */
export class Readers {
  private readonly readers = new Map<string, { reconciliation: Reconciliation; since: number }>();

  constructor(
    private readonly cluster: KubeClient,
    private readonly install: InstallRef,
    private readonly variables: readonly ObjectRef[],
  ) {}

  /** What is left to wait for, and a warning for each reader that does not get the values. */
  async check(): Promise<{ symptoms: Symptom[]; warnings: string[] }> {
    const { cluster, install } = this;
    const result = { symptoms: [] as Symptom[], warnings: [] as string[] };
    const readyBefore = this.variables.length > 0 && (await readStored(cluster, install.namespace)).readers;
    if (!readyBefore) return result;

    for (const live of await listReaders(cluster, install.namespace, this.variables)) {
      if (live.metadata.name === install.root.name || live.metadata.deletionTimestamp) continue;
      const warn = (text: string): number => result.warnings.push(`${idOf(live)} ${text}`);
      if (isSuspended(live)) {
        warn("is suspended, and gets the new variables when it is resumed.");
        continue;
      }
      const { reconciliation, since } = this.readerOf(live);
      reconciliation.live = live;
      const symptoms = await reconciliation.symptoms(anyRevision);
      if (symptoms.length === 0) continue;

      const { text } = currentReady(live);
      const lacksVariable = UNSET_VARIABLE.test(text);
      const wasReady = readyBefore[live.metadata.name];
      const isOurFault = wasReady ?? lacksVariable;
      const isUndecided = symptoms.some(({ stale }) => stale) || text.startsWith("DependencyNotReady");
      if (isOurFault || (isUndecided && Date.now() - since < GRACE_MS)) result.symptoms.push(...symptoms);
      else
        warn(
          `may lack the new variables, but was not Ready before either: ${text}${lacksVariable ? `\n${SET_VARIABLE}` : ""}`,
        );
    }
    return result;
  }

  /** Whether the root reads variables that have changed since the last update that succeeded. */
  async includeRoot(root: FluxObject | undefined): Promise<boolean> {
    const ids = this.variables.map(idOf);
    if (!root || !variableSourcesOf(root).some((ref) => ids.includes(idOf(ref)))) return false;
    return (await readStored(this.cluster, this.install.namespace)).readers !== undefined;
  }

  /** Ends the wait for this change of the variables. */
  async finish(): Promise<void> {
    if (this.variables.length > 0) await patchStored(this.cluster, this.install.namespace, { readers: undefined });
  }

  private readerOf(live: FluxObject): { reconciliation: Reconciliation; since: number } {
    return cached(this.readers, idOf(live), () => {
      const reconciliation = new Reconciliation(this.cluster, refOf(live), "reader");
      reconciliation.invalidate();
      return { reconciliation, since: Date.now() };
    });
  }
}
