import { SOURCE_KINDS } from "../../flux/model/kinds";
import { type DiagnosisRule, pattern, type RuleMatch, UNTIL_TIMEOUT } from "./rule";

/** How source-controller's URL of an artifact starts. */
export const ARTIFACT_PATH = `/(?:${SOURCE_KINDS.map(({ kind }) => kind.toLowerCase()).join("|")})/`;

/** A controller's request to one of Flux's Services. */
const SERVICE_CALL = String.raw`(?:Get|Post|GET|POST) \\?"?http://(?<host>[^/\s]+)(?<artifact>${ARTIFACT_PATH})?(?:.*(?<lookup>lookup ))?.*`;

function unreachableService({ subject, groups, namespace, endpoints }: RuleMatch): string {
  const service = groups.artifact ? "source-controller" : "notification-controller";
  if (groups.lookup)
    return `${subject} cannot look up Service ${namespace}/${service} in cluster DNS: ${groups.fault ?? ""}`;
  const addresses = endpoints[service] ?? [];
  const endpointsText = addresses.length > 0 ? `ready endpoints: ${addresses.join(", ")}` : "no ready endpoints";
  return `${subject} cannot reach Service ${namespace}/${service} (${endpointsText}): ${groups.fault ?? ""}`;
}

const SERVICE_REMEDY =
  "Check that network policy lets Flux's pods reach each other (networkPolicy: false rules ours out), " +
  "and that cluster DNS and kube-proxy work on that pod's node.";

/** Why a running controller cannot reach another one. */
export const SERVICE_RULES: readonly DiagnosisRule[] = [
  {
    code: "service-timeout",
    from: ["log", "root"],
    match: pattern(SERVICE_CALL, "(?<fault>i/o timeout|deadline exceeded|no route to host)"),
    retryForSeconds: UNTIL_TIMEOUT,
    cause: unreachableService,
    remedy: SERVICE_REMEDY,
    restart: ({ groups }) => (groups.artifact ? { afterSeconds: 0 } : undefined),
  },
  {
    code: "service-refused",
    from: ["log", "root"],
    match: pattern(SERVICE_CALL, "(?<fault>connection refused|connection reset|server misbehaving)"),
    retryForSeconds: UNTIL_TIMEOUT,
    cause: unreachableService,
    remedy: SERVICE_REMEDY,
    restart: ({ groups, endpoints }) => {
      const isOnlyThisPod = groups.artifact && !groups.lookup && endpoints["source-controller"]?.length;
      // kube-proxy may only be late, and then Flux's own retries are quicker than a restart.
      return isOnlyThisPod ? { afterSeconds: 25, atMost: 1 } : undefined;
    },
  },
];
