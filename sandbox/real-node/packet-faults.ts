import { FaultSet } from "../host/fault";
import type { Scope } from "../host/scope";
import { ServiceFaults, type NodeFaultSwitches } from "../node/faults";
import { hasEnded, type Pod } from "../node/objects";
import type { Firewall } from "./firewall";
import { API_SERVICE_ADDRESS, SERVICE_RANGE } from "./network";

const TABLE = "sandbox";
const TO_SERVICES = `ip daddr ${SERVICE_RANGE} ip daddr != ${API_SERVICE_ADDRESS} meta l4proto tcp`;
const VERDICTS = { dropped: "drop", refused: "reject with tcp reset" };

type PacketFaults = Pick<NodeFaultSwitches, "refuseServices" | "stuckPod" | "refusedPod" | "dropApiPackets">;

/** Keeps the firewall in line with the faults and the pods' addresses. */
export function startPacketFaults(scope: Scope, firewall: Firewall, pods: () => Pod[]): PacketFaults {
  const services = new ServiceFaults();
  const droppingApi = new FaultSet<true>();
  let applied = "";

  function sync(): void {
    const rules = droppingApi.active.length > 0 ? [`ip daddr ${API_SERVICE_ADDRESS} drop`] : [];
    for (const pod of pods()) {
      const interference = services.interference(pod);
      const verdict = interference ? VERDICTS[interference] : "accept";
      if (pod.status.podIP && !hasEnded(pod)) rules.push(`ip saddr ${pod.status.podIP} ${TO_SERVICES} ${verdict}`);
    }
    // A new pod sends packets before the API shows its address.
    if (services.refusesNewPods) rules.push(`${TO_SERVICES} ${VERDICTS.refused}`);
    const needed = rules.some((rule) => !rule.endsWith("accept")) ? rules : [];
    if (needed.join() !== applied) firewall.set(TABLE, needed);
    applied = needed.join();
  }

  const timer = setInterval(sync, 100);
  scope.defer(() => {
    clearInterval(timer);
    firewall.remove(TABLE);
  });
  return { ...services.switches, dropApiPackets: () => droppingApi.add(true) };
}
