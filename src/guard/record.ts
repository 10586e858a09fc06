import { gunzipSync, gzipSync } from "node:zlib";
import { type KubeClient } from "../kube/client";
import { KINDS, type LiveObject } from "../kube/live";
import { manifestFor, type ObjectRef } from "../kube/object";
import { withFallback } from "../lib/failure";
import { type PolicySettings, withOwner } from "./policy";
import { guardRef } from "./runs";

/** What the sync gate needs for its verdict. A Secret holds it, because an object's name can hold a secret variable. */
export interface GuardRecord {
  readonly policy: PolicySettings;
  /** What each Kustomization has had in its inventory under the guard, by `idOf`. */
  readonly inventories: Readonly<Partial<Record<string, readonly ObjectRef[]>>>;
  /** The settings of each of Flux's objects from before the change, by `idOf`. Absent once they have changed. */
  readonly settings: Readonly<Partial<Record<string, string>>>;
  /** The Kustomizations that have to apply the change under the guard, since the prune proof cannot vouch for it. */
  readonly mustApply: readonly string[];
  /** The objects that another Kustomization takes over. Consent to their former one does not cover them. */
  readonly moved: readonly string[];
  /** The secret variables from before the change, for redaction. */
  readonly formerSecrets: readonly string[];
  /** Set when an earlier update has left the guard, and so may have changed something. */
  readonly isInherited: boolean;
}

export const recordRef = (namespace: string): ObjectRef => ({
  ...KINDS.secret,
  namespace,
  name: "flux-bootstrap-guard",
});

export function readPolicy(cluster: KubeClient, namespace: string): Promise<LiveObject | undefined> {
  return withFallback(cluster.get(guardRef(namespace)), undefined, ["missing-rights"]);
}

/** The record of `policy`. That of an earlier policy does not count, while the garbage collector has yet to delete it. */
export async function readRecord(
  cluster: KubeClient,
  namespace: string,
  policy: LiveObject,
): Promise<GuardRecord | undefined> {
  const secret = await cluster.get(recordRef(namespace));
  if (!secret?.metadata.ownerReferences?.some(({ uid }) => uid === policy.metadata.uid)) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(secret.data?.record ?? "", "base64")).toString()) as GuardRecord;
}

export async function writeRecord(cluster: KubeClient, policy: LiveObject, record: GuardRecord): Promise<void> {
  const data = { record: gzipSync(JSON.stringify(record)).toString("base64") };
  await cluster.apply(withOwner(policy, { ...manifestFor(recordRef(record.policy.namespace)), data }));
}
