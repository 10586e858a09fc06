import type { local } from "@pulumi/command";
import { guardRef, WAYS_ON } from "../flux/model/guard";
import { hasUnknown } from "../lib/unknown";
import type { Plan } from "../plan/plan";
import type { StepResult } from "../steps/runtime/protocol";
import type { ComponentContext } from "./context";
import { resolveString } from "./interop/values";
import { invokeStep } from "./run-step";

/**
 * Raises the guard if the plan needs it, once the `checks` that precede the first change have passed. So a run that fails
 * in one of them leaves no guard.
 */
export async function raiseGuard(
  context: ComponentContext,
  { guard, cluster }: Plan,
  checks: readonly (local.Command | undefined)[],
): Promise<void> {
  if (!guard || context.preview) return;
  const results = await Promise.all(checks.flatMap((check) => (check ? [resolveString(check.stdout)] : [])));
  // With `--target`, the engine may have skipped the steps, and will skip the gate that lifts the guard too.
  const ranNow = (stdout: string): boolean => (JSON.parse(stdout) as StepResult<unknown>).at >= context.started;
  if (hasUnknown(results) || !results.some(ranNow)) return;

  const { request, refusalsWithout } = guard;
  const input = { ...request, cluster, isRequired: refusalsWithout.length > 0 };
  const { state, problem } = await invokeStep(context, "raise-guard", input);
  if (problem) throw context.error(problem);
  if (state?.notInForce === undefined) {
    const { name } = guardRef(context.config.namespace);
    context.log(
      "info",
      `Raised the guard: the ValidatingAdmissionPolicy ${name} denies Flux's deletions until an update succeeds. If this one fails, the guard stays. ${WAYS_ON}`,
    );
    return;
  }
  const reason = `The guard is not in force: ${state.notInForce}`;
  if (!input.isRequired) context.log("warn", `${reason}. This update relies on the prune proof alone.`);
  else throw context.error(...refusalsWithout.map((one) => ({ ...one, evidence: [...(one.evidence ?? []), reason] })));
}
