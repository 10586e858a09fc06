import { type KubeClient } from "../../kube/client";
import type { ObjectRef } from "../../kube/object";
import { withFallback } from "../../lib/failure";
import { BUILD_KINDS, FLUX_KINDS, type FluxObject } from "../model/kinds";
import { variablesIn, type VariablesObject } from "../model/variables";

/** Every Kustomization, source, ArtifactGenerator and HelmRelease. */
export async function readKustomizations(cluster: KubeClient): Promise<FluxObject[]> {
  const lists = await Promise.all([
    ...BUILD_KINDS.map((kind) => cluster.list<FluxObject>(kind)),
    withFallback(cluster.list<FluxObject>(FLUX_KINDS.helmRelease), [], ["missing-rights"]),
  ]);
  return lists.flat();
}

export async function readVariables(cluster: KubeClient, ref: ObjectRef): Promise<VariablesObject> {
  const live = await withFallback(cluster.get(ref), "unknown" as const, ["missing-rights"]);
  return typeof live === "object" ? variablesIn(live) : (live ?? "missing");
}
