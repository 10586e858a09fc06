import { randomBytes } from "node:crypto";
import type { Variables } from "../flux/model/variables";
import { cached } from "../lib/batch";
import { redact } from "../lib/redact";
import { hasUnknown } from "../lib/unknown";

/**
 * Random words that stand in for the values of Secrets in a build. Redacting would not do: a request can cut a value into
 * letters, or choose a folder by each letter. Equal values get the same word, so two builds can still be compared.
 */
export class Masks {
  private readonly masks = new Map<string, string>();

  /** `secrets` are the values that Kustomizations read from Secrets today. */
  constructor(private readonly secrets: readonly string[]) {}

  readonly apply = (variables: Variables, secretNames: ReadonlySet<string>): Variables =>
    Object.fromEntries(
      Object.entries(variables).map(([name, value = ""]) => [name, secretNames.has(name) ? this.maskOf(value) : value]),
    );

  /** Whether `value` holds a mask, or a variable that could not be read. */
  hides(value: unknown): boolean {
    const text = JSON.stringify([value]);
    return hasUnknown(text) || [...this.masks.values()].some((mask) => text.includes(mask));
  }

  /** For output. The names of live objects can hold the values themselves. */
  redact(text: string): string {
    return redact(text, [...this.secrets, ...this.masks.values()]);
  }

  /** It starts with a letter, so that YAML reads it as text. */
  private maskOf(value: string): string {
    return cached(this.masks, value, () => `m${randomBytes(8).toString("hex")}`);
  }
}
