import type { KubeClient } from "../kube/client";
import { KINDS } from "../kube/live";
import { readPolicy, readRecord, recordRef } from "./record";
import { guardRef } from "./runs";

/** Returns whether there was a guard. */
export async function liftGuard(cluster: KubeClient, namespace: string): Promise<boolean> {
  const policy = await readPolicy(cluster, namespace);
  if (!policy) return false;
  // The policy goes first. If the run is killed after that, the garbage collector deletes the rest.
  await cluster.delete(policy);
  await Promise.all([
    cluster.delete({ ...guardRef(namespace), ...KINDS.admissionPolicyBinding }),
    cluster.delete(recordRef(namespace)),
  ]);
  return true;
}

/** For an update that fails before it has changed anything. A guard that an earlier update has left stays. */
export async function liftOwnGuard(cluster: KubeClient, namespace: string): Promise<boolean> {
  const policy = await readPolicy(cluster, namespace);
  const record = policy && (await readRecord(cluster, namespace, policy));
  return record?.isInherited === false && liftGuard(cluster, namespace);
}
