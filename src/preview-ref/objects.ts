import { idOf, type Manifest, manifestFor, type ObjectRef, refOf } from "../kube/object";
import { canonicalJson } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import type { Build } from "../prune/build";
import { finderIn, isSkippedByFlux, matchInventory } from "../prune/inventory";
import { usedVariables } from "../variables/faults";
import type { Masks } from "./masks";

/** An object of a build. */
export interface BuiltObject {
  readonly manifest: Manifest;
  /** The object before Flux has substituted its variables. */
  readonly template: Manifest;
  /** Set when its name or namespace depends on a variable whose value we do not use. */
  readonly hiddenBy?: "secret" | "unknown";
  /** Its `idOf`, with the hidden variables as they are written. */
  readonly id: string;
  /** The entry of the live inventory that it stands for. */
  readonly entry?: ObjectRef;
}

export function objectsOf({ objects = [], substitution }: Build, masks: Masks): BuiltObject[] {
  const { variables = {}, objects: templates = objects } = substitution ?? {};
  return objects.map((manifest, index) => {
    const template = templates[index] ?? manifest;
    const names = usedVariables(manifestFor(refOf(template)), variables);
    const inputs = [idOf(manifest), ...names.map((name) => variables[name])];
    const hiddenBy = hasUnknown(inputs) ? "unknown" : masks.hides(inputs) ? "secret" : undefined;
    return { manifest, template, hiddenBy, id: idOf(hiddenBy ? template : manifest) };
  });
}

/** Adds the entries of `inventory`. `unmasked` are the same objects with the real values, as the inventory names them. */
export function withEntries(
  objects: readonly BuiltObject[],
  inventory: readonly ObjectRef[],
  unmasked: readonly Manifest[] = objects.map(({ manifest }) => manifest),
): BuiltObject[] {
  const entries = new Map(matchInventory(inventory, unmasked).entries.map(({ entry, object }) => [object, entry]));
  return objects.map((object, index) => ({ ...object, entry: entries.get(unmasked[index]) }));
}

/** Stands in for a build that fails. */
export function fromInventory(inventory: readonly ObjectRef[]): BuiltObject[] {
  return inventory.map((entry) => ({
    manifest: manifestFor(entry),
    template: manifestFor(entry),
    id: idOf(entry),
    entry,
  }));
}

export interface Difference {
  readonly added: readonly BuiltObject[];
  readonly changed: readonly (readonly [before: BuiltObject, after: BuiltObject])[];
  readonly removed: readonly BuiltObject[];
}

export function differenceOf(before: readonly BuiltObject[], after: readonly BuiltObject[]): Difference {
  const find = finderIn(after.map(({ manifest }) => manifest));
  const byManifest = new Map(after.map((object) => [object.manifest, object]));
  const successorOf = ({ manifest, template, entry, hiddenBy }: BuiltObject): BuiltObject | undefined => {
    // The inventory knows which kinds have no namespace.
    const found = find({ ...refOf(manifest), ...(entry && !entry.namespace && { namespace: undefined }) });
    // All unknown values look the same.
    if (found && hiddenBy !== "unknown") return byManifest.get(found);
    return after.find(
      (other) => [hiddenBy, other.hiddenBy].includes("unknown") && idOf(other.template) === idOf(template),
    );
  };
  const pairs = before
    .filter(({ entry, manifest }) => entry ?? !isSkippedByFlux(manifest))
    .map((object) => [object, successorOf(object)] as const);
  const kept = new Set(pairs.map(([, successor]) => successor));
  return {
    added: after.filter((object) => !kept.has(object) && !isSkippedByFlux(object.manifest)),
    changed: pairs.flatMap(([old, now]) => (now && differs(old, now) ? [[old, now] as const] : [])),
    removed: pairs.flatMap(([old, now]) => (now ? [] : [old])),
  };
}

function differs(before: BuiltObject, after: BuiltObject): boolean {
  const part = hasUnknown(before.manifest) === hasUnknown(after.manifest) ? "manifest" : "template";
  return canonicalJson(before[part]) !== canonicalJson(after[part]);
}
