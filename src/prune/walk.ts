import type { FluxObject } from "../flux/model/kinds";
import { idOf } from "../kube/object";
import { cached } from "../lib/batch";
import { sha256 } from "../lib/digest";
import { canonicalJson } from "../lib/json";
import type { ProofReader } from "./build";
import { Checker } from "./check";
import { ClusterModel, type ObjectChange, type OwnChange } from "./cluster-model";
import { unverifiable, type Verdict } from "./verdict";

/** Each round goes one level deeper into the tree of Kustomizations. */
const MAX_ROUNDS = 50;

export interface Walk {
  readonly model: ClusterModel;
  readonly checker: Checker;
  /** For each Kustomization of the model, by `idOf`. */
  readonly verdicts: ReadonlyMap<string, Verdict>;
}

/** Gives the verdict of each Kustomization as it would be after `change`. */
export async function walk(objects: readonly FluxObject[], change: OwnChange, reader: ProofReader): Promise<Walk> {
  const checker = new Checker(reader);
  const tooDeep = unverifiable(`its variables or its parents still change after ${MAX_ROUNDS} builds`);
  const { model, results } = await settle(objects, change, checker.check.bind(checker), tooDeep);
  return { model, checker, verdicts: results };
}

/**
 * Walks the tree of Kustomizations. Each build may change the specs, sources and variables of others, which are then built
 * again, until nothing changes. One that keeps changing gets the result `tooDeep`.
 */
export async function settle<Result extends { readonly changes?: readonly ObjectChange[] }>(
  objects: readonly FluxObject[],
  change: OwnChange,
  check: (model: ClusterModel, object: FluxObject) => Promise<Result>,
  tooDeep: Result,
): Promise<{ model: ClusterModel; results: ReadonlyMap<string, Result> }> {
  const checked = new Map<string, Promise<Result>>();
  let results = new Map<string, Result>();

  for (let round = 0; ; round++) {
    const changes = [...results.values()].flatMap((result) => result.changes ?? []);
    const model = new ClusterModel(objects, change, changes);
    const pending = model.kustomizations.map(async (object) => {
      const key = sha256(canonicalJson(model.finalSettings(object)));
      return [idOf(object), await cached(checked, key, () => check(model, object))] as const;
    });
    const next = new Map(await Promise.all(pending));
    const isSettled = next.size === results.size && [...next].every(([id, result]) => results.get(id) === result);
    if (isSettled) return { model, results };
    // Two Kustomizations can undo each other's changes without end.
    if (round >= MAX_ROUNDS) {
      for (const [id, result] of next) if (results.get(id) !== result) next.set(id, tooDeep);
      return { model, results: next };
    }
    results = next;
  }
}
