import { type Validation } from "../../args/fields";
import type { Arguments } from "../../args/schema";
import { asHttp, asSsh, transportOf } from "../../args/urls";
import type { Forge } from "../../forges/forge";
import type { GitAccess, HttpAccess, SshAccess } from "../../git/remote";
import { checkKey, openPem, type SshKey } from "../../git/ssh/key";
import { InvalidValue } from "../../lib/invalid-value";
import { hasUnknown, UNKNOWN, whenKnown } from "../../lib/unknown";

export interface GitAccessByRole {
  readonly push: GitAccess;
  readonly sync: GitAccess;
  /** Whether the cluster has its own URL, SSH host or host key algorithms, and so needs its own host keys. */
  readonly separateHost: boolean;
}

/** The members that `git` and `sync` share. */
type AccessArgs = Pick<NonNullable<Arguments["git"]>, "url" | "ssh" | "http" | "githubApp" | "proxy">;
type Transport = GitAccess["transport"];

/** Works out how we push and how the cluster fetches. */
export function readAccess(args: Arguments, forge: Forge | undefined, validation: Validation): GitAccessByRole {
  const { git = {}, sync = {} } = args;
  checkCombinations(args, forge, validation);
  const push = readPushAccess(args, forge, validation);
  const fetch = readFetchAccess(args, forge, push, validation);
  checkScheme("sync", sync.url, fetch.transport, validation);
  checkProvider(sync, fetch, validation);
  checkCodeCommitUser("git", push, validation);
  if (sync.url !== undefined || push.transport === "http") checkCodeCommitUser("sync", fetch, validation);
  if (sync.readWriteKey && (fetch.transport !== "ssh" || fetch.key !== "generated" || sync.existingSecret)) {
    const reason =
      "applies to a generated sync key alone; set sync.generateKey, or give your own credentials write access";
    validation.refuse("sync.readWriteKey", reason);
  }

  // A URL that is derived from a secret is a secret too.
  if (
    [git.url, sync.url, forge?.repository].some((value) => value !== undefined && validation.secretValues.has(value))
  ) {
    for (const { url } of [push, fetch]) if (!hasUnknown(url)) validation.secretValues.add(url);
  }
  const separateHost = (sync.url ?? sync.ssh?.hostname ?? sync.ssh?.hostKeyAlgorithms) !== undefined;
  return { push, sync: fetch, separateHost };
}

function readPushAccess(args: Arguments, forge: Forge | undefined, validation: Validation): GitAccess {
  const { git = {} } = args;
  const url = repositoryUrl(args, forge, wantsHttp(git) ? "http" : "ssh");
  const push = wantsHttp(git)
    ? httpAccess(git, url, forge)
    : sshAccess("git", git, url, git.ssh?.agent ? "agent" : "generated", validation);
  checkEncrypted("git", push.url, { http: { ...forge?.http, ...git.http } }, validation);
  checkScheme("git", git.url, push.transport, validation);
  return push;
}

