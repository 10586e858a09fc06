import { patchStored, readStored } from "../flux/model/stored";
import type { KubeClient } from "../kube/client";
import type { Deletion } from "./deletion";
import type { ReleaseObject } from "./helm-storage";

/** What the next destroy needs to carry on, since a deleted object takes its inventory along. */
export interface Progress {
  readonly deletion?: Deletion;
  /** How many objects of each kind have been deleted. */
  readonly counts: Readonly<Record<string, number>>;
  /** The objects that the uninstalls have left. What they need has to stay too. */
  readonly leftByHelm?: readonly ReleaseObject[];
  /** What stays, and why, once the drain has ended. */
  readonly kept?: readonly string[];
  readonly hasEnded?: boolean;
}

export async function readProgress(cluster: KubeClient, namespace: string): Promise<Progress | undefined> {
  return (await readStored(cluster, namespace)).drain as Progress | undefined;
}

export function writeProgress(cluster: KubeClient, namespace: string, progress: Progress | undefined): Promise<void> {
  return patchStored(cluster, namespace, { drain: progress });
}
