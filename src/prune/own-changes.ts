import type { Config } from "../args/config";
import type { Checkout } from "../flux/build/artifact";
import { changedFields, comparableSourceSpec, kustomizationSpec } from "../flux/build/specs";
import { buildsFrom } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { FIELD_MANAGER, FLUX_FIELD_MANAGER, OPERATOR_FIELD_MANAGER } from "../flux/model/metadata";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { isObject } from "../lib/json";
import type { SourceState } from "../sources/source";
import { changedVariables } from "../variables/plan";
import type { OwnChange } from "./cluster-model";

/**
 * The states in which this run may leave our source. Empty when the run changes neither the source's files, the source,
 * the root nor a variable.
 */
export function ownChanges(
  config: Config,
  cluster: ClusterState,
  state: SourceState,
  objects: readonly Manifest[],
): OwnChange[] {
  const { install } = config;
  const [liveSource, liveRoot]: (FluxObject | undefined)[] = [
    cluster.objects[idOf(install.source)],
    cluster.objects[idOf(install.root)],
  ];

  const specOf = (ref: ObjectRef, live: FluxObject | undefined): object => {
    const wanted = objects.find((object) => idOf(object) === idOf(ref))?.spec;
    return { ...fieldsOfOthers(live), ...(isObject(wanted) ? wanted : {}) };
  };
  const { kind } = install.source;
  const [liveSpec, spec] = [
    comparableSourceSpec(liveSource?.spec),
    comparableSourceSpec(specOf(install.source, liveSource)),
  ];
  const rootSpec = kustomizationSpec(specOf(install.root, liveRoot));
  const sourceChanges = changedFields(liveSpec, spec);
  const filesChange = state.changes.length > 0 || state.missingRef !== undefined;
  const variables = changedVariables(config, cluster);
  if (
    !filesChange &&
    variables.length === 0 &&
    sourceChanges.length === 0 &&
    changedFields(kustomizationSpec(liveRoot?.spec), rootSpec).length === 0
  )
    return [];

  // On the same branch, the baseline is the tip: commits that others have pushed there are not this run's change.
  const moves = sourceChanges.includes("url") || sourceChanges.includes("ref");
  const revision = liveSource?.status?.artifact?.revision ?? liveRoot?.status?.lastAppliedRevision ?? "";
  // A source that is new has no earlier files.
  const isNew = !liveSource && !(liveRoot && buildsFrom(liveRoot, install.source));
  const before: Checkout = isNew
    ? { kind, spec, afterOurCommit: true }
    : { kind, spec: liveSource ? liveSpec : spec, revision: moves ? revision : undefined };
  const managesItself = !config.source.ref;
  const change = (after: Checkout): OwnChange => ({ install, before, after, rootSpec, managesItself, variables });
  return [
    // Flux fetches a mirror as it is, however far the mirror lags behind.
    ...(moves && config.source.isMirror ? [change({ kind, spec, fromMirror: true })] : []),
    change({ kind, spec, afterOurCommit: true }),
  ];
}

/** The fields of a live `spec` that neither we, Flux nor flux-operator have applied. They stay when we apply. */
function fieldsOfOthers(live: FluxObject | undefined): object {
  const appliers = (live?.metadata.managedFields ?? []).filter(
    ({ manager, operation }) =>
      operation === "Apply" && [FIELD_MANAGER, FLUX_FIELD_MANAGER, OPERATOR_FIELD_MANAGER].includes(manager),
  );
  const applied = appliers.flatMap(({ fieldsV1 }) => Object.keys(fieldsV1?.["f:spec"] ?? {}));
  return Object.fromEntries(Object.entries(live?.spec ?? {}).filter(([name]) => !applied.includes(`f:${name}`)));
}
