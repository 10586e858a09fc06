import { changedFields, comparableSourceSpec } from "../flux/build/specs";
import { type FluxObject, isHelmRelease } from "../flux/model/kinds";
import { FORCE, hasPolicy } from "../flux/model/metadata";
import { idOf } from "../kube/object";
import { type Json, objectsAt, textAt, valuesUnder } from "../lib/json";
import type { ClusterModel } from "../prune/cluster-model";
import type { Builds } from "./builds";
import { about, type NotChecked } from "./effect";
import type { BuiltObject, Difference } from "./objects";

interface Compared {
  readonly final: FluxObject;
  readonly builds: Builds;
  /** The objects of the merge's build. */
  readonly current: readonly BuiltObject[];
  readonly difference: Difference;
  readonly model: ClusterModel;
}

/** The ways in which Flux may add or delete objects although both builds of a Kustomization have them, or lack them. */
export function whatBuildsDoNotShow(compared: Compared): NotChecked[] {
  return [changedInputs, hiddenNames, forced, releases, ownSource].flatMap((find) => find(compared));
}

/** A remote base or a submodule gives the same objects for as long as it and its transformations stay the same. */
function changedInputs({ builds: { before, after } }: Compared): NotChecked[] {
  const [old = [], current = []] = [before, after].map((build) => build?.inputs?.unreadable);
  const changed = [...old, ...current].filter(
    (input) => ![old, current].every((all) => all.some(({ digest }) => digest === input.digest)),
  );
  return [...new Set(changed.map(({ reason }) => reason))].map((reason) => ({ reason }));
}

/** Without its value we cannot name an added object, nor tell whether it is one that seems to go. */
function hiddenNames({ builds, current, difference: { added, removed } }: Compared): NotChecked[] {
  const hidden = [...added, ...removed.filter(({ entry }) => !entry)].filter(({ hiddenBy }) => hiddenBy);
  const perhapsRenamed = builds.hasNewSettings ? current.filter(({ hiddenBy }) => hiddenBy) : [];
  const perhapsSame = removed.flatMap((old) =>
    added.flatMap((now) =>
      old.manifest.kind === now.manifest.kind && (old.hiddenBy ?? now.hiddenBy) ? [old, now] : [],
    ),
  );
  const ids = [...hidden, ...perhapsRenamed, ...perhapsSame].map(({ id, entry }) => (entry ? idOf(entry) : id));
  return about("names depend on variables that are secret or could not be read", ids);
}

function forced({ final, difference }: Compared): NotChecked[] {
  const changed = difference.changed.map(([, now]) => now);
  const ids = changed
    .filter(({ manifest }) => final.spec?.force === true || hasPolicy(manifest, FORCE, "enabled"))
    .map(({ id }) => id);
  return about("with force, Flux deletes these and creates them again if an immutable field changes", ids);
}

/** A HelmRelease also changes with its source and its values. Another chart in its source even uninstalls it. */
function releases({ difference: { added, changed, removed }, model }: Compared): NotChecked[] {
  const own = [...added, ...changed.map(([, now]) => now)];
  const touched = new Set([...own, ...removed].map(({ manifest }) => idOf(manifest)));
  const readsTouched = ({ metadata, spec }: FluxObject): boolean =>
    objectsAt(valuesUnder(spec, /^(chartRef|sourceRef|valuesFrom)$/) as Json).some((ref) =>
      touched.has([textAt(ref, "kind"), textAt(ref, "namespace") || metadata.namespace, textAt(ref, "name")].join("/")),
    );
  const readers = [...model.live.values()].filter(
    (one) => isHelmRelease(one) && !model.dropped.has(idOf(one)) && readsTouched(one),
  );
  const ids = [...own.filter(({ manifest }) => isHelmRelease(manifest)).map(({ id }) => id), ...readers.map(idOf)];
  return about("what Helm would add, change or delete for these", ids);
}

function ownSource({ difference, model }: Compared): NotChecked[] {
  const id = idOf(model.own.install.source);
  const [old, now] = (difference.changed.find(([object]) => object.id === id) ?? []).map(({ manifest }) =>
    comparableSourceSpec(manifest.spec as object),
  );
  const fields = changedFields(old ?? {}, now ?? {}).join(", ");
  return fields
    ? [{ reason: `the request changes ${fields} of ${id}, and so which files any Kustomization gets` }]
    : [];
}
