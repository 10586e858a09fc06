import { shape, text, textOrSecret } from "../../args/fields";
import { normalizeGitUrl } from "../../args/urls";
import { InvalidValue } from "../../lib/invalid-value";

/** Returns `owner/name`. Also accepts a clone URL. */
export function normalizeRepository(text: string): string {
  const path = text.includes(":") ? new URL(normalizeGitUrl(text)).pathname : text.trim();
  const name = path.replace(/^\/|(\.git)?\/?$/g, "");
  if (!/^\w[\w-]*\/[\w.-]+$/.test(name)) throw new InvalidValue('is not "owner/name"; write it like "acme/fleet"');
  return name;
}

export const githubArguments = shape({ repository: textOrSecret(normalizeRepository), keyTitle: text() }, [
  "repository",
]);
