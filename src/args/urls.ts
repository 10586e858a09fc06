import { InvalidValue, trimmed } from "../lib/invalid-value";

// No message here quotes the URL, because a mistyped URL may hold a password that redaction would miss.

const HOST = /^([a-z0-9_][\w.-]*|\[[0-9a-f:.]+\])(:\d{1,5})?$/i;

/** Web pages that show a branch or a file. The patterns are narrow, because a group or project may be named "tree". */
const BROWSER_PAGES = [
  /^[^/]+\/[^/]+\/[^/]+\/(tree|blob|src\/branch)\/(?!_git\/)/,
  /\/-\/(tree|blob)\//,
  /^bitbucket\.org\/[^/]+\/[^/]+\/src\b/,
  /\/(projects|users)\/[^/]+\/repos\/[^/]+\/browse/,
];

/** Turns what a forge's clone button shows into the `ssh://` or `http(s)://` form that a GitRepository accepts. */
export function normalizeGitUrl(input: string): string {
  const text = trimmed(input)
    .replace(/^(\$ )?git clone\s+/, "")
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^git\+(?=ssh|https)/, "");
  if (text.startsWith("codecommit:")) {
    throw new InvalidValue("Flux cannot use git-remote-codecommit URLs; copy CodeCommit's HTTPS or SSH URL");
  }
  if (text.startsWith("gh repo clone")) throw new InvalidValue("is a gh command; copy the SSH or HTTPS URL");
  if (/[\s\p{Cc}\\]/u.test(text)) throw new InvalidValue("contains a space or a backslash; write a space as %20");

  const url = URL.canParse(withScheme(text)) ? new URL(withScheme(text)) : undefined;
  if (!url || !["ssh:", "https:", "http:"].includes(url.protocol) || !HOST.test(url.host)) {
    const examples = '"ssh://git@host/owner/name.git" or "https://host/name.git"';
    throw new InvalidValue(`is not a clone URL; write it like ${examples}`);
  }
  const ssh = url.protocol === "ssh:";
  if (url.password !== "" || (!ssh && /^(gh[a-z]_|github_pat_|glpat-)/.test(url.username))) {
    throw new InvalidValue("holds a credential, which would be committed; move it to git.http.password");
  }
  if (ssh && !/^(\w[\w.+%-]*)?$/.test(url.username))
    throw new InvalidValue('has an unusable SSH user; most want "git"');
  const path = url.pathname.replace(/\/+$/, "");
  if (path === "") throw new InvalidValue("names no repository; add its path");
  const isPage = !ssh && !path.endsWith(".git") && BROWSER_PAGES.some((page) => page.test(url.host + path));
  if (url.search || url.hash || isPage) {
    throw new InvalidValue("is the address of a web page; copy the URL from the clone button, and set branch and path");
  }
  // Bitbucket and Azure DevOps put the signed-in user's name in HTTPS URLs, where it is not part of the address.
  const user = ssh && url.username ? `${url.username}@` : "";
  return `${url.protocol}//${user}${url.host.toLowerCase()}${path}`;
}

function withScheme(text: string): string {
  // After "ssh://host:", digits up to a slash are a port and anything else is a path.
  if (/^[a-z]+:\/\//i.test(text)) return text.replace(/^(ssh:\/\/(?:[^/@]+@)?[^/:@[]+):(?!\d+\/)\/?(?![^/]*@)/i, "$1/");
  return text.replace(/^((?:[^/@]+@)?(?:\[[^\]]+\]|[^/:]{2,})):\/?/, "ssh://$1/");
}

export function transportOf(url: string): "ssh" | "http" {
  return url.startsWith("ssh:") ? "ssh" : "http";
}

/** The same repository over SSH. A web server's port says nothing about the SSH port. */
export function asSsh(text: string, { hostname, username }: { hostname?: string; username?: string }): string {
  const url = new URL(text);
  const ssh = transportOf(text) === "ssh";
  const user = username ?? (ssh ? url.username : "git");
  return `ssh://${user ? `${user}@` : ""}${hostname ?? (ssh ? url.host : url.hostname)}${url.pathname}`;
}

export function asHttp(text: string): string {
  const url = new URL(text);
  return transportOf(text) === "http" ? text : `https://${url.hostname}${url.pathname}`;
}

export function normalizeOciUrl(text: string): string {
  const address = trimmed(text).replace(/^(oci|https):\/\/|\/+$/gi, "");
  const [host = "", ...path] = address.split("/");
  if (host.includes("@")) throw new InvalidValue("holds a credential; move it to oci.username and oci.password");
  if (!HOST.test(host) || !/[.:]|^localhost$/.test(host) || path.length === 0 || !URL.canParse(`oci://${host}`)) {
    throw new InvalidValue('is not a registry and a repository; write it like "oci://ghcr.io/acme/fleet"');
  }
  const repository = path.join("/");
  if (/[:@]/.test(repository)) throw new InvalidValue("holds a tag or a digest; move that to oci.tag or oci.digest");
  if (!path.every((part) => /^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$/.test(part))) {
    throw new InvalidValue(
      "has a repository name that registries refuse; use lower-case letters, digits, dots and dashes",
    );
  }
  return `oci://${host.toLowerCase()}/${repository}`;
}

export function normalizeHost(text: string): string {
  if (HOST.test(text.trim())) return text.trim().toLowerCase();
  throw new InvalidValue('is not a host with an optional port; write it like "ssh.example.com:2222"');
}

export function webUrl(...schemes: readonly string[]): (text: string) => string {
  return (text) => {
    const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
    if (!url?.host || !schemes.includes(url.protocol.slice(0, -1))) {
      throw new InvalidValue(`is not a URL; start it with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}`);
    }
    return text.trim().replace(/\/+$/, "");
  };
}
