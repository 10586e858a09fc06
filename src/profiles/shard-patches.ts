import { COMPONENT, SHARD_ROLE } from "../flux/model/metadata";
import { keyOf } from "../flux/render/fields";
import { flagsPatch, mergePatch, type Patch } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import { idOf, type Manifest } from "../kube/object";
import { canonicalJson, isObject, type Json, type JsonObject, objectsAt } from "../lib/json";

/** One place in a controller and in its shard, before and after the patches. */
type Versions<T> = readonly [controller: T, patchedController: T, shard: T, patchedShard: T];
type Value = Json | undefined;

const OWN_FLAGS = ["--watch-label-selector", "--storage-adv-addr"];

/**
 * A patch that names a controller misses its shards, which would then escape a lockdown. These patches give each shard
 * what its controller has been given, unless a patch for the shard has set that field.
 */
export function shardPatches(plain: readonly Manifest[], built: readonly Manifest[]): Patch[] {
  const isShard = ({ kind, metadata }: Manifest): boolean =>
    kind === KINDS.deployment.kind && metadata.annotations?.[SHARD_ROLE] === "shard";
  return plain.filter(isShard).flatMap((shard) => {
    const { name, namespace, labels } = shard.metadata;
    const controller = { ...KINDS.deployment, namespace, name: labels?.[COMPONENT] ?? "" };
    const templateIn = (objects: readonly Manifest[], id: string): Value =>
      objectsAt(
        objects.find((object) => idOf(object) === id),
        "spec",
        "template",
      )[0];
    const [from, to] = [idOf(controller), idOf(shard)];
    const templates = [
      templateIn(plain, from),
      templateIn(built, from),
      templateIn(plain, to),
      templateIn(built, to),
    ] as const;
    if (templates.includes(undefined)) return [];
    const template = inherited(templates);
    const flags = inheritedFlags(at(templates, flagsIn));
    return [
      ...(template === undefined ? [] : [mergePatch(KINDS.deployment, name, { spec: { template } })]),
      ...(flags.length === 0 ? [] : [flagsPatch(name, flags)]),
    ];
  });
}

function at<T>([a, b, c, d]: Versions<Value>, pick: (value: Value) => T): Versions<T> {
  return [pick(a), pick(b), pick(c), pick(d)];
}

const same = (a: Value, b: Value): boolean => canonicalJson([a]) === canonicalJson([b]);
const itemsOf = (list: Value): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : []);

function flagsIn(template: Value): string[] {
  const args = itemsOf(objectsAt(template, "spec")[0]?.containers).find(({ name }) => name === "manager")?.args;
  return Array.isArray(args) ? args.map(String) : [];
}

function inheritedFlags([controller, patchedController, shard, patchedShard]: Versions<string[]>): string[] {
  const setForShard = patchedShard.filter((flag) => !shard.includes(flag) && !patchedController.includes(flag));
  // Feature gates add up.
  const decided = [...OWN_FLAGS, ...setForShard.map(keyOf).filter((name) => name !== "--feature-gates")];
  return patchedController.filter(
    (flag) => !controller.includes(flag) && !patchedShard.includes(flag) && !decided.includes(keyOf(flag) ?? ""),
  );
}

/** A strategic merge patch for the member `key`, or `undefined` if the shard needs none. */
function inherited(versions: Versions<Value>, key = ""): Value {
  const [controller, patchedController, shard, patchedShard] = versions;
  if (same(controller, patchedController) || same(patchedShard, patchedController)) return undefined;
  if (isObject(patchedController) && isObject(patchedShard)) {
    const keys = Object.keys({ ...(isObject(controller) && controller), ...patchedController });
    const members = keys.flatMap((member): [string, Json][] => {
      const isFlags = member === "args" && patchedController.name === "manager";
      const patch = isFlags
        ? undefined
        : inherited(
            at(versions, (one) => (isObject(one) ? one[member] : undefined)),
            member,
          );
      return patch === undefined ? [] : [[member, patch]];
    });
    return members.length > 0 ? Object.fromEntries(members) : undefined;
  }
  const names = [...itemsOf(controller), ...itemsOf(patchedController)].map(keyOf);
  if (names.length > 0 && !names.includes(undefined)) {
    const items = [...new Set(names)]
      .map((name) =>
        inheritedItem(
          at(versions, (list) => itemsOf(list).find((item) => item.name === name)),
          key,
        ),
      )
      .filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  return same(shard, patchedShard) ? (patchedController ?? null) : undefined;
}

function inheritedItem(versions: Versions<JsonObject | undefined>, list: string): Json | undefined {
  const [controller, patchedController] = versions;
  // Two source-controllers on one volume would collect each other's artifacts.
  if (patchedController?.persistentVolumeClaim !== undefined) return undefined;
  const patch = inherited(versions, list);
  if (patch === null) return { ...controller, $patch: "delete" };
  if (!isObject(patch)) return undefined;
  // Mounts and ports are merged by another key than their name.
  return { ...(list === "containers" ? { name: patchedController?.name } : patchedController), ...patch };
}
