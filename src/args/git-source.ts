import type { CommitAuthor, PushTarget } from "../git/push";
import { mayBeMirror } from "../git/remote";
import { hasUnknown } from "../lib/unknown";
import type { Validation } from "./fields";
import { type GitAccessByRole, type GitHubProvider, readAccess, readKey } from "./git-access";
import { readVerification } from "./git-verification";
import type { Arguments } from "./schema";
import type { Settings } from "./settings";
import type { CommonSourceConfig } from "./source";

export interface GitSourceConfig extends CommonSourceConfig {
  readonly kind: "GitRepository";
  readonly access: GitAccessByRole;
  readonly target: PushTarget;
  readonly github?: GitHubRepository;
  readonly keys: KeyOptions;
  /** Whether the user provides the Secret that the cluster fetches with. */
  readonly existingSecret: boolean;
  /** Whether the cluster trusts the same host keys as the push. */
  readonly sharesHostKeys: boolean;
  /** Set when the cluster has its own credentials or URL, and this machine can test them. */
  readonly syncAccessCheck?: { readonly sameServer: boolean };
}

/** How SSH keys are generated. */
export interface KeyOptions {
  readonly algorithm: string;
  readonly ecdsaCurve: string;
  readonly rsaBits: number;
  readonly generation: number;
  readonly syncKeyCanWrite: boolean;
  /** Set when the component registers the push key itself, and pushes nothing. */
  readonly pushKeyIsReadOnly: boolean;
}

export interface GitHubRepository extends Pick<GitHubProvider, "deployKeys"> {
  readonly repository: string;
  readonly keyTitle?: string;
}

export function generatesKeys({ push, sync }: GitAccessByRole): boolean {
  return [push, sync].some((access) => access.transport === "ssh" && access.key === "generated");
}

export function readGitSource(
  settings: Settings,
  provider: GitHubProvider | undefined,
  validation: Validation,
): GitSourceConfig {
  const { git = {}, sync = {}, github, branch } = settings;
  const access = readAccess(settings, provider ?? { baseUrl: "https://api.github.com/" }, validation);
  const author = readAuthor(settings, access, validation);
  // The provider's owner matters only to the deploy keys that the provider registers.
  checkSourceRules(settings, generatesKeys(access) ? provider : undefined, validation);

  const usesApp = access.sync.transport === "http" && access.sync.githubApp !== undefined;
  const specProvider = sync.provider ?? (usesApp ? "github" : "generic");
  const usesCloudIdentity = specProvider === "aws" || specProvider === "azure";
  const hasGeneratedKey = access.sync.transport === "ssh" && access.sync.key === "generated";
  const hasOwnAccess = hasGeneratedKey || (sync.ssh ?? sync.http ?? sync.githubApp ?? sync.url) !== undefined;
  const sameServer =
    !access.separateHost && access.push.transport === access.sync.transport && sync.proxy === undefined;
  const pushes = git.push !== false && (sync.ref === undefined || settings.destroy?.deleteGitFiles === true);
  const target = { branch, pushBranch: pushes && git.pushBranch, author };
  const keys = {
    algorithm: settings.sshKeyAlgorithm,
    ecdsaCurve: settings.sshEcdsaCurve,
    rsaBits: settings.sshRsaBits,
    generation: settings.keyGeneration,
    syncKeyCanWrite: sync.readWriteKey ?? false,
    pushKeyIsReadOnly: github !== undefined && !pushes,
  };
  return {
    kind: "GitRepository",
    ref: sync.ref,
    usesCloudIdentity,
    verification: readVerification(settings, target, access.push, validation),
    access,
    target,
    github: github && { ...github, deployKeys: provider?.deployKeys },
    keys,
    generatedKeys: generatesKeys(access) ? describeKeys(keys) : undefined,
    existingSecret: sync.existingSecret ?? false,
    isMirror: sync.url !== undefined && mayBeMirror(access.sync.url, access.push.url),
    sharesHostKeys: !access.separateHost && sync.ssh?.knownHosts === undefined,
    syncAccessCheck: hasOwnAccess && !usesCloudIdentity ? { sameServer } : undefined,
    spec: {
      url: access.sync.url,
      ref: sync.ref ?? { branch },
      provider: specProvider === "generic" ? undefined : specProvider,
      recurseSubmodules: sync.recurseSubmodules || undefined,
      sparseCheckout: sync.sparseCheckout?.length ? sync.sparseCheckout : undefined,
    },
  };
}

