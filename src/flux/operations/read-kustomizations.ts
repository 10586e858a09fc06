import { type KubeClient, withFallback } from "../../kube/client";
import type { ObjectRef } from "../../kube/object";
import { BUILD_KINDS, FLUX_KINDS, type FluxObject } from "../model/kinds";
import { variablesIn, type VariablesObject } from "../model/variables";

/** Every Kustomization, source, ArtifactGenerator and HelmRelease, with only the fields that the prune proof reads. */
export async function readKustomizations(cluster: KubeClient): Promise<FluxObject[]> {
  const [releases, ...lists] = await Promise.all([
    withFallback(cluster.list<FluxObject>(FLUX_KINDS.helmRelease), [], ["missing-rights"]),
    ...BUILD_KINDS.map((kind) => cluster.list<FluxObject>(kind)),
  ]);
  const identity = ({ apiVersion, kind, metadata }: FluxObject): FluxObject => {
    const { name, namespace, generation, creationTimestamp } = metadata;
    return { apiVersion, kind, metadata: { name, namespace, generation, creationTimestamp } };
  };
  return [
    ...lists.flat().map((live) => {
      const { inventory, lastAppliedRevision, lastAttemptedRevision, artifact } = live.status ?? {};
      const conditions = live.status?.conditions?.map((entry) => ({ ...entry, message: undefined }));
      const status = { inventory, lastAppliedRevision, lastAttemptedRevision, artifact, conditions };
      return { ...identity(live), spec: live.spec, status };
    }),
    ...releases.map((live) => {
      const spec = { ...live.spec, values: undefined, postRenderers: undefined };
      return { ...identity(live), spec, status: { history: live.status?.history?.slice(0, 1) } };
    }),
  ];
}

export async function readVariables(cluster: KubeClient, ref: ObjectRef): Promise<VariablesObject> {
  const live = await withFallback(cluster.get(ref), "unknown" as const, ["missing-rights"]);
  return typeof live === "object" ? variablesIn(live) : (live ?? "missing");
}
