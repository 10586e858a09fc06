import { digest } from "../../lib/digest";
import { Failure, withFallback } from "../../lib/failure";
import { canonicalJson, isObject, type Json, type JsonObject, textAt } from "../../lib/json";
import type { ForgeClient } from "./client";
import type { Registration, RegistrationRef } from "./rest-api";

// Each function lists before it writes, so it is safe to run again after a reply was lost.

/** What the state keeps of a deploy key or a webhook. */
export interface Registered {
  readonly id: string;
  /** Digests of the repository's identity, which a rename keeps, and of the public key or the hook's URL. */
  readonly repository: string;
  readonly identity: string;
}

/** Our entry of the list, if it is there and works. */
export async function findRegistered(client: ForgeClient, wanted: Registration): Promise<JsonObject | undefined> {
  return workingEntry(await client.list(wanted.path), wanted);
}

/** Leaves exactly one entry of ours, and removes the `previous` one if that was for another key or URL. */
export async function register(client: ForgeClient, wanted: Registration, previous?: Registered): Promise<Registered> {
  const [{ id, createdAt }, entries] = await Promise.all([client.repository(), client.list(wanted.path)]);
  const repository = digest([id, Date.parse(createdAt)]);
  if (previous && previous.repository !== repository) {
    throw new Failure({
      code: "repository-changed",
      cause: `the arguments name another repository than the one for which the ${wanted.what} was made`,
      remedy: "Raise keyGeneration. The former repository then keeps its keys until Flux syncs from the new one.",
    });
  }
  const kept = workingEntry(entries, wanted);
  const isFormer = (entry: JsonObject): boolean => digest(identityOf(entry, wanted)) === previous?.identity;
  // Gitea cannot change a key's rights or a hook's secret, and GitLab drops a hook's token with its URL.
  for (const entry of entries) {
    if (entry !== kept && (isOurs(entry, wanted) || isFormer(entry))) await remove(client, wanted, entry);
  }
  const entry = kept ?? (await client.call("POST", wanted.path, wanted.body));
  return { id: idOf(entry), repository, identity: digest(wanted.identity.value) };
}

/** Returns how many entries it has removed, or nothing if the token finds no such repository. */
export async function revoke(client: ForgeClient, registration: RegistrationRef): Promise<number | undefined> {
  if (!(await withFallback(client.repository(), undefined, ["repository-not-found"]))) return undefined;
  const ours = (await client.list(registration.path)).filter((entry) => isOurs(entry, registration));
  for (const entry of ours) await remove(client, registration, entry);
  return ours.length;
}

async function remove(client: ForgeClient, { path }: RegistrationRef, entry: JsonObject): Promise<void> {
  await withFallback(client.call("DELETE", `${path}/${idOf(entry)}`), undefined, ["repository-not-found"]);
}

const idOf = ({ id }: JsonObject): string => String(Number(id));

/** A forge may list a key with a comment. */
function identityOf(entry: JsonObject, { identity }: RegistrationRef): string {
  return textAt(entry, ...identity.field)
    .split(/\s+/, 2)
    .join(" ");
}

function isOurs(entry: JsonObject, registration: RegistrationRef): boolean {
  return identityOf(entry, registration) === registration.identity.value;
}

function workingEntry(entries: readonly JsonObject[], wanted: Registration): JsonObject | undefined {
  return entries.find((entry) => isOurs(entry, wanted) && fits(entry, wanted.expected));
}

/** An older forge may not list every field. */
function fits(listed: Json | undefined, expected: Json | undefined): boolean {
  if (!isObject(listed) || !isObject(expected)) return canonicalJson(listed ?? expected) === canonicalJson(expected);
  return Object.entries(expected).every(([key, value]) => fits(listed[key], value));
}
