import { kustomizationSpec } from "../flux/build/specs";
import type { Deletion } from "../flux/model/deletion";
import { type ReleaseTarget, uninstallingField } from "../flux/model/helm-release";
import { inventoryEntries } from "../flux/model/inventory";
import { type FluxObject, isHelmRelease } from "../flux/model/kinds";
import { pruneOptOut } from "../flux/model/metadata";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import type { Build } from "../prune/build";
import { HASH_SUFFIX } from "../prune/inventory";
import type { Builds, Walked } from "./builds";
import { about, type Effect } from "./effect";
import { failedBuild, newlyUnset } from "./faults";
import type { Masks } from "./masks";
import { whatBuildsDoNotShow } from "./not-checked";
import { type BuiltObject, type Difference, differenceOf, fromInventory, objectsOf, withEntries } from "./objects";

export interface EffectsInput {
  /** Flux's objects as the cluster has them now, by `idOf`. */
  readonly live: ReadonlyMap<string, FluxObject>;
  readonly merged: Walked;
  readonly masks: Masks;
  /** Builds the tip with the real values of Secrets. It never sees a file of the request. */
  readonly buildUnmasked: (id: string) => Promise<Build | undefined>;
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
    superseded: [],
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
  const unmasked = built?.some(({ hiddenBy }) => hiddenBy) ? await input.buildUnmasked(id) : undefined;
  const old = built ? withEntries(built, inventory, unmasked?.objects) : fromInventory(inventory);
  const current = objectsOf(after, input.masks);
  const difference = differenceOf(old, current);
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
    superseded: supersededIn(difference),
    left,
    problems,
    notChecked: [
      ...notChecked,
      ...(suspend ? [{ reason: "it is suspended, so Flux does all this only once it is resumed" }] : []),
      ...(built || inventory.length === 0
        ? []
        : [{ reason: "the tip does not build, so its live inventory was compared" }]),
      ...about("Flux may build the new files with the old spec or variables first, and then delete or add these", [
        ...possible.map(({ ref }) => idOf(ref)),
        ...(prune ? [] : (early?.added ?? []).filter(stays).map(({ id }) => id)),
        ...(early && prune !== (present?.spec.prune ?? false) ? early.removed.map(({ id }) => id) : []),
      ]),
      ...whatBuildsDoNotShow({ final, builds, current, difference, model: input.merged.model }),
    ],
  };
}

function supersededIn({ added, removed }: Difference): string[] {
  const isGenerated = ({ manifest }: BuiltObject): boolean =>
    /^(ConfigMap|Secret)$/.test(manifest.kind) && HASH_SUFFIX.test(idOf(manifest));
  const stemOf = ({ manifest }: BuiltObject): string => idOf(manifest).replace(HASH_SUFFIX, "");
  const stems = new Set(added.filter(isGenerated).map(stemOf));
  return removed
    .filter((old) => isGenerated(old) && stems.has(stemOf(old)))
    .map(({ entry, id }) => (entry ? idOf(entry) : id));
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
