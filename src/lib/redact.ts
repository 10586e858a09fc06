import { escape, unescape } from "node:querystring";
import type { Problem } from "./failure";

const CREDENTIALS = ["privateKey", "passphrase", "password", "bearerToken", "token", "secret", "keyRing"];

/** The credentials anywhere in `value`. */
export function credentialsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) => {
    if (typeof item !== "string") return credentialsIn(item);
    if (key === "proxy") return proxyPasswords(item);
    return CREDENTIALS.includes(key) ? [item] : [];
  });
}

/** The proxy's password, both percent-encoded and decoded. */
function proxyPasswords(address: string): string[] {
  const password = URL.canParse(address) ? new URL(address).password : "";
  return password === "" ? [] : [password, unescape(password)];
}

export function redactProblem({ code, cause, evidence, remedy }: Problem, credentials: readonly string[]): Problem {
  const redacted = (text: string): string => redact(text, credentials);
  return { code, cause: redacted(cause), evidence: evidence?.map(redacted), remedy: redacted(remedy) };
}

/**
 * We never print a credential, but a server may echo it, and Pulumi masks only the secrets from stack config.
 * Keys are matched line by line. Values of under four characters are skipped, since they would match ordinary words.
 */
export function redact(text: string, credentials: readonly string[]): string {
  const parts = credentials
    .flatMap((credential) => credential.split(/\r?\n/))
    .flatMap((part) => [part, JSON.stringify(part).slice(1, -1), escape(part)])
    .filter((part) => part.length >= 4 && !part.startsWith("-----"))
    .sort((a, b) => b.length - a.length);
  return parts
    .reduce((result, part) => result.replaceAll(part, "[secret]"), text)
    .replace(/(authorization: \w+ )\S+/gi, "$1[secret]")
    .replace(/(:\/\/[^/\s:@]*:)[^/\s]+@/g, "$1[secret]@");
}
