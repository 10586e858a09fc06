import type { Validation } from "../../args/fields";
import type { Arguments } from "../../args/schema";
import { type Settings, withDefaults } from "../../args/settings";
import type { SourceConfig } from "../../args/source";
import type { Forge } from "../../forges/forge";
import type { CommitAuthor, PushTarget } from "../../git/push";
import { mayBeMirror } from "../../git/remote";
import { hasUnknown } from "../../lib/unknown";
import { type GitAccessByRole, readAccess, readKey } from "./access";
import { describeKeys, type KeyOptions } from "./key-options";
import { readVerification } from "./verification";

export interface GitSourceConfig extends SourceConfig {
  readonly access: GitAccessByRole;
  readonly target: PushTarget;
  readonly forge?: Forge;
  readonly keys: KeyOptions;
  /** Whether the user provides the Secret that the cluster fetches with. */
  readonly existingSecret: boolean;
  /** Whether the cluster trusts the same host keys as the push. */
  readonly sharesHostKeys: boolean;
  /** Set when the cluster has its own credentials or URL, and this machine can test them. */
  readonly syncAccessCheck?: { readonly sameServer: boolean };
}

function generatesKeys({ push, sync }: GitAccessByRole): boolean {
  return [push, sync].some((access) => access.transport === "ssh" && access.key === "generated");
}

export function readGitSource(args: Arguments, validation: Validation, forge: Forge | undefined): GitSourceConfig {
  const settings = withDefaults(args);
  const { git = {}, sync = {}, branch, secretName } = settings;
  const access = readAccess(settings, forge, validation);
  const author = readAuthor(settings, access, validation);
  const hasDeployKeys = forge !== undefined && generatesKeys(access);
  if (hasDeployKeys) forge.checkSettings?.(validation);
  checkSourceRules(settings, validation);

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
    pushKeyIsReadOnly: forge !== undefined && !pushes,
  };
  return {
    kind: "GitRepository",
    ref: sync.ref,
    usesCloudIdentity,
    verification: readVerification(settings, target, access.push, validation),
    access,
    target,
    forge,
    hasDeployKeys,
    secretName,
    argumentNames: { url: "sync.url", ref: "branch or sync.ref" },
    commitsUnsigned: target.pushBranch === undefined && !author.signing,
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

function checkSourceRules(settings: Settings, validation: Validation): void {
  const { git = {}, sync: { sparseCheckout = [], ref } = {}, path, branch, destroy } = settings;
  const { refuse, secretValues } = validation;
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
    const shownPath = secretValues.has(path) ? "[secret]" : JSON.stringify(path);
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
