import type { FluxObject } from "../flux/model/kinds";
import type { KubeClient } from "../kube/client";
import { condition } from "../kube/live";
import { idOf } from "../kube/object";
import { type Symptom, symptom } from "./diagnosis/symptoms";

/** The root's `healthChecks` that name nothing. Flux names them only at its own timeout, which is 9.5 minutes. */
export async function missingHealthChecks(cluster: KubeClient, root: FluxObject | undefined): Promise<Symptom[]> {
  if (!root || condition(root, "Healthy")?.status !== "Unknown") return [];
  const checks = (root.spec?.healthChecks ?? []).map(async (check) => {
    const ref = { apiVersion: "apps/v1", ...check };
    if (await cluster.get(ref)) return [];
    return [symptom("root", root, `has a health check on ${idOf(ref)}, which does not exist`)];
  });
  return (await Promise.all(checks)).flat();
}
