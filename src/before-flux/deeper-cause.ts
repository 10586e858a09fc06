import { readVariables } from "../flux/operations/read-kustomizations";
import type { DeeperCause } from "../gates/gate";
import { idOf } from "../kube/object";
import type { ErrorCode } from "../lib/error-codes";
import type { Phase } from "../phases/inputs";
import { buildDeclared } from "./declared";
import { asArgument } from "./entry";
import { likelyEntries } from "./suggest";
import { diagnoseWorkloads } from "./workloads";

/** What Flux runs into while a network plugin, a cloud controller or the cluster's DNS does not run. */
const CONSEQUENCES: readonly ErrorCode[] = [
  ...(["no-network", "controller-api-unreachable", "service-refused", "service-timeout"] as const),
  ...(["cluster-domain", "sync-dns"] as const),
];

/** Traces a wait to a pod of an entry, or else to an entry that `beforeFlux` lacks. */
export function entriesAsCause(phase: Phase): DeeperCause {
  const { config, plan, cluster } = phase;
  const { entries } = plan.beforeFlux;
  const subjects = entries.map(({ ref }) => idOf(ref));
  let search: Promise<unknown> | undefined;
  let remedy: string | undefined;
  return async (problem, waiting, context) => {
    const awaited = entries.filter(({ ref }) => waiting.some(({ subject }) => subject === idOf(ref)));
    const suspects = CONSEQUENCES.includes(problem.code) ? entries : awaited;
    const found = await diagnoseWorkloads(cluster, suspects, config.install, context);
    if (found || problem.code !== "no-network") return found;
    // The network may be only seconds away, so the search must neither hold up the gate nor fail it.
    search ??= suggestion(phase, subjects).then(
      (text) => (remedy = text),
      () => undefined,
    );
    return remedy === undefined ? undefined : { ...problem, remedy };
  };
}

/** It is logged at once, since the wait goes on until the timeout: something else may be installing the network. */
async function suggestion(phase: Phase, listed: readonly string[]): Promise<string | undefined> {
  const { config, desired, plan, cluster, step, kustomize } = phase;
  const fluxObjects = plan.objects.map(({ manifest }) => manifest);
  const declared = await phase.openSource(step.next()).withCheckouts(
    { managedFiles: desired.rendered.managedFiles },
    (openCheckout) =>
      buildDeclared(config, fluxObjects, {
        openCheckout,
        kustomize,
        variables: (ref) => readVariables(cluster, ref),
      }),
    { attempts: 1 },
  );
  const likely = likelyEntries(declared).filter((ref) => !listed.includes(idOf(ref)));
  if (likely.length === 0) return undefined;
  const text = `If only Flux would install what the nodes wait for, add to beforeFlux: ${likely.map(asArgument).join(", ")}.`;
  step.log("info", `Flux's pods cannot start yet. ${text}`);
  return text;
}
