import { InvalidValue, trimmed } from "../lib/invalid-value";
import { webUrl } from "./urls";

export const proxyUrl = webUrl("http", "https", "socks5");

/** A password may have spaces at its ends, but a final line break comes from the file it was read from. */
export function password(value: string): string {
  const result = value.replace(/^\uFEFF|[\r\n]+$/g, "");
  if (/\p{Cc}/u.test(result)) throw new InvalidValue("holds a line break or a control character; pass the value alone");
  return result;
}

export function userName(value: string): string {
  // The message omits the value, because the text after a colon is probably a password.
  if (/[:\p{Cc}]/u.test(trimmed(value))) throw new InvalidValue("holds a colon or a line break; pass the name alone");
  return value.trim();
}
