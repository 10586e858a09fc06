import { password } from "../args/credentials";
import { credential, type Field, flag, shape, text, textOrSecret } from "../args/fields";
import { normalizeCertificates } from "../args/key-material";
import { normalizeGitUrl, webUrl } from "../args/urls";
import { InvalidValue, trimmed } from "../lib/invalid-value";

/** Takes a repository's name, or its clone URL, and gives the name. */
const repository = (pattern: RegExp, expected: string): Field<string> =>
  textOrSecret((value) => {
    const path = value.includes(":") ? new URL(normalizeGitUrl(value)).pathname : value.trim();
    const name = path.replace(/^\/|(\.git)?\/?$/g, "");
    if (!pattern.test(name) || /(^|\/)\.\.?(\/|$)/.test(name)) throw new InvalidValue(`is not ${expected}`);
    return name;
  });

const ownerAndName = repository(/^\w[\w.-]*\/[\w.-]+$/, '"owner/name"; write it like "acme/fleet"');
const projectPath = repository(
  /^\w[\w.+-]*(\/[\w.][\w.+-]*)+$/,
  'a project\'s path; write it like "acme/platform/fleet"',
);

/** An address that a path is added to. */
export function baseUrl(value: string): string {
  const { origin, pathname, href } = new URL(webUrl("https", "http")(value));
  if (href !== origin + pathname) throw new InvalidValue("has a login, a query or a fragment; leave that out");
  return href.replace(/\/+$/, "");
}

export const apiToken = credential((value) => {
  const token = password(trimmed(value));
  if (!/^[!-~]+$/.test(token)) throw new InvalidValue("has a character that no token has; pass the token alone");
  return token;
});

const server = {
  baseUrl: text((value) => baseUrl(value).replace(/\/api\/v[14]$/, "")),
  token: apiToken,
  caCertificate: textOrSecret(normalizeCertificates),
  allowInsecure: flag,
  keyTitle: text(),
};

export const githubArguments = shape({ repository: ownerAndName, keyTitle: text() }, ["repository"]);
export const gitlabArguments = shape({ repository: projectPath, ...server }, ["repository"]);
export const giteaArguments = shape({ repository: ownerAndName, ...server }, ["repository", "baseUrl"]);
