import type { KubeClient } from "../kube/client";
import { Failure, withEvidence } from "../lib/failure";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import { liftOwnGuard } from "./lift";
import type { PlannedGuard } from "./plan";
import { raiseGuard } from "./raise";
import { guardRef, WAYS_ON } from "./runs";

/** Raises the guard before the first change. Fails if it is not in force and the update must not go on without it. */
export async function raisePlannedGuard(
  cluster: KubeClient,
  { request, refusalsWithout }: PlannedGuard,
  step: Step,
): Promise<void> {
  const { namespace } = request.install;
  const notInForce = await retry("the cluster", step, () => raiseGuard(cluster, request, step));
  if (notInForce === undefined) {
    const { name } = guardRef(namespace);
    step.log(
      "info",
      `Raised the guard: the ValidatingAdmissionPolicy ${name} denies Flux's deletions until an update succeeds. If this one fails, the guard stays. ${WAYS_ON}`,
    );
    return;
  }
  const reason = `The guard is not in force: ${notInForce}`;
  const [refusal, ...others] = refusalsWithout.map((one) => withEvidence(one, reason));
  if (refusal) {
    await retry("the cluster", step, () => liftOwnGuard(cluster, namespace));
    throw new Failure(refusal, ...others);
  }
  step.log("warn", `${reason}. This update relies on the prune proof alone.`);
}
