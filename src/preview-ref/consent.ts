import { withDependents } from "../flux/model/deletion";
import { idOf } from "../kube/object";
import { atMost, type Problem } from "../lib/failure";
import { AllowList } from "../prune/allow-list";
import type { PruneProof } from "../prune/proof";
import type { Effect } from "./effect";

/** The entries in the `Allow-Prune` trailers of commit messages. One trailer may have several. */
export function trailersIn(messages: string): string[] {
  const values = [...messages.matchAll(/^Allow-Prune:(.*)$/gim)].map(([, value = ""]) => value);
  return [...new Set(values.flatMap((value) => value.match(/[^\s,"'`]+/g) ?? []))];
}

/**
 * Gives a line for each consent that counts, and a problem if any deletion has none. An entry may have a name as `hide`
 * shows it, so that no secret has to go into a commit.
 */
export function checkConsent(
  effects: readonly Effect[],
  { allowPrune, messages }: { allowPrune: readonly string[]; messages: string },
  parents: PruneProof["parents"],
  hide: (id: string) => string,
): { consent: string[]; problems: Problem[] } {
  const given = [...allowPrune, ...trailersIn(messages)];
  const ids = withDependents(effects.flatMap(({ deletions }) => deletions)).map(({ ref }) => idOf(ref));
  const entries = [...new Set([...given, ...ids.filter((id) => given.includes(hide(id)))])];
  const allowList = new AllowList(entries, parents);
  const missing = effects.flatMap(({ kustomization, deletions: all, superseded }) => {
    const deletions = all.filter(({ ref }) => !superseded.includes(idOf(ref)));
    return deletions.length > 0 ? allowList.missingEntries({ kustomization, deletions, causes: [] }) : [];
  });
  const unused = new Set(allowList.unused());
  const superseded = effects.flatMap((effect) => effect.superseded);
  const consent = [
    ...entries
      .filter((entry) => !unused.has(entry))
      .map((entry) => `${entry}, by ${allowPrune.includes(entry) ? "allowPrune" : "a commit's trailer"}`),
    ...superseded.map((id) => `${id} needs none, because a new version takes its place`),
  ];
  if (missing.length === 0) return { consent, problems: [] };
  const problem: Problem = {
    code: "prune",
    cause: "the merge would make Flux delete objects without consent",
    evidence: atMost(
      200,
      [...new Set(missing)].map((entry) => `Allow-Prune: ${entry}`),
    ),
    remedy: "Keep the objects. To let them go, end the message of a commit in the request with the lines above.",
  };
  return { consent, problems: [problem] };
}
