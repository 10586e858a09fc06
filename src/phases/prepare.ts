import { applyPrerequisite } from "../flux-folder/apply-prerequisite";
import { secretValues } from "../flux/model/variables";
import { applyCrds } from "../flux/operations/apply-crds";
import { KINDS } from "../kube/live";
import { idOf } from "../kube/object";
import { redact } from "../lib/redact";
import { installBeforeFlux } from "./before-flux";
import type { Phase } from "./inputs";
import { onCluster, plannedObjects, withoutValuesOf } from "./phase";

/** Applies what the controllers cannot start without: the CRDs, what Flux's folder adds, and `beforeFlux`. */
export async function prepare(phase: Phase): Promise<void> {
  const { config, plan, cluster, step } = phase;
  // The Kubernetes provider would reload the cluster's whole OpenAPI schema after each CRD, and store each CRD twice.
  const crds = plannedObjects(phase, (kind) => kind === KINDS.crd.kind);
  await applyCrds(cluster, crds, step.next("Applying Flux's CRDs"));

  // These are no resources, because they are Flux's to manage, and a preview may not know them.
  for (const object of plan.prerequisites.objects) {
    const apply = (): Promise<string | undefined> =>
      withoutValuesOf(object, applyPrerequisite(cluster, config.install.root, object));
    const warning = await onCluster(phase, apply, `Applying ${idOf(object)}`);
    if (warning !== undefined) step.log("warn", redact(warning, secretValues(object)));
  }
  await installBeforeFlux(phase);
  step.report("Flux's CRDs are served");
}
