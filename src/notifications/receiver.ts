import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { REQUESTED_AT } from "../flux/model/metadata";
import { currentReady } from "../flux/model/status";
import type { KubeClient } from "../kube/client";
import { idOf } from "../kube/object";
import { Failure } from "../lib/failure";
import { retry, type RetryContext } from "../lib/retry";
import { NOTIFICATIONS_NAME } from "./render";

/** Waits until our Receiver serves `path`. A forge may call a new hook at once, and switch off one that fails. */
export function awaitReceiver(cluster: KubeClient, namespace: string, path: string, step: RetryContext): Promise<void> {
  const ref = { ...FLUX_KINDS.receiver, namespace, name: NOTIFICATIONS_NAME };
  let hasRequested = false;
  const check = async (): Promise<void> => {
    const live = await cluster.get<FluxObject>(ref);
    const { ready, text } = live ? currentReady(live) : { ready: false, text: "does not exist" };
    const isSuspended = live?.spec?.suspend === true;
    if (ready && !isSuspended && live?.status?.webhookPath === path) return;
    // Otherwise the controller reads a new token only at its interval.
    if (!hasRequested) await cluster.annotate(ref, { [REQUESTED_AT]: new Date().toISOString() });
    hasRequested = true;
    throw new Failure({
      code: isSuspended ? "suspended" : "not-ready",
      cause: `${idOf(ref)} ${isSuspended ? "is suspended" : ready ? "has not read its new token" : text}`,
      remedy: `${isSuspended ? "Run `flux resume receiver`" : "Read notification-controller's log"}, then run \`pulumi up\` again.`,
      retryForSeconds: isSuspended ? 0 : Infinity,
    });
  };
  return retry("the Receiver", step, check, { maxDelay: 1000, quiet: true });
}
