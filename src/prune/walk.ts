import type { FluxObject } from "../flux/model/kinds";
import { idOf } from "../kube/object";
import { cached } from "../lib/batch";
import { sha256 } from "../lib/digest";
import { canonicalJson } from "../lib/json";
import type { ProofReader } from "./build";
import { Checker } from "./check";
import { ClusterModel, type OwnChange } from "./cluster-model";
import { unverifiable, type Verdict } from "./verdict";

/** Each round goes one level deeper into the tree of Kustomizations. */
const MAX_ROUNDS = 50;

export interface Walk {
  readonly model: ClusterModel;
  readonly checker: Checker;
  /** For each Kustomization of the model, by `idOf`. */
  readonly verdicts: ReadonlyMap<string, Verdict>;
}

/**
 * Walks the tree of Kustomizations as it would be after `change`. Each build may change the specs, sources and variables
 * of others, which are then built again, until nothing changes.
 */
export async function walk(objects: readonly FluxObject[], change: OwnChange, reader: ProofReader): Promise<Walk> {
  const checker = new Checker(reader);
  const checked = new Map<string, Promise<Verdict>>();
  const tooDeep = unverifiable(`its variables or its parents still change after ${MAX_ROUNDS} builds`);
  let verdicts = new Map<string, Verdict>();

  for (let round = 0; ; round++) {
    const changes = [...verdicts.values()].flatMap((verdict) => verdict.changes ?? []);
    const model = new ClusterModel(objects, change, changes);
    const pending = model.kustomizations.map(async (object) => {
      const key = sha256(canonicalJson(model.finalSettings(object)));

      return [idOf(object), await cached(checked, key, () => checker.check(model, object))] as const;
    });
    const next = new Map(await Promise.all(pending));
    const isSettled = next.size === verdicts.size && [...next].every(([id, verdict]) => verdicts.get(id) === verdict);
    if (isSettled) return { model, checker, verdicts };
    // Two Kustomizations can undo each other's changes without end.
    if (round >= MAX_ROUNDS) {
      for (const [id, verdict] of next) if (verdicts.get(id) !== verdict) next.set(id, tooDeep);
      return { model, checker, verdicts: next };
    }
    verdicts = next;
  }
}
