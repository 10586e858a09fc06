import type { Deletion } from "../flux/model/deletion";
import { inventoryEntries } from "../flux/model/inventory";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { idOf, type ObjectRef, refOf } from "../kube/object";
import { canonicalJson } from "../lib/json";
import type { Walk } from "./walk";

/** An object that one Kustomization drops and that the Kustomization `to` applies. Flux then does not prune it. */
export interface Move {
  readonly deletion: Deletion;
  readonly to: string;
}

/** Separates the objects that `from` drops into those that go and those that move. */
export type MoveFinder = (from: FluxObject, deletions: readonly Deletion[]) => { going: Deletion[]; moves: Move[] };

export function moveFinder({ model, verdicts }: Walk): MoveFinder {
  const keyOf = ({ spec }: FluxObject, ref: ObjectRef): string => `${canonicalJson([spec?.kubeConfig])} ${idOf(ref)}`;
  const holders = new Map<string, string>();
  for (const object of model.kustomizations) {
    const id = idOf(object);
    const { pruned = [], doubt, changes = [] } = verdicts.get(id) ?? {};
    if (model.dropped.has(id) || (object.spec?.suspend && id !== idOf(model.own.install.root))) continue;
    const dropped = new Set(pruned.map(idOf));
    const kept = doubt ? [] : inventoryEntries(model.live.get(id)).filter((ref) => !dropped.has(idOf(ref)));
    // Kustomize gives a namespace to cluster-scoped kinds that it does not know.
    const built = changes.flatMap(([, after]) =>
      after ? [refOf(after), { ...refOf(after), namespace: undefined }] : [],
    );
    for (const ref of [...kept, ...built]) holders.set(keyOf(object, ref), id);
  }

  return (from, deletions) => {
    const moves: Move[] = [];
    const going = (deletion: Deletion): Deletion[] => {
      const to = holders.get(keyOf(from, deletion.ref));
      if (to !== undefined && to !== idOf(from)) {
        moves.push({ deletion, to });
        return [];
      }
      // What a namespace, a CRD or a release takes with it goes whoever applies it.
      const prunes = deletion.ref.kind === FLUX_KINDS.kustomization.kind;
      return [prunes ? { ...deletion, dependents: deletion.dependents.flatMap(going) } : deletion];
    };
    return { going: deletions.flatMap(going), moves };
  };
}
