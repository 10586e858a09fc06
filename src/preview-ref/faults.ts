import { SET_VARIABLE, secretValues } from "../flux/model/variables";
import { idOf, type Manifest } from "../kube/object";
import { objectsIn } from "../kube/parse-manifests";
import { atMost, type Problem } from "../lib/failure";
import { InvalidValue } from "../lib/invalid-value";
import { redact } from "../lib/redact";
import { schemaViolations } from "../plan/schema-violations";
import type { Build } from "../prune/build";
import { isBuildKind } from "../prune/cluster-model";
import { unsetVariables } from "../variables/faults";
import type { Builds } from "./builds";
import type { Effect } from "./effect";
import type { Masks } from "./masks";

type Faults = Partial<Pick<Effect, "problems" | "notChecked">>;

/** For a Kustomization of which the merge gives no build. */
export function failedBuild(id: string, { present, before, after }: Builds, path = ""): Faults {
  const unreadable = after?.inputs?.unreadable.find(({ transforms }) => transforms);
  if (unreadable) return { notChecked: [{ reason: unreadable.reason }] };
  const error = after ? withoutSecrets(after).replace("its path would not build: ", "") : `./${path} does not exist`;
  if (present && !before?.objects) return { notChecked: [{ reason: `it does not build at the tip either: ${error}` }] };
  const problem: Problem = {
    code: "build-failed",
    cause: `after the merge, ${id} would not build`,
    evidence: atMost(12, error.split("\n")),
    remedy: "Correct that in the request. Until it builds, Flux would apply no change of this Kustomization.",
  };
  return { problems: [problem] };
}

/** Kustomize quotes the files that it cannot use. */
function withoutSecrets({ error = "", files = {} }: Build): string {
  const objects = Object.values(files).flatMap((bytes) => objectsIn(bytes.toString()));
  return redact(error, objects.flatMap(secretValues));
}

/** The variables that the merge starts to use, or stops setting. */
export function newlyUnset(id: string, before: Build | undefined, after: Build): Faults {
  const unsetIn = (build: Build | undefined): string[] => {
    const { objects = [], variables = {} } = build?.substitution ?? {};
    return objects.flatMap((object) => unsetVariables(object, variables).map((name) => `${name} in ${idOf(object)}`));
  };
  const known = new Set(unsetIn(before));
  const unset = unsetIn(after).filter((use) => !known.has(use));
  if (unset.length === 0) return {};
  const unread = after.substitution?.unknownVariables;
  if (unread) {
    const names = [...new Set(unset.map((use) => use.split(" ")[0]))].join(", ");
    return {
      notChecked: [
        { reason: `${unread} is missing, encrypted or may not be read, and may not set ${names}`, objects: [] },
      ],
    };
  }
  const cause = `after the merge, ${id} would blank or fail on variables that are not set`;
  return { problems: [{ code: "unset-variable", cause, evidence: atMost(12, unset), remedy: SET_VARIABLE }] };
}

/** The API server would refuse such an object, and Flux would then apply none of the build. */
export function requireValidSpecs(objects: readonly Manifest[], crds: readonly Manifest[], masks: Masks): void {
  for (const object of objects.filter(isBuildKind)) {
    const [violation] = schemaViolations(object, crds).filter((text) => !masks.hides(text));
    if (violation !== undefined) throw new InvalidValue(`in ${idOf(object)}, ${violation}`);
  }
}
