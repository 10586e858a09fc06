import { gunzipSync, gzipSync } from "node:zlib";
import type { KubeClient } from "../../../kube/client";
import { stateConfigMapRef } from "../../model/install-ref";
import type { Deletion } from "./deletion";
import type { ReleaseObject } from "./helm-storage";

/**
 * What the next destroy needs to carry on, since a deleted object takes its inventory along. The state ConfigMap holds it
 * under `drain`, as gzipped JSON in base64.
 */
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
  const text = (await cluster.get(stateConfigMapRef(namespace)))?.data?.drain;
  return text === undefined ? undefined : (JSON.parse(gunzipSync(Buffer.from(text, "base64")).toString()) as Progress);
}

export function writeProgress(cluster: KubeClient, namespace: string, progress: Progress | undefined): Promise<void> {
  const drain = progress ? gzipSync(JSON.stringify(progress)).toString("base64") : null;
  return cluster.patch(stateConfigMapRef(namespace), { data: { drain } });
}
