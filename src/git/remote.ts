import { whenKnown } from "../lib/unknown";
import { publicKeyOf, type SshKey } from "./ssh/key";

export interface GitHubApp {
  readonly appId: string;
  readonly installationId?: string;
  readonly installationOwner?: string;
  readonly privateKey: string;
  readonly baseUrl?: string;
}

export interface SshAccess {
  readonly transport: "ssh";
  readonly url: string;
  readonly key: SshKey | "generated" | "agent";
  readonly knownHosts?: string;
  readonly hostKeyAlgorithms?: readonly string[];
}

export interface HttpAccess {
  readonly transport: "http";
  readonly url: string;
  readonly username?: string;
  readonly password?: string;
  readonly bearerToken?: string;
  readonly githubApp?: GitHubApp;
  readonly caCertificate?: string;
  readonly proxy?: string;
}

/**
 * The URL and credentials of a repository. The transport depends only on which arguments are set, so previews know it.
 */
export type GitAccess = SshAccess | HttpAccess;

/** A `GitAccess` whose generated key and host keys have been filled in. */
export type Remote = HttpAccess | (SshAccess & { readonly key: SshKey | "agent"; readonly knownHosts: string });

/**
 * How our public key gets to the server: a forge's provider registers the key, a person who is shown the key adds it, or
 * the user has registered their own key beforehand.
 */
export type KeyRegistration = "forge" | "manual" | "existing";

/** Whether credentials are for our pushes or for the cluster's fetches. */
export type KeyRole = "push" | "sync";

/** A remote, with the facts that choose the remedy when the server refuses its credentials. */
export interface GitEndpoint {
  readonly remote: Remote;
  readonly keyRegistration?: KeyRegistration;
  readonly role?: KeyRole;
}

/** The public half of the remote's SSH key. There is none over HTTP or with an agent. */
export function publicKeyIn(remote: Remote | undefined): string | undefined {
  return remote?.transport === "ssh" && remote.key !== "agent" ? whenKnown(remote.key, publicKeyOf) : undefined;
}

/** Whether two URLs may name one repository, over whichever transport and port. */
export function sameRepository(a: string, b: string): boolean {
  const identity = (url: string): string => {
    if (!URL.canParse(url)) return url;
    const { hostname, pathname } = new URL(url);
    return hostname + pathname.replace(/(\.git)?\/*$/, "");
  };
  return identity(a) === identity(b);
}

/** Whether `url` may serve other commits than `origin`. Another port of the same host can be another server. */
export function mayBeMirror(url: string, origin: string): boolean {
  const portOf = (address: string): string => (URL.canParse(address) ? new URL(address).port.replace(/^22$/, "") : "");
  return !sameRepository(url, origin) || portOf(url) !== portOf(origin);
}
