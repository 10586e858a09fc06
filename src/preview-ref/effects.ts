import { changedFields, comparableSourceSpec, kustomizationSpec } from "../flux/build/specs";
import type { Deletion } from "../flux/model/deletion";
import { type ReleaseTarget, uninstallingField } from "../flux/model/helm-release";
import { inventoryEntries } from "../flux/model/inventory";
import { type FluxObject, isHelmRelease } from "../flux/model/kinds";
import { pruneOptOut } from "../flux/model/metadata";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import type { Checker } from "../prune/check";
import type { Builds, Walked } from "./builds";
import { about, type Effect, type NotChecked } from "./effect";
import { failedBuild, newlyUnset } from "./faults";
import type { Masks } from "./masks";
import { type BuiltObject, type Difference, differenceOf, fromInventory, objectsOf, withEntries } from "./objects";

export interface EffectsInput {
  /** Flux's objects as the cluster has them now, by `idOf`. */
  readonly live: ReadonlyMap<string, FluxObject>;
  readonly merged: Walked;
  readonly masks: Masks;
  /** Builds the tip with the real values of Secrets. It never sees a file of the request. */
  readonly unmasked: Checker;
  /** What would go with an object, or `null` if Flux would not prune it. */
  readonly readDeletion: (ref: ObjectRef) => Promise<Deletion | null>;
  /** What a HelmRelease's uninstall would delete. */
  readonly readUninstall: (release: FluxObject) => Promise<readonly Deletion[]>;
}

/** Compares the builds of one Kustomization with each other and with its live inventory. */
export async function effectOf(final: FluxObject, builds: Builds, input: EffectsInput): Promise<Effect> {
  const id = idOf(final);
  const { before, after, between, present, notChecked: reason } = builds;
  const none = {
    kustomization: refOf(final),
    added: [],
    changed: [],
    deletions: [],
    left: [],
    notChecked: [],
    problems: [],
  };
  if (reason !== undefined) return { ...none, notChecked: [{ reason }] };
  if (!builds.isReached) return none;
  const { path, prune = false, suspend } = kustomizationSpec(final.spec);
  if (!after?.objects) return { ...none, ...failedBuild(id, builds, path) };

  const inventory = inventoryEntries(input.live.get(id));
  const built = before?.objects && objectsOf(before, input.masks);
  const hasSecretNames = present && built?.some(({ hiddenBy }) => hiddenBy === "secret");
  const unmasked = hasSecretNames ? await input.unmasked.readAndBuild(present) : undefined;
  const old = built ? withEntries(built, inventory, unmasked?.objects) : fromInventory(inventory);
  const difference = differenceOf(old, objectsOf(after, input.masks));
  const early = between?.objects && differenceOf(old, objectsOf(between, input.masks));

  const pruned = prune ? difference.removed : [];
  const prunedEarly = present?.spec.prune ? (early?.removed ?? []).filter((object) => !pruned.includes(object)) : [];
  const deletionsOf = async (objects: readonly BuiltObject[]): Promise<Deletion[]> => {
    const deletions = objects.map(async ({ entry, manifest, hiddenBy }): Promise<Deletion | null> => {
      const ref = entry ?? refOf(manifest);
      if (!entry)
        return (hiddenBy ?? pruneOptOut(manifest))
          ? null
          : { ref, dependents: [], note: "which Flux has yet to apply" };
      return final.spec?.kubeConfig ? { ref, dependents: [], note: "in another cluster" } : input.readDeletion(ref);
    });
    return (await Promise.all(deletions)).filter((deletion) => deletion !== null);
  };
  const [certain, possible, uninstalls] = await Promise.all([
    deletionsOf(pruned),
    deletionsOf(prunedEarly),
    uninstallsIn(difference, input),
  ]);
  const deletions = [...certain, ...possible, ...uninstalls];
  const deleted = new Set(deletions.map(({ ref }) => idOf(ref)));
  const left = difference.removed.flatMap(({ entry }) => (entry && !deleted.has(idOf(entry)) ? idOf(entry) : []));
  const { problems = [], notChecked = [] } = newlyUnset(id, before, after);
  const stays = ({ manifest }: BuiltObject): boolean =>
    !difference.added.some((one) => idOf(one.manifest) === idOf(manifest));

  return {
    kustomization: refOf(final),
    added: difference.added.map(({ id }) => id),
    changed: built ? difference.changed.map(([, now]) => now.id) : [],
    deletions,
    left,
    problems,
    notChecked: [
      ...notChecked,
      ...(suspend ? [{ reason: "it is suspended, so Flux does all this only once it is resumed" }] : []),
      ...(built || inventory.length === 0
        ? []
        : [{ reason: "the tip does not build, so its live inventory was compared" }]),
      ...changedInputs(builds),
      ...about("Flux may build the new files with the old spec or variables first, and then delete or add these", [
        ...possible.map(({ ref }) => idOf(ref)),
        ...(prune ? [] : (early?.added ?? []).filter(stays).map(({ id }) => id)),
        ...(early && prune !== (present?.spec.prune ?? false) ? early.removed.map(({ id }) => id) : []),
      ]),
      ...hiddenNames(difference),
      ...about("what Helm would add, change or delete for these", releasesIn(difference)),
      ...ownSource(difference, input),
    ],
  };
}