/** The cluster inherits from `git` the settings that `sync` leaves out. */
function readFetchAccess(
  args: Arguments,
  forge: Forge | undefined,
  push: GitAccess,
  validation: Validation,
): GitAccess {
  const { git = {}, sync = {} } = args;
  const getsDeployKey = sync.generateKey === true || (forge !== undefined && !git.githubApp);
  const hasOwnHttp = wantsHttp(sync) || sync.provider === "aws" || sync.provider === "azure";
  const inheritsHttp = push.transport === "http" && !sync.ssh && !getsDeployKey;
  const hasHttpSecret = sync.existingSecret && (sync.provider === "github" || sync.url?.startsWith("http"));
  if (hasOwnHttp || inheritsHttp || hasHttpSecret) {
    const { caCertificate, allowInsecure } = { ...forge?.http, ...git.http };
    const { githubApp, http } = hasOwnHttp ? sync : git;
    const hasLogin = (githubApp ?? http?.password ?? http?.bearerToken) !== undefined;
    if (!hasOwnHttp && !sync.existingSecret && hasLogin && isOtherServer(sync.url, push.url)) {
      const fix = "set sync.http to that server's credentials, or to {} for none";
      validation.refuse("sync.url", `is on another server, which would get the credentials in git; ${fix}`);
    }
    const merged = { githubApp, http: { caCertificate, allowInsecure, ...http } };
    const fetch = httpAccess(merged, sync.url ?? repositoryUrl(args, forge, "http"), forge);
    // An inherited HTTP URL has already been checked as `git.url`.
    if (sync.url !== undefined || push.transport === "ssh") checkEncrypted("sync", fetch.url, merged, validation);
    return fetch;
  }
  const { hostname, knownHosts, hostKeyAlgorithms, username } = git.ssh ?? {};
  const address = sync.url === undefined ? { hostname, username } : {};
  const hostKeys = (sync.url ?? sync.ssh?.hostname) === undefined ? { knownHosts } : {};
  const ssh = { hostKeyAlgorithms, ...address, ...hostKeys, ...sync.ssh };
  const defaultKey =
    !forge && !sync.generateKey && push.transport === "ssh" && push.key !== "agent" ? push.key : "generated";
  return sshAccess("sync", { ssh }, sync.url ?? repositoryUrl(args, forge, "ssh"), defaultKey, validation);
}

function isOtherServer(url: string | undefined, pushUrl: string): boolean {
  if (url === undefined || hasUnknown([url, pushUrl]) || transportOf(url) !== "http") return false;
  return new URL(url).origin !== new URL(pushUrl).origin;
}

function repositoryUrl({ git }: Arguments, forge: Forge | undefined, transport: Transport): string {
  return git?.url ?? forge?.cloneUrl(transport) ?? UNKNOWN;
}

function wantsHttp({ http, githubApp }: AccessArgs): boolean {
  return http !== undefined || githubApp !== undefined;
}

function checkCombinations({ git = {}, sync = {} }: Arguments, forge: Forge | undefined, validation: Validation): void {
  const { refuse } = validation;
  if (git.url !== undefined && forge) refuse("git.url", `is set beside ${forge.argument}.repository; keep one`);
  if (git.url === undefined && !forge)
    refuse("git.url", "is required; set it, or one of github, gitlab, gitea and oci");
  checkCredentials("git", git, validation);
  checkCredentials("sync", sync, validation);
  if (git.proxy !== undefined && !wantsHttp(git)) {
    refuse("git.proxy", "works over HTTPS alone; push with git.http, or use git.ssh.hostname for port 443");
  }
  if (sync.generateKey && (sync.ssh?.privateKey !== undefined || wantsHttp(sync) || sync.existingSecret)) {
    refuse("sync.generateKey", "is set beside other credentials for the cluster; keep one");
  }
  if (sync.ssh?.agent) refuse("sync.ssh.agent", "the cluster has no agent; remove it to get a generated key");
  if (
    sync.existingSecret &&
    (sync.ssh?.privateKey ?? sync.http?.password ?? sync.http?.bearerToken ?? sync.githubApp)
  ) {
    refuse("sync.existingSecret", "is set beside credentials for that Secret; keep one");
  }
}

function checkCredentials(path: string, args: AccessArgs, validation: Validation): void {
  const { ssh, http, githubApp } = args;
  const { refuse } = validation;
  if (ssh && wantsHttp(args)) refuse(path, "sets both SSH and HTTP credentials; keep the kind that fits the URL");
  if (ssh?.agent && ssh.privateKey) refuse(`${path}.ssh`, "sets both agent and privateKey; keep one");
  if (ssh?.passphrase && !ssh.privateKey) refuse(`${path}.ssh.passphrase`, "has no privateKey to open; set it");
  if ([http?.password, http?.bearerToken, githubApp].filter(Boolean).length > 1) {
    refuse(path, "sets more than one of http.password, http.bearerToken and githubApp; keep one");
  }
  if (http?.username && !http.password) refuse(`${path}.http.username`, "has no password; set it");
  if (!githubApp) return;
  if ((githubApp.installationId === undefined) === (githubApp.installationOwner === undefined)) {
    refuse(`${path}.githubApp`, "needs one installation; set exactly one of installationId and installationOwner");
  }
  validation.parse(`${path}.githubApp.privateKey`, githubApp.privateKey, (privateKey) => {
    if (!privateKey.includes("OPENSSH") && openPem({ privateKey }).asymmetricKeyType === "rsa") return privateKey;
    throw new InvalidValue("is not an App's RSA key; pass the .pem file that GitHub generated");
  });
}

