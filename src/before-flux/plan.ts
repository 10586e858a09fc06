import type { Config } from "../args/config";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf, type ObjectRef } from "../kube/object";
import { redact } from "../lib/redact";
import { liveObject, type Observed, storedOf } from "../plan/inputs";

/** The entries that Flux does not manage yet. Once Flux has tried to apply one, it is Flux's, whatever came of that. */
export function pendingEntries({ beforeFlux }: Config, cluster: ClusterState | undefined): ObjectRef[] {
  return beforeFlux.filter((ref) => !(cluster && liveObject(cluster, ref)?.status?.lastAttemptedRevision));
}

/** The reasons to run the phases again. */
export function entryFaults(config: Config, { cluster: { state } }: Observed): string[] {
  const pending = pendingEntries(config, state).map(idOf);
  const { adopting = {} } = storedOf(state, config);
  const awaited = config.beforeFlux.map(idOf).filter((id) => pending.includes(id) || id in adopting);
  return awaited.filter((id) => state?.unreadable.includes(id) === false).map((id) => `${id} is not adopted yet`);
}

/** For the preview's summary. */
export function describeEntries({ beforeFlux }: Observed): string[] {
  if (!beforeFlux) return ["not checked by this preview; the update checks the entries before it writes"];
  return beforeFlux.entries
    .flatMap(({ ref, objects, notes }) => [
      `${idOf(ref)}, with ${objects.length} ${objects.length === 1 ? "object" : "objects"}`,
      ...notes.map((note) => `  ${note}`),
    ])
    .map((line) => redact(line, beforeFlux.secrets));
}
