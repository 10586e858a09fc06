import { randomBytes } from "node:crypto";
import { STEP_FIELD_MANAGER } from "../flux/model/metadata";
import { stateConfigMapRef } from "../flux/model/stored";
import { KubeClient } from "../kube/client";
import { Failure, problemIn, reasonOf } from "../lib/failure";
import { retry, type RetryContext, withTimeout } from "../lib/retry";
import { renderBinding, renderPolicy } from "./policy";
import { type GuardRecord, writeRecord } from "./record";

/** The API server compiles new policies every second. */
const IN_FORCE_WITHIN_SECONDS = 15;

/** Writes the guard, and waits until the API server enforces it. Returns the reason if the server will not. */
export async function enforce(
  cluster: KubeClient,
  record: GuardRecord,
  context: RetryContext,
): Promise<string | undefined> {
  const version = randomBytes(3).toString("hex");
  try {
    const policy = await cluster.apply(renderPolicy(record.policy, version));
    await Promise.all([cluster.apply(renderBinding(policy)), writeRecord(cluster, policy, record)]);
    const attempt = (): Promise<void> => probe(cluster, record, version);
    await retry("the guard", withTimeout(IN_FORCE_WITHIN_SECONDS, context), attempt, { maxDelay: 100, quiet: true });
    return undefined;
  } catch (error) {
    return reasonOf(problemIn(error, ["admission-refused", "missing-rights"]));
  }
}

/** No status shows that a policy is in force. So this deletes our ConfigMap as a dry run, as kustomize-controller. */
async function probe(cluster: KubeClient, { policy }: GuardRecord, version: string): Promise<void> {
  const [user = ""] = policy.users.kustomize;
  const asFlux = new KubeClient(cluster.connection.impersonating(user), STEP_FIELD_MANAGER);
  const path = await cluster.pathOf(stateConfigMapRef(policy.namespace));
  let evidence: readonly string[] | undefined = ["the API server does not enforce the ValidatingAdmissionPolicy"];
  try {
    await asFlux.call("DELETE", `${path ?? ""}?dryRun=All`);
  } catch (error) {
    const problem = problemIn(error, ["admission-refused", "missing-rights"]);
    evidence = problem.evidence;
    if (evidence?.join().includes(`(${version})`)) return;
    if (problem.code === "missing-rights") throw new Failure({ ...problem, retryForSeconds: 0 });
  }
  throw new Failure({
    code: "admission-refused",
    cause: "the policy is not in force yet",
    evidence,
    remedy: "Enable the ValidatingAdmissionPolicy admission plugin.",
    retryForSeconds: Infinity,
  });
}
