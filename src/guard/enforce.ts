import { randomBytes } from "node:crypto";
import { STEP_FIELD_MANAGER } from "../flux/model/metadata";
import { stateConfigMapRef } from "../flux/model/stored";
import { KubeClient } from "../kube/client";
import { Failure } from "../lib/failure";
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
    if (!(error instanceof Failure) || !["admission-refused", "missing-rights"].includes(error.problem.code))
      throw error;
    return error.problem.evidence?.[0] ?? error.problem.cause;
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
    if (!(error instanceof Failure)) throw error;
    if (error.problem.evidence?.join().includes(`(${version})`)) return;
    if (error.problem.code === "missing-rights") throw new Failure({ ...error.problem, retryForSeconds: 0 });
    if (error.problem.code !== "admission-refused") throw error;
    evidence = error.problem.evidence;
  }
  throw new Failure({
    code: "admission-refused",
    cause: "the policy is not in force yet",
    evidence,
    remedy: "Enable the ValidatingAdmissionPolicy admission plugin.",
    retryForSeconds: Infinity,
  });
}
