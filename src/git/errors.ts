import type { Problem } from "../lib/failure";
import { type GitEndpoint, publicKeyIn } from "./remote";
import { fingerprint } from "./ssh/key";
import { fingerprints, knownHostsName } from "./ssh/known-hosts";

export interface GitErrorContext extends Partial<GitEndpoint> {
  readonly url: string;
  /** True if the command only read from the server. */
  readonly isFetch?: boolean;
}

type GitErrorRule = Problem & { readonly match: RegExp; readonly onlyIf?: boolean };

/** Seconds that a forge gets to start accepting a key that was just registered. */
export const NEW_KEY_GRACE_SECONDS = 60;

export const RESTORE_DEPLOY_KEY =
  "If the deploy key was deleted, `pulumi up` registers it again. On GitHub, add --refresh.";

function keyRejected({ url, remote, role, keyRegistration }: GitErrorContext): Omit<Problem, "code"> {
  const { username, host } = new URL(url);
  const key = publicKeyIn(remote);
  const asDeployKey = role === "sync" ? "as a deploy key" : "as a deploy key with write access";
  const cause = `${username || "git"}@${host} refused ${key ? `the key ${fingerprint(key)}` : "the agent's keys"}`;
  const remedy = key
    ? `Add this key to the repository ${asDeployKey}, then run \`pulumi up\` again: ${key}`
    : "Check that SSH_AUTH_SOCK is set and that `ssh-add -l` lists a key with write access.";
  if (keyRegistration === "manual") {
    // The key comes first, because Pulumi cuts a status line off at the terminal's edge.
    return { cause: `add ${key ?? ""} ${asDeployKey}; ${cause}`, remedy, retryForSeconds: Infinity };
  }
  return {
    cause,
    remedy: keyRegistration === "forge" ? RESTORE_DEPLOY_KEY : remedy,
    retryForSeconds: NEW_KEY_GRACE_SECONDS,
  };
}

