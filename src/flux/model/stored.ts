import { gunzipSync, gzipSync } from "node:zlib";
import type { KubeClient } from "../../kube/client";
import { KINDS, type LiveObject, type ObjectKind } from "../../kube/live";
import type { ObjectRef } from "../../kube/object";
import { canonicalJson } from "../../lib/json";

/** Says which teardown resource may remove the install. */
export interface Claim {
  /** The stack, as `organization/project/stack`. */
  readonly owner: string;
  /** The component's URN. */
  readonly holder: string;
  /** A random value, which only the teardown resource that wrote it knows. */
  readonly claim: string;
  /** The rerun token with which the teardown last ran. */
  readonly claimStamp: string;
}

/** What an update records of its arguments, so that the next run can tell their change from drift. */
export interface ProgramRecord {
  readonly version: string;
  /** A digest of our files. */
  readonly files: string;
  /** A short digest of each object's id. */
  readonly objects: readonly string[];
  /** The settings of the generated keys. */
  readonly keys?: string;
  /** The objects that patches delete. A preview that cannot read Git would otherwise create them. */
  readonly deleted?: readonly string[];
  /** Our annotations on each Secret, by its name, for a preview that may not read Secrets. */
  readonly secrets: Partial<Record<string, Record<string, string>>>;
  readonly destroy?: "drain";
}

/** All that we keep in the state ConfigMap. Later releases must be able to read each key. */
export interface Stored extends Partial<Claim>, Partial<ProgramRecord> {
  /** The rerun tokens for the push, for resolving a `ref`, and for an unhealthy Flux. */
  readonly git?: string;
  readonly revision?: string;
  readonly health?: string;
  /** Marks a takeover or an adoption until an update has succeeded. It is empty if no stack had claimed that Flux. */
  readonly formerClaim?: Partial<Claim>;
  /** Until the sync gate has passed: whether each reader of our variables was Ready before they changed, by its name. */
  readonly readers?: Partial<Record<string, boolean>>;
  /** The id of each entry that `beforeFlux` has ever named. A drain keeps them. */
  readonly beforeFlux?: readonly string[];
  /** Until the sync gate has passed: the kinds that we have applied for each entry of `beforeFlux`, by its id. */
  readonly adopting?: Partial<Record<string, readonly ObjectKind[]>>;
  /** During a destroy: where Flux synced from. */
  readonly syncedFolder?: { readonly url: string; readonly branch: string; readonly path: string };
  /** During a destroy: how far the drain has come. Only the drain reads into it. */
  readonly drain?: object;
}

export function stateConfigMapRef(namespace: string): ObjectRef {
  return { ...KINDS.configMap, namespace, name: "flux-bootstrap" };
}

interface Encoding {
  readonly read: (text: string) => unknown;
  readonly write: (value: unknown) => string;
}

const WORDS: Encoding = { read: (text) => text.split(" "), write: (words) => (words as string[]).join(" ") };
const AS_JSON: Encoding = { read: JSON.parse, write: canonicalJson };
const GZIPPED_JSON: Encoding = {
  read: (text): unknown => JSON.parse(gunzipSync(Buffer.from(text, "base64")).toString()),
  write: (value) => gzipSync(JSON.stringify(value)).toString("base64"),
};

/** For the keys that are not plain text. */
const ENCODINGS: Partial<Record<string, Encoding>> = {
  objects: WORDS,
  deleted: WORDS,
  secrets: AS_JSON,
  formerClaim: AS_JSON,
  readers: AS_JSON,
  beforeFlux: WORDS,
  adopting: AS_JSON,
  syncedFolder: AS_JSON,
  drain: GZIPPED_JSON,
} satisfies Partial<Record<keyof Stored, Encoding>>;

export function storedIn(configMap: LiveObject | undefined): Stored {
  const entries = Object.entries(configMap?.data ?? {});
  return Object.fromEntries(entries.map(([key, text = ""]) => [key, ENCODINGS[key]?.read(text) ?? text]));
}

/** The ConfigMap's `data`, without the keys that are `undefined`. */
export function storedData(stored: Stored): Record<string, string> {
  const entries = Object.entries(stored).filter(([, value]) => value !== undefined);
  return Object.fromEntries(entries.map(([key, value]) => [key, ENCODINGS[key]?.write(value) ?? String(value)]));
}

export async function readStored(cluster: KubeClient, namespace: string): Promise<Stored> {
  return storedIn(await cluster.get(stateConfigMapRef(namespace)));
}

/** Sets these keys, and removes those that are `undefined`. With `resourceVersion`, it fails if anything has changed. */
export function patchStored(
  cluster: KubeClient,
  namespace: string,
  changes: Stored,
  resourceVersion?: string,
): Promise<void> {
  const removed = Object.fromEntries(Object.keys(changes).map((key) => [key, null]));
  const data = { ...removed, ...storedData(changes) };
  return cluster.patch(stateConfigMapRef(namespace), { metadata: { resourceVersion }, data });
}
