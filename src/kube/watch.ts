import { setTimeout as sleep } from "node:timers/promises";
import type { KubeClient } from "./client";
import type { ObjectKind } from "./live";

/** One object of a kind, or all of them. */
export type Watched = ObjectKind & { readonly name?: string };

/** Ends the pause between polls early when an object changes. A broken watch only makes the polling slower. */
export class Watch {
  private readonly stopped = new AbortController();
  private changed = new AbortController();

  constructor(cluster: KubeClient, namespace: string, watched: readonly Watched[]) {
    for (const { apiVersion, kind, name } of watched) void this.follow(cluster, { apiVersion, kind, namespace }, name);
  }

  /** Ends early when anything has changed since the last pause. */
  readonly pause = async (milliseconds: number): Promise<void> => {
    await sleep(milliseconds, undefined, { signal: this.changed.signal }).catch(() => undefined);
    // Changes come in bursts, so wait briefly for the rest.
    await sleep(40);
    this.changed = new AbortController();
  };

  stop(): void {
    this.stopped.abort();
  }

  private async follow(
    cluster: KubeClient,
    collection: ObjectKind & { namespace: string },
    name?: string,
  ): Promise<void> {
    const query = `watch=true${name === undefined ? "" : `&fieldSelector=metadata.name=${name}`}`;
    const { signal } = this.stopped;
    const wake = (): void => {
      this.changed.abort();
    };
    while (!signal.aborted) {
      await cluster
        .pathOf(collection)
        .then((path) => (path === undefined ? undefined : cluster.connection.watch(`${path}?${query}`, wake, signal)))
        .catch(() => undefined);
      await sleep(1000, undefined, { signal }).catch(() => undefined);
    }
  }
}
