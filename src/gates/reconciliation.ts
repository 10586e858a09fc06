import type { FluxObject } from "../flux/model/kinds";
import { REQUESTED_AT } from "../flux/model/metadata";
import { currentReady, isSuspended } from "../flux/model/status";
import type { KubeClient } from "../kube/client";
import { annotation } from "../kube/live";
import { idOf, type ObjectRef } from "../kube/object";
import { backoff } from "../lib/retry";
import type { Symptom } from "./diagnosis/symptoms";

/** Says why the revision of a Ready object is not good enough. `undefined` accepts the revision. */
export type RevisionCheck = (live: FluxObject) => Promise<string | undefined>;

export const anyRevision: RevisionCheck = () => Promise.resolve(undefined);

/**
 * Waits for a new result from one Flux object. A status from before this run proves nothing, so it requests a reconcile
 * and waits until Flux has handled the request. It requests another after each failure, because Flux's own retry may be
 * 10 or 15 minutes away.
 */
export class Reconciliation {
  live?: FluxObject;
  private needsRequest?: boolean;
  private token?: string;
  private failures = 0;
  private nextRequestAt?: number;
  private lastFailure?: string;

  constructor(
    private readonly cluster: KubeClient,
    private readonly ref: ObjectRef,
    private readonly role: "source" | "root" | "child" | "reader",
  ) {}

  async refresh(read = (ref: ObjectRef) => this.cluster.get<FluxObject>(ref)): Promise<void> {
    this.live = await read(this.ref);
    const { artifact, lastAppliedRevision } = this.live?.status ?? {};
    // The first success of a new object cannot be stale, and a request would only make Flux do the work twice.
    this.needsRequest ??= (artifact ?? lastAppliedRevision) !== undefined && this.role !== "child";
  }

  /** Makes the present status count as stale. */
  invalidate(): void {
    this.needsRequest = true;
  }

  /** Whether Flux has handled our latest request, or no request is needed. */
  get statusIsCurrent(): boolean {
    return !this.needsRequest && (this.token === undefined || this.live?.status?.lastHandledReconcileAt === this.token);
  }

  /** Why the object is not ready yet. Empty once it is. */
  async symptoms(checkRevision: RevisionCheck): Promise<Symptom[]> {
    const { live, role } = this;
    const subject = idOf(this.ref);
    if (!live) return [{ from: role === "child" ? role : "object", subject, text: "does not exist" }];
    if (live.metadata.deletionTimestamp) return [{ from: "object", subject, text: "is being deleted" }];
    if (isSuspended(live)) return [{ from: "object", subject, text: "is suspended" }];

    // A request that somebody made after ours serves as well.
    if (this.token !== undefined) this.token = annotation(live, REQUESTED_AT) ?? this.token;
    if (this.needsRequest) await this.request();
    const { ready, text } = currentReady(live);
    if (!this.statusIsCurrent || ready === undefined) {
      const texts = [ready === undefined ? text : "has yet to run the reconcile that we requested"];
      if (this.lastFailure) texts.push(this.lastFailure);
      return texts.map((text) => ({ from: role, subject, text, stale: true }));
    }

    const reason = ready ? await checkRevision(live) : text;
    this.lastFailure = ready ? undefined : text;
    if (reason === undefined) return [];
    this.nextRequestAt ??= Date.now() + backoff(3 + ++this.failures, role === "child" ? 15_000 : 5000);
    if (Date.now() >= this.nextRequestAt) await this.request();
    return [{ from: role, subject, text: reason }];
  }

  private async request(): Promise<void> {
    const token = new Date().toISOString();
    await this.cluster.annotate(this.ref, { [REQUESTED_AT]: token });
    this.token = token;
    this.needsRequest = false;
    this.nextRequestAt = undefined;
  }
}
