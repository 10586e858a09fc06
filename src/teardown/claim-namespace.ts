import { randomUUID } from "node:crypto";
import { undoDrain } from "../drain/drain";
import type { Claim } from "../flux/model/stored";
import { ensureNamespace } from "../flux/operations/namespace";
import type { KubeClient } from "../kube/client";
import { retry } from "../lib/retry";
import type { Step } from "../lib/step";
import { writeClaim } from "./claim";

/** What the teardown stores for its delete. */
export interface Claimed {
  readonly claim: string;
  readonly server: string;
}

interface ClaimRequest {
  readonly namespace: string;
  /** An admission policy may demand these labels of a new namespace. */
  readonly labels?: Record<string, string>;
  readonly claim: Omit<Claim, "claim">;
  /** The stack whose claim the plan has seen, and has consent to replace. */
  readonly takeOverFrom?: string;
}

/** The teardown's create and update. It creates Flux's namespace if need be, and undoes an unfinished drain. */
export async function claimNamespace(
  cluster: KubeClient,
  request: ClaimRequest,
  previous: Claimed | undefined,
  step: Step,
): Promise<Claimed> {
  const { namespace } = request;
  const { server } = cluster.connection;
  const claim = previous?.claim ?? randomUUID();
  await retry("the namespace", step, async () => {
    await ensureNamespace(cluster, namespace, request.labels);
    await writeClaim(cluster, namespace, { ...request.claim, claim }, request.takeOverFrom);
    if (await undoDrain(cluster, namespace)) step.log("info", "Flux is bringing back what a destroy has drained");
  });
  if (previous && previous.server !== server) {
    const advice = `If ${previous.server} is another cluster, Flux keeps running there: remove it with \`flux uninstall --keep-namespace --context\` and that cluster's context.`;
    step.log("warn", `This component now points at ${server}. ${advice}`);
  }
  return { claim, server };
}
