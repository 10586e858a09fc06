import { setImmediate } from "node:timers/promises";
import { canonicalJson } from "./json";

/**
 * Turns `loadAll` into a cached function of one key. The keys that are asked for while the event loop is busy, or while
 * an earlier batch is loading, are loaded together. `loadAll` returns the values in the order of the keys.
 */
export function batched<Key, Value>(loadAll: (keys: Key[]) => Promise<readonly Value[]>): (key: Key) => Promise<Value> {
  const cache = new Map<string, Promise<Value>>();
  let next: { keys: Key[]; values: Promise<readonly Value[]> } | undefined;
  const inTurn = queue();

  const load = (key: Key): Promise<Value> => {
    if (!next) {
      const keys: Key[] = [];
      const values = inTurn(async () => {
        await setImmediate();
        next = undefined;
        return loadAll(keys);
      });
      next = { keys, values };
    }
    const index = next.keys.push(key) - 1;
    return next.values.then((values) => values[index] as Value);
  };
  return (key) => cached(cache, canonicalJson(key), () => load(key));
}

/** Gives a function that runs each piece of work once the earlier ones have ended. */
export function queue(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => (last = last.then(work, work));
}

export function cached<Key, Value>(
  cache: Pick<Map<Key, Value>, "has" | "get"> & { set(key: Key, value: Value): unknown },
  key: Key,
  compute: () => Value,
): Value {
  if (!cache.has(key)) cache.set(key, compute());
  return cache.get(key) as Value;
}

/** Maps over `items`, with a few calls under way at a time. */
export async function inChunks<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const size = 20;
  const results: Result[] = [];
  for (let at = 0; at < items.length; at += size)
    results.push(...(await Promise.all(items.slice(at, at + size).map(work))));
  return results;
}
