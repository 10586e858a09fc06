import { type Deletion, withDependents } from "../flux/model/deletion";
import { inventoryEntries } from "../flux/model/inventory";
import { type FluxObject, isKustomization } from "../flux/model/kinds";
import { deletesInventory } from "../flux/operations/read-deletions";
import { idOf } from "../kube/object";
import { canonicalJson } from "../lib/json";
import type { Walked } from "./builds";
import { about, type Effect } from "./effect";

// Corrections to the effects of single Kustomizations, which need all of them.

const idsIn = (deletions: readonly Deletion[]): string[] => withDependents(deletions).map(({ ref }) => idOf(ref));
const deletedBy = (effects: readonly Effect[]): Set<string> =>
  new Set(effects.flatMap(({ deletions }) => idsIn(deletions)));

/** The folder of a Kustomization that goes need not build. Flux may still apply that folder before the Kustomization goes. */
export function withDeletedKustomizations(effects: readonly Effect[], live: ReadonlyMap<string, FluxObject>): Effect[] {
  const deleted = deletedBy(effects);
  return effects.flatMap((effect) => {
    const object = live.get(idOf(effect.kustomization));
    if (!object || !deleted.has(idOf(object))) return [effect];
    const objects = [...effect.added, ...idsIn(effect.deletions)];
    if (deletesInventory(object) && effect.added.length === 0) return [];
    const notChecked = about("Flux may delete the Kustomization before it gets to these", objects);
    return [{ ...effect, added: [], changed: [], left: [], problems: [], notChecked }];
  });
}

/** What goes with an object is read from the cluster, which may not have caught up with the tip. */
export function withPendingTip(effect: Effect, { model, results }: Walked): Effect {
  const withoutDropped = ({ dependents, ...deletion }: Deletion): Deletion => ({
    ...deletion,
    dependents: dependents.filter(({ ref }) => !model.dropped.has(idOf(ref))).map(withoutDropped),
  });
  const deletions = effect.deletions.map(withoutDropped);
  const going = new Set([...idsIn(deletions), ...effect.left]);
  const pending = new Set<string>();
  for (const [owner, { changes = [] }] of going.size > 0 ? results : []) {
    for (const [before, after] of changes) {
      if (!after || canonicalJson([before]) === canonicalJson([after])) continue;
      const goesWith = [idOf(after), owner, `Namespace/${after.metadata.namespace ?? ""}`];
      if (goesWith.some((id) => going.has(id) || pending.has(id))) pending.add(idOf(after));
    }
  }
  const notChecked = about("the tip adds or changes these, and Flux has yet to apply that", [...pending]);
  return { ...effect, deletions, notChecked: [...effect.notChecked, ...notChecked] };
}

/** Flux does not wait for one Kustomization to take an object over before another one prunes it. */
export function withMoves(effects: readonly Effect[], { model }: Walked): Effect[] {
  const added = new Set(effects.flatMap((effect) => effect.added));
  const applied = [...model.live.values()].filter(isKustomization).flatMap(inventoryEntries).map(idOf);
  const existing = new Set([...deletedBy(effects), ...applied.filter((id) => !model.dropped.has(id))]);
  return effects.map((effect) => {
    const moving = idsIn(withDependents(effect.deletions).filter(({ ref }) => added.has(idOf(ref))));
    const reason = "these move to another Kustomization, and Flux may delete them before it applies them there";
    return {
      ...effect,
      added: effect.added.filter((id) => !existing.has(id)),
      changed: [...effect.changed, ...effect.added.filter((id) => existing.has(id))],
      left: effect.left.filter((id) => !added.has(id)),
      notChecked: [...effect.notChecked, ...about(reason, moving)],
    };
  });
}