/** A remote base or a submodule gives the same objects for as long as it and its transformations stay the same. */
function changedInputs({ before, after }: Builds): NotChecked[] {
  const [old = [], current = []] = [before, after].map((build) => build?.inputs?.unreadable);
  const changed = [...old, ...current].filter(
    (input) => ![old, current].every((all) => all.some(({ digest }) => digest === input.digest)),
  );
  return [...new Set(changed.map(({ reason }) => reason))].map((reason) => ({ reason }));
}

/** Without its value we cannot name an added object, nor tell whether it is one that seems to go. */
function hiddenNames({ added, changed, removed }: Difference): NotChecked[] {
  const hidden = [...added, ...removed.filter(({ entry }) => !entry)].filter(({ hiddenBy }) => hiddenBy);
  const perhapsRenamed = changed.filter(([old, now]) => idOf(old.manifest) !== idOf(now.manifest) && now.hiddenBy);
  const perhapsSame = removed.flatMap((old) =>
    added.flatMap((now) =>
      old.manifest.kind === now.manifest.kind && (old.hiddenBy ?? now.hiddenBy) ? [old, now] : [],
    ),
  );
  const objects = [...hidden, ...perhapsRenamed.flat(), ...perhapsSame];
  const ids = objects.map(({ id, entry }) => (entry ? idOf(entry) : id));
  return about("names depend on variables that are secret or could not be read", ids);
}

function releasesIn({ added, changed }: Difference): string[] {
  return [...added, ...changed.map(([, now]) => now)]
    .filter(({ manifest }) => isHelmRelease(manifest))
    .map(({ id }) => id);
}

function ownSource({ changed }: Difference, { merged }: EffectsInput): NotChecked[] {
  const id = idOf(merged.model.own.install.source);
  const [old, now] = (changed.find(([object]) => object.id === id) ?? []).map(({ manifest }) =>
    comparableSourceSpec(manifest.spec as object),
  );
  const fields = changedFields(old ?? {}, now ?? {}).join(", ");
  return fields
    ? [{ reason: `the request changes ${fields} of ${id}, and so which files any Kustomization gets` }]
    : [];
}

async function uninstallsIn({ changed }: Difference, { live, readUninstall }: EffectsInput): Promise<Deletion[]> {
  const uninstalls = changed.map(async ([old, now]): Promise<Deletion[]> => {
    const release = old.entry && isHelmRelease(old.entry) ? live.get(idOf(old.entry)) : undefined;
    if (!release || hasUnknown(old.manifest) !== hasUnknown(now.manifest)) return [];
    const field = uninstallingField(
      { ...release, spec: old.manifest.spec as object },
      (now.manifest.spec ?? {}) as ReleaseTarget,
    );
    if (field === undefined) return [];
    const note = `whose Helm release would be uninstalled, because its ${field} changes`;
    return [{ ref: refOf(release), note, dependents: await readUninstall(release) }];
  });
  return (await Promise.all(uninstalls)).flat();
}