/** The first rule that matches wins. The patterns are messages of git, OpenSSH, curl and the forges. */
function gitErrorRules(context: GitErrorContext): GitErrorRule[] {
  const { url, remote, role, keyRegistration, isFetch } = context;
  const { host } = new URL(url);
  const argument = role === "sync" ? "sync" : "git";
  const trustedKeys = remote?.transport === "ssh" ? fingerprints(remote.knownHosts) : [];
  return [
    {
      code: "missing-program",
      match: /ssh: (command )?not found|cannot run ssh:/,
      cause: "git cannot start ssh",
      remedy: "Install OpenSSH's client where Pulumi runs, and put it on PATH.",
    },
    {
      code: "host-key",
      match: /Host key verification failed|no matching host key type|Bad key types|REMOTE HOST IDENTIFICATION/,
      cause: `${host} did not present a host key that we trust`,
      evidence: trustedKeys.map((key) => `trusted: ${key}`),
      remedy: `Confirm the server's key with its owner, then set ${argument}.ssh.knownHosts to a line for ${knownHostsName(url)}.`,
    },
    {
      code: "certificate",
      match:
        /certificate (problem|verification failed|subject name|signer not trusted)|self.signed certificate|SSL: no alternative|unable to get local issuer/i,
      cause: `the certificate of ${host} is not trusted`,
      remedy: `Set ${argument}.http.caCertificate to the PEM of the authority that signed it, and use a name that it covers.`,
    },
    {
      code: "push-declined",
      match: /exists; cannot create|refname conflict|directory file conflict/,
      cause: "the name of the branch conflicts with another branch, as `a` does with `a/b`",
      remedy: "Choose another name for the branch, or delete the conflicting branch.",
    },
    {
      code: "push-declined",
      match: /must have verified signatures|unverified commit|must be signed/i,
      cause: `${host} takes only commits with a signature that it can verify`,
      remedy: "Set git.signing to a key that the server knows, and git.authorEmail to its owner's address.",
    },
    {
      code: "push-declined",
      match: /PUSH PROTECTION|Push cannot contain secrets/i,
      cause: `the push protection of ${host} found a secret in the commit`,
      remedy: "Take the secret out of patches and other arguments that are written to Git, and put it in a Secret.",
    },
    {
      code: "push-declined",
      match: /(Commit message|(Author|Committer) email( address)?) must\b/i,
      cause: `the commit does not meet a rule of ${host} for messages or email addresses`,
      remedy: "Meet the rule that it names, with git.authorEmail or git.commitMessageAppendix.",
    },
    {
      code: "object-format",
      match: /mismatched algorithms|does not support this repository's hash algorithm/,
      cause: `${url} uses SHA-256 object names, which Flux cannot read`,
      remedy: "Create the repository with the object format SHA-1.",
    },
    {
      code: "address-not-allowed",
      match: /IP allow list/i,
      cause: `the IP allow list on ${host} excludes this machine`,
      remedy:
        "Add the addresses of this machine and of the cluster to the organization's list, or run from an allowed network.",
    },
    {
      code: "credentials-rejected",
      match: /SAML (SSO|enforcement)/,
      retryForSeconds: 10,
      cause: "the credentials are not authorized for the organization's single sign-on",
      remedy: "In GitHub's settings for the token or the SSH key, choose Configure SSO and authorize the organization.",
    },
    {
      code: "read-only",
      match: /(is|was) archived|archived project/i,
      cause: `${url} is archived`,
      remedy: "Unarchive the repository, or point the arguments at its successor.",
    },
    {
      code: "push-race",
      match:
        /fetch first|non-fast-forward|cannot lock ref|failed to (update ref|lock)|incorrect old value|stale info|TF401028|reference already exists/,
      retryForSeconds: Infinity,
      contended: true,
      cause: "somebody else pushed first, so the commit is built again on theirs",
      remedy: "Run `pulumi up` again, or raise timeout: the branch moved before each of our pushes.",
    },
    {
      code: "protected-branch",
      match:
        /protected branch|GH006|GH013|TF402455|only be modified through pull requests|Permission denied to update branch|prohibited by Gerrit/i,
      cause: `the rules of ${host} forbid this push to the branch`,
      remedy:
        'Set git.pushBranch, and merge the pull request from that branch. Or let deploy keys push: on GitHub in the ruleset\'s bypass list, on GitLab under "Allowed to push and merge", and on Gitea in the push allowlist.',
    },
    {
      code: "repository-not-found",
      // GitHub says this to a fine-grained token that may not even read the repository.
      match: /Write access .* not granted/,
      onlyIf: isFetch === true,
      retryForSeconds: 10,
      cause: `the credentials do not cover ${url}`,
      remedy: "Add the repository to the token or the App, with access to its contents.",
    },
    {
      code: "read-only",
      match:
        /(marked as|key is) read.only|not (have write access|authorized to write|allowed to (push|upload) code)|denied for writing|Write access .* not granted|Permission to \S+ denied|TF401027|Insufficient permissions|You cannot push to/i,
      cause: `the credentials may read from ${host} but not write`,
      remedy: "Give the push credentials write access, or set git.push to false if the files get there another way.",
    },
    {
      code: "server-busy",
      match:
        /(error:|HTTP|response|code) (5\d\d|429|408)\b|Internal Server (Connection )?Error|internal API (error|unreachable)|fatal error in commit_refs|rate limit|temporarily unavailable|try again later/i,
      retryForSeconds: Infinity,
      cause: `${host} is failing or asks us to slow down`,
      remedy: "Look at the server's status page, then run `pulumi up` again.",
    },
    {
      code: "push-declined",
      match: /hook declined|remote rejected/,
      cause: `${host} declined the commit`,
      remedy: "Meet the rule that it names, with git.authorEmail, git.signing or git.commitMessageAppendix.",
    },
    {
      code: "key-rejected",
      match: /Permission denied \(|Too many authentication|Public key authentication failed/,
      ...keyRejected(context),
    },
    {
      code: "credentials-rejected",
      match:
        /Authentication failed|could not read (Username|Password)|(error:|HTTP|response|code) 40[137]\b|HTTP Basic: Access denied/i,
      retryForSeconds: 10,
      cause: `${host}, or the proxy before it, refused the credentials`,
      remedy: `Check that the credentials in ${argument}.http are current and cover this repository. Bitbucket also checks the username.`,
    },
    {
      code: "redirected",
      match: /(error:|HTTP) 30\d/,
      cause: `${host} redirects this URL, and credentials do not follow redirects`,
      remedy: `Set ${argument}.url to the repository's present address. GitLab wants it to end in ".git".`,
    },
    {
      code: "repository-not-found",
      match:
        /not found|could not be found|Cannot find repository|does not (exist|appear to be a git repo)|not authorized to read|repository access denied|^Unauthorized$/im,
      // Forges hide a repository from a key that they know but have not yet linked to it.
      retryForSeconds: keyRegistration === "existing" ? 10 : NEW_KEY_GRACE_SECONDS,
      cause: `${url} does not exist, or is hidden from these credentials`,
      remedy: "Check the URL, create the repository, and give the credentials access to it.",
    },
    {
      code: "dns",
      match: /Could not resolve (host|proxy)/i,
      retryForSeconds: 30,
      cause: `the name of ${host} or its proxy does not resolve here`,
      remedy: "Check the spelling, and the DNS of the machine that runs Pulumi.",
    },
    {
      code: "too-large",
      match: /reply is larger than/,
      cause: "a file or a folder listing that we must read is larger than 32 MiB",
      remedy: "Move it out of the sync path, or list it in .sourceignore.",
    },
    {
      code: "git-unreachable",
      match:
        /Connection (refused|reset|closed|timed out)|timed out|kex_exchange|banner exchange|Broken pipe|No route|unreachable|stopped answering|early EOF|hung up|disconnect|Failed to connect|Empty reply|(Recv|Send) failure|TLS|SSL_|closed by remote/i,
      retryForSeconds: Infinity,
      cause: `the connection to ${host} failed`,
      remedy:
        "Check the host, the port and the network route. Where port 22 is closed, use git.ssh.hostname or git.http.",
    },
  ];
}

const NOISE =
  /^(hint:|@|IT IS POSSIBLE|Someone could be|It is also possible|Please contact your|Add correct host key|To |Please make sure|and the repository|remote:$|(remote: )?(Enumerating|Counting|Compressing|Receiving|Resolving|Writing|Delta|Total) )/;

/** Masks the names of the repository, host and branch, so that a name such as "GH006" or "tls" matches no rule. */
function withoutNames(text: string, { url }: GitErrorContext): string {
  const { hostname, pathname } = new URL(url);
  const names = [hostname, pathname.replace(/^\/|\.git$/g, "")].filter((name) => /[./]/.test(name));
  return names
    .reduce((rest, name) => rest.replaceAll(name, "name"), text)
    .replace(/\w+:\/\/[^\s']+|refs\/heads\/[^\s':]+|(?<=-> )\S+/g, "name");
}

/** Explains what git or ssh printed. The last lines of that output become the evidence. */
export function explainGitError(stderr: string, context: GitErrorContext): Problem {
  const lines = stderr
    .split(/[\r\n]+/)
    .map((line) => line.trim().slice(0, 500))
    .filter((line) => line !== "" && !NOISE.test(line));
  const text = withoutNames(lines.join("\n"), context);
  const evidence = [...new Set(lines.slice(-12))];
  for (const { match, onlyIf = true, ...problem } of gitErrorRules(context)) {
    if (onlyIf && match.test(text))
      return { retryForSeconds: 0, ...problem, evidence: [...evidence, ...(problem.evidence ?? [])] };
  }
  return {
    code: "git-failed",
    cause: `git failed against ${new URL(context.url).host}`,
    evidence,
    remedy: "Correct what git reports above, then run `pulumi up` again.",
    retryForSeconds: 30,
  };
}
