import { fieldsIn } from "../flux/render/fields";
import type { LiveObject } from "../kube/live";
import type { Json } from "../lib/json";
import { type Difference, managersOf } from "./drift";

const MAX_VALUE_LENGTH = 200;

/** Says which field has drifted, from which value to which, and who has changed it. `secrets` are never shown. */
export function driftNote(object: LiveObject, difference: Difference, secrets: readonly string[]): string {
  const { path, wanted, live } = difference;
  const field = path
    .map((step) => (typeof step === "string" ? `.${step}` : `[${step.index}]`))
    .join("")
    .slice(1);
  const managers = managersOf(object, difference);
  const by = ` by ${managers.join(" and ") || "an unknown manager"}`;
  const holdsSecret = fieldsIn([wanted, live] as Json).some(({ value }) =>
    secrets.some((secret) => String(value).includes(secret)),
  );
  // What somebody has put in place of a secret, or into a container's environment, may be a secret too.
  if (object.kind === "Secret" || path.includes("env") || holdsSecret) {
    return `was changed at ${field}${by}; the values are not shown`;
  }
  return `was changed at ${field}${by}, from ${shown(wanted)} to ${shown(live)}`;
}

function shown(value: unknown): string {
  const text = value === undefined ? "nothing" : JSON.stringify(value);
  return text.length > MAX_VALUE_LENGTH
    ? `${text.slice(0, MAX_VALUE_LENGTH / 2)}…${text.slice(-MAX_VALUE_LENGTH / 2)}`
    : text;
}
