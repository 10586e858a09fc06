import { allowPruneArgument, type Deletion, describeDeletions } from "../../flux/model/deletion";
import type { LiveObject } from "../../kube/live";
import { idOf, refOf } from "../../kube/object";
import type { Problem } from "../../lib/failure";
import { isRunOnce } from "../consent";
import type { Denial } from "../denials";
import type { GuardRecord } from "../record";
import type { Progress } from "./attempts";

/**
 * - `refuse`: our change has caused the deletion, and it has no consent.
 * - `allow`: Flux has to get past the guard.
 * - `delete`: it has consent, and Flux has forgotten the object.
 * - `report`: somebody else's change has caused the deletion, and Flux has forgotten the object.
 * - `none`: the guard does not hold the object, and Flux will delete it.
 */
export type Decision = "refuse" | "allow" | "delete" | "report" | "none";

export function decide({ owner, object, how }: Denial, { policy, moved }: GuardRecord, isOurChange: boolean): Decision {
  const isOld = ({ metadata }: LiveObject): boolean => (metadata.creationTimestamp ?? "") <= policy.since;
  if (!isOld(object) || policy.allowed.includes(object.metadata.uid ?? ""))
    return how === "forgotten" ? "delete" : "none";
  // Flux needs consent to delete an old owner, and a person needs none. A new one may have taken over old objects.
  if (how === "finalizer") return isOld(owner) && !moved.includes(idOf(object)) ? "allow" : "refuse";
  if (how === "force" && isRunOnce(object)) return "allow";
  if (isOurChange) return "refuse";
  return how === "forgotten" ? "report" : "allow";
}

const NOTES: Partial<Record<Denial["how"], string>> = {
  force: "which force would create again",
  uninstall: "whose Helm release would be uninstalled",
  helm: "whose Helm release would lose objects",
};

const GUARD_STAYS = "The guard stays, and Flux deletes nothing, until an update succeeds.";

/** `deletions` has what would go with each of the objects. */
export function refusal(denials: readonly Denial[], deletions: readonly (Deletion | null)[]): Problem {
  const lines = describeDeletions(
    denials.map(({ object, how }, index) => {
      const deletion = deletions[index] ?? { ref: refOf(object), dependents: [] };
      return { ...deletion, note: NOTES[how] ?? deletion.note };
    }),
  );
  const owners = [...new Set(denials.map(({ owner }) => owner))];
  const entries = denials.map(({ object }) => idOf(object));
  return {
    code: "prune",
    cause: `Flux tried to delete ${denials.length === 1 ? "an object" : `${denials.length} objects`} without consent, which the guard denied`,
    evidence: owners.flatMap((owner) => [
      `From ${idOf(owner)}:`,
      ...lines
        .filter((_, index) => denials[index]?.owner === owner)
        .flatMap((ofOne) => ofOne.map((line) => `  ${line}`)),
    ]),
    remedy: `${GUARD_STAYS} To keep the objects, restore the former arguments or put the objects back in the source, and run \`pulumi up\`. To let them go, set ${allowPruneArgument([...new Set(entries)])}.`,
  };
}

/** For the Kustomizations that have to apply the change under the guard, and have not. */
export function notApplied(untried: readonly (Pick<Progress, "text"> & { id: string })[]): Problem {
  const ids = untried.map(({ id }) => id);
  return {
    code: "prune",
    cause: `could not check what ${ids.join(", ")} would prune, because Flux has not applied the change there`,
    evidence: untried.map(({ id, text }) => `${id} ${text.slice(0, 1500)}`),
    remedy: `${GUARD_STAYS} Remove that cause or restore the former arguments, and run \`pulumi up\`. To go ahead unchecked, set ${allowPruneArgument(ids)}.`,
    retryForSeconds: 20,
  };
}
