import { randomBytes } from "node:crypto";
import type { Variables } from "../flux/model/variables";
import { cached } from "../lib/batch";
import { redact } from "../lib/redact";

/** A shorter value would match ordinary words. */
const MIN_LENGTH = 4;

/**
 * Random words that stand in for the values of Secrets in a build. Redacting would not do: a request can cut a value into
 * letters, or choose a folder by each letter. Equal values get the same word, so two builds can still be compared.
 */
export class Masks {
  private readonly masks = new Map<string, string>();

  /** `secrets` are the values that Kustomizations read from Secrets today. */
  constructor(private readonly secrets: readonly string[]) {}

  /** A parent may have passed a secret on, in a ConfigMap or in a child's spec. So those values are masked too. */
  readonly apply = (variables: Variables, secretNames: ReadonlySet<string>): Variables => {
    const known = this.secrets.filter(({ length }) => length >= MIN_LENGTH).sort((a, b) => b.length - a.length);
    const masked = (value: string): string =>
      known.reduce(
        (text, secret) => (text.includes(secret) ? text.replaceAll(secret, this.maskOf(secret)) : text),
        value,
      );
    return Object.fromEntries(
      Object.entries(variables).map(([name, value = ""]) => [
        name,
        secretNames.has(name) && !this.isIn(value) ? this.maskOf(value) : masked(value),
      ]),
    );
  };

  isIn(text: string): boolean {
    return [...this.masks.values()].some((mask) => text.includes(mask));
  }

  /** For output. The names of live objects can hold the values themselves. */
  hide(text: string): string {
    return redact(text, [...this.secrets, ...this.masks.values()]);
  }

  /** It starts with a letter, so that YAML reads it as text. */
  private maskOf(value: string): string {
    return cached(this.masks, value, () => `m${randomBytes(8).toString("hex")}`);
  }
}
