/**
 * Stands for a string that a preview does not know yet. It passes through rendering and kustomize like any other text,
 * and component/interop turns each string that contains it back into Pulumi's own unknown. Only that and the validation
 * of arguments use the marker itself. Other modules use the functions below.
 */
export const UNKNOWN = "unknown-until-update-5f0c9e";

/** Whether the whole string is unknown, and not only a value inside it. */
export function isUnknown(text: unknown): boolean {
  return text === UNKNOWN;
}

export function hasUnknown(value: unknown): boolean {
  return JSON.stringify([value]).includes(UNKNOWN);
}

/** Guards a computation that would lose the marker or fail on it, such as a hash, an encoding or a parser. */
export function whenKnown<T>(value: T, compute: (value: T) => string): string {
  return hasUnknown(value) ? UNKNOWN : compute(value);
}

/** For a string that is missing only because this preview could not read or compute it. */
export function orUnknown(text: string | undefined): string {
  return text ?? UNKNOWN;
}

/** For a message. */
export function showUnknowns(text: string): string {
  return text.replaceAll(UNKNOWN, "[unknown]");
}
