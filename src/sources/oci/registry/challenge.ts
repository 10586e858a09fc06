/** A scheme, or a parameter whose value is quoted or ends at a comma. */
const PART = /([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*)))?/g;

/** The parameters of the Bearer challenge in a WWW-Authenticate header, which may hold other challenges too. */
export function bearerChallenge(header: string): Partial<Record<string, string>> | undefined {
  const challenges = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const match of header.matchAll(PART)) {
    const [, name = "", quoted, plain]: (string | undefined)[] = match;
    const value = quoted?.replace(/\\(.)/g, "$1") ?? plain;
    if (value === undefined) challenges.set(name.toLowerCase(), (parameters = new Map<string, string>()));
    else parameters.set(name.toLowerCase(), value);
  }
  const bearer = challenges.get("bearer");
  return bearer && Object.fromEntries(bearer);
}
