import { idOf, type Manifest, manifestFor, type ObjectRef } from "../kube/object";
import type { Build } from "./build";
import type { ObjectChange } from "./cluster-model";
import { finderIn, type InventoryMatch, matchInventory } from "./inventory";

/** What a change means for one Kustomization's inventory. */
export interface Verdict {
  /** The entries that its new build lacks. */
  readonly pruned: readonly ObjectRef[];
  readonly causes: readonly string[];
  /** Set when our build may differ from Flux's. Without `atRisk`, it may differ in any object. */
  readonly doubt?: { readonly reason: string; readonly atRisk?: readonly ObjectRef[] };
  /** Whether Flux may build with a mixture of the old and the new settings and files. */
  readonly hasStatesBetween?: boolean;
  readonly changes?: readonly ObjectChange[];
}

/** An inventory entry, with its object in the build of the applied revision and in the new build. */
interface TracedEntry {
  readonly entry: ObjectRef;
  readonly before?: Manifest;
  readonly after?: Manifest;
}

interface Circumstances {
  /** Whether the spec and the variables stay the same. */
  readonly sameSettings: boolean;
  /** Whether the inventory is known to come from the present settings. After a failed change it need not. */
  readonly isSettled: boolean;
}

export const unverifiable = (reason: string): Verdict => ({ pruned: [], causes: [], doubt: { reason } });

/**
 * Compares the build `after` with the live inventory. `before` is what we build for the state in which Flux made that
 * inventory, and shows whether we build as Flux does. It is `undefined` when that state cannot be read.
 */
export function judge(
  inventory: readonly ObjectRef[],
  before: Build | undefined,
  after: Build,
  { sameSettings, isSettled }: Circumstances,
): Verdict {
  if (!after.objects) return unverifiable(after.error);
  const traced = trace(matchInventory(inventory, before?.objects ?? []).entries, after.objects);
  const missing = traced.filter((entry) => !entry.after);
  const unexplained = missing.filter((entry) => !entry.before);
  const [unreadableBefore, unreadableAfter] = [before?.inputs?.unreadable ?? [], after.inputs.unreadable];

  let pruned = missing;
  let doubt: Verdict["doubt"];
  if (unexplained.length > 0 && unreadableBefore.length > 0) {
    // These entries come from an input that we cannot read, such as a remote base, and stay while that input is the same.
    const [changedInput] = sameSettings ? without(unreadableBefore, unreadableAfter) : unreadableBefore;
    pruned = missing.filter((entry) => entry.before);
    doubt = changedInput && { reason: changedInput.reason };
  } else if (
    before &&
    isSettled &&
    !reproduces(before, inventory) &&
    !reproduces(after, inventory, { exactly: true })
  ) {
    pruned = missing.filter((entry) => entry.before);
    doubt = { reason: mismatchOf(before, inventory) };
  }

  // Each of these may supply an object that our build lacks, so the object is only at risk.
  const mayStay = without(unreadableAfter, unreadableBefore)[0]?.reason ?? unreadVariablesOf(after);
  const changes = changesOf([...traced.filter((entry) => entry.after), ...pruned], after.objects);
  const entries = pruned.map(({ entry }) => entry);
  if (entries.length === 0 || mayStay === undefined) return { pruned: entries, causes: [], doubt, changes };
  return { pruned: [], causes: [], doubt: doubt ?? { reason: mayStay, atRisk: entries }, changes };
}

function without<Input extends { digest: string }>(inputs: readonly Input[], others: readonly Input[]): Input[] {
  return inputs.filter((input) => !others.some(({ digest }) => digest === input.digest));
}

function trace(entries: InventoryMatch["entries"], built: readonly Manifest[]): TracedEntry[] {
  const find = finderIn(built);
  // Our name for an encrypted, generated object differs from the one in the inventory, so both names are tried.
  return entries.map(({ entry, object }) => ({
    entry,
    before: object,
    after: find({ ...entry, name: object?.metadata.name ?? entry.name }) ?? find(entry),
  }));
}

function changesOf(traced: readonly TracedEntry[], built: readonly Manifest[]): ObjectChange[] {
  const kept = new Set(traced.map(({ after }) => after));
  return [
    ...traced.map(({ entry, before, after }): ObjectChange => [after ? before : (before ?? manifestFor(entry)), after]),
    ...built.filter((object) => !kept.has(object)).map((object): ObjectChange => [undefined, object]),
  ];
}

function unreadVariablesOf({ substitution }: Build): string | undefined {
  const origin = substitution?.unknownVariables;
  return origin && `its variables from ${origin} are encrypted, missing or may not be read`;
}

/** Whether a build gives the inventory. Unless `exactly` is set, an unreadable input accounts for what the build lacks. */
export function reproduces(build: Build, inventory: readonly ObjectRef[], { exactly = false } = {}): boolean {
  if (!build.objects) return false;
  const { entries, extra } = matchInventory(inventory, build.objects);
  const mayLack = !exactly && build.inputs.unreadable.length > 0;
  const isSame = ({ entry, object }: InventoryMatch["entries"][number]): boolean =>
    exactly ? object?.metadata.name === entry.name : object !== undefined;
  return extra.length === 0 && (mayLack || entries.every(isSame));
}

function mismatchOf(before: Build, inventory: readonly ObjectRef[]): string {
  if (!before.objects)
    return `we cannot build what it has applied: ${before.error.replace("its path would not build: ", "")}`;
  const unreadVariables = unreadVariablesOf(before);
  if (unreadVariables) return unreadVariables;
  const missing = matchInventory(inventory, before.objects).entries.find(({ object }) => !object)?.entry;
  // An object that only our build has is not named, because a Secret's value may be part of its name.
  return `our build of what it has applied ${missing ? `lacks ${idOf(missing)}` : "has more objects than its inventory"}`;
}