function describeKeys({
  generation,
  algorithm,
  ecdsaCurve,
  rsaBits,
  syncKeyCanWrite,
  pushKeyIsReadOnly,
}: KeyOptions): string {
  const size = { ecdsa: ` ${ecdsaCurve}`, rsa: ` ${rsaBits}` }[algorithm] ?? "";
  const rights = `${syncKeyCanWrite ? ", sync key can write" : ""}${pushKeyIsReadOnly ? ", push key is read-only" : ""}`;
  return `generation ${generation}, ${algorithm}${size}${rights}`;
}

function checkSourceRules(settings: Settings, provider: GitHubProvider | undefined, validation: Validation): void {
  const { git = {}, sync: { sparseCheckout = [], ref } = {}, github, path, branch, destroy } = settings;
  const { refuse, secrets } = validation;
  const owner = github?.repository.split("/")[0];
  if (
    owner &&
    provider?.owner &&
    !hasUnknown([owner, provider]) &&
    owner.toLowerCase() !== provider.owner.toLowerCase()
  ) {
    const shownOwner = secrets.has(github.repository) ? "[secret]" : JSON.stringify(owner);
    const fault = `belongs to ${shownOwner}, but the github provider acts for "${provider.owner}"`;
    const fix = "set github:owner, or pass a provider for that owner (GITHUB_OWNER overrides both)";
    refuse("github.repository", `${fault}; ${fix}`);
  }
  if (ref && Object.keys(ref).length !== 1)
    refuse("sync.ref", "needs one reference; set exactly one of tag and semver");
  if (git.push === false && git.pushBranch) refuse("git.pushBranch", "is set, but git.push is false; keep one");
  if (git.pushBranch === branch && !hasUnknown(branch)) {
    refuse("git.pushBranch", "is the branch that Flux tracks; name another, or leave it out");
  }
  if (git.push === false && destroy?.deleteGitFiles) {
    refuse("destroy.deleteGitFiles", "needs a push, but git.push is false; keep one");
  }
  const checksOutPath = sparseCheckout.some((folder) => `${path}/`.startsWith(`${folder}/`));
  if (sparseCheckout.length > 0 && !checksOutPath && !hasUnknown([path, sparseCheckout])) {
    const shownPath = secrets.has(path) ? "[secret]" : JSON.stringify(path);
    refuse("sync.sparseCheckout", `leaves out the sync path; add ${shownPath}`);
  }
}

function readAuthor({ git = {} }: Arguments, { push }: GitAccessByRole, validation: Validation): CommitAuthor {
  const author = { name: git.authorName ?? "Flux", email: git.authorEmail ?? "", appendix: git.commitMessageAppendix };
  if (!git.signing) return author;
  const { gpgKeyRing, gpgKeyId, sshKey, reusePushKey, passphrase } = git.signing;
  if ([gpgKeyRing, sshKey, reusePushKey].filter(Boolean).length !== 1) {
    validation.refuse("git.signing", "needs one key; set exactly one of gpgKeyRing, sshKey and reusePushKey");
  }
  if (reusePushKey && (push.transport !== "ssh" || push.key === "agent")) {
    validation.refuse("git.signing.reusePushKey", "there is no push key to reuse; set git.signing.sshKey");
  }
  if (gpgKeyId && !gpgKeyRing) validation.refuse("git.signing.gpgKeyId", "has no gpgKeyRing to choose from; set it");
  if (gpgKeyRing) return { ...author, signing: { format: "gpg", keyRing: gpgKeyRing, keyId: gpgKeyId, passphrase } };
  const key = sshKey ? readKey("git.signing.sshKey", { privateKey: sshKey, passphrase }, validation) : undefined;
  return { ...author, signing: { format: "ssh", key } };
}
