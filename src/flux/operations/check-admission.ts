import { DENIED_BY_ADMISSION } from "../../kube/admission";
import type { KubeClient } from "../../kube/client";
import { idOf, type Manifest, refOf } from "../../kube/object";
import { Failure, problemIn } from "../../lib/failure";
import { FIELD_MANAGER, isAppliedAs } from "../model/metadata";

/** Applies the object as a dry run, unless it is applied already. Fails if an admission webhook or policy blocks it. */
export async function checkAdmission(cluster: KubeClient, object: Manifest): Promise<void> {
  const ref = refOf(object);
  if ((await cluster.pathOf(ref)) === undefined || isAppliedAs(await cluster.get(ref), object)) return;
  try {
    await cluster.apply(object, FIELD_MANAGER, { dryRun: true });
  } catch (error) {
    const { evidence = [], ...problem } = problemIn(error);
    // Other refusals are left to the Kubernetes provider, which can replace an object whose immutable field changes.
    if (problem.code === "admission-refused" && !DENIED_BY_ADMISSION.test(evidence.join())) return;
    throw new Failure({ ...problem, evidence: [`${idOf(object)} cannot be applied.`, ...evidence] });
  }
}