function checkScheme(path: string, url: string | undefined, transport: Transport, { refuse }: Validation): void {
  if (url === undefined || hasUnknown(url) || transportOf(url) === transport) return;
  const reasons = {
    ssh: `is an HTTP URL, but ${path}.http is not set; set its credentials, or use the SSH URL`,
    http: `is an SSH URL, but the credentials are for HTTP; use the HTTPS URL, or set ${path}.ssh`,
  };
  refuse(`${path}.url`, reasons[transport]);
}

function checkEncrypted(path: string, url: string, { http }: AccessArgs, { refuse }: Validation): void {
  if (!url.startsWith("http:") || http?.allowInsecure) return;
  refuse(`${path}.url`, `plain HTTP exposes the credentials; use https://, or set ${path}.http.allowInsecure`);
}

function checkCodeCommitUser(path: string, { url }: GitAccess, { refuse }: Validation): void {
  if (!/^ssh:\/\/(git@)?git-codecommit\./.test(url)) return;
  refuse(`${path}.ssh.username`, "CodeCommit wants the SSH key ID from IAM as the user; set it");
}

/** source-controller stalls when the provider does not match the credentials in the Secret. */
function checkProvider(sync: NonNullable<Arguments["sync"]>, fetch: GitAccess, { refuse }: Validation): void {
  const { provider, existingSecret } = sync;
  if (provider === undefined || hasUnknown(provider)) return;
  const usesApp = fetch.transport === "http" && fetch.githubApp !== undefined;
  if (provider !== "generic" && sync.ssh) {
    refuse("sync.provider", "works over HTTPS alone, but sync.ssh is set; keep one");
  } else if (!existingSecret && usesApp && provider !== "github") {
    refuse("sync.provider", 'is not "github", but the cluster fetches as a GitHub App; leave it out');
  } else if (!existingSecret && !usesApp && provider === "github") {
    refuse("sync.provider", 'is "github", but the cluster fetches without a GitHub App; leave it out');
  }
}

function sshAccess(
  path: string,
  { ssh = {} }: AccessArgs,
  url: string,
  defaultKey: SshAccess["key"],
  validation: Validation,
): SshAccess {
  const { privateKey, passphrase, knownHosts, hostKeyAlgorithms, hostname, username } = ssh;
  const address = whenKnown([url, hostname, username], () => asSsh(url, { hostname, username }));
  const givenKey = privateKey && readKey(`${path}.ssh.privateKey`, { privateKey, passphrase }, validation);
  return { transport: "ssh", url: address, key: givenKey || defaultKey, knownHosts, hostKeyAlgorithms };
}

export function readKey(path: string, { privateKey, passphrase }: SshKey, validation: Validation): SshKey {
  const key = { privateKey, passphrase: passphrase === "" ? undefined : passphrase };
  if (hasUnknown(key)) return key;
  return validation.attempt(path, () => checkKey(key)) ?? { privateKey: UNKNOWN };
}

function httpAccess({ http = {}, githubApp, proxy }: AccessArgs, url: string, forge: Forge | undefined): HttpAccess {
  const { username, password, bearerToken, caCertificate = forge?.http?.caCertificate } = http;
  // On GitHub Enterprise, the App is on the server that the provider uses.
  if (githubApp && !githubApp.baseUrl && forge?.appBaseUrl) githubApp = { ...githubApp, baseUrl: forge.appBaseUrl };
  return {
    transport: "http",
    url: whenKnown(url, asHttp),
    // Forges that take a token as the password ignore the user name, but Flux requires a user name.
    username: password === undefined ? undefined : (username ?? "git"),
    password,
    bearerToken,
    githubApp,
    caCertificate,
    proxy,
  };
}
