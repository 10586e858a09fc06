import type { Validation } from "../../args/fields";
import { holdsPgpKeyOf, isPgpKey } from "../../args/public-keys";
import type { Settings } from "../../args/settings";
import type { SourceConfig } from "../../args/source";
import type { PushTarget } from "../../git/push";
import type { GitAccess } from "../../git/remote";
import { publicKeyOf } from "../../git/ssh/key";
import { hasUnknown } from "../../lib/unknown";
import { compareVersions } from "../../lib/version";

/** Reads `sync.verify`, and refuses settings under which Flux would reject our own commit. */
export function readVerification(
  { sync = {}, version }: Settings,
  target: PushTarget,
  push: GitAccess,
  { refuse }: Validation,
): SourceConfig["verification"] {
  if (!sync.verify) return undefined;
  const { publicKeys = [], mode = "HEAD" } = sync.verify;
  if (publicKeys.length === 0) refuse("sync.verify.publicKeys", "is required; list the keys that Flux should trust");
  if (mode !== "HEAD" && !sync.ref)
    refuse("sync.verify.mode", "verifies a tag, but Flux follows a branch; set sync.ref");

  const hasSshKey = publicKeys.some((key) => !hasUnknown(key) && !isPgpKey(key));
  if (hasSshKey && version !== undefined && !hasUnknown(version) && compareVersions(version, "2.9", 2) < 0) {
    refuse("sync.verify.publicKeys", `holds an SSH key, which Flux ${version} ignores; use a PGP key, or Flux 2.9`);
  }
  const verifiesOurCommit = !sync.ref && target.pushBranch === undefined && publicKeys.length > 0;
  if (
    verifiesOurCommit &&
    !hasUnknown([publicKeys, target.author.signing, push]) &&
    !isTrusted(publicKeys, target, push)
  ) {
    const fault = target.author.signing ? "has a key that sync.verify.publicKeys lacks" : "is not set";
    const fix = "sign with a listed key, or set git.pushBranch and merge with a signed commit";
    refuse("git.signing", `${fault}, so Flux would reject our commit; ${fix}`);
  }
  const files = publicKeys.map((key, index) => [`key-${index + 1}.${isPgpKey(key) ? "asc" : "sshpub"}`, key] as const);
  return { spec: { mode }, keys: Object.fromEntries(files) };
}

function isTrusted(publicKeys: readonly string[], { author: { signing } }: PushTarget, push: GitAccess): boolean {
  if (!signing) return false;
  if (signing.format === "gpg") return publicKeys.filter(isPgpKey).some((key) => holdsPgpKeyOf(signing.keyRing, key));
  const key = signing.key ?? (push.transport === "ssh" ? push.key : undefined);
  return typeof key === "object" && publicKeys.some((listed) => listed.includes(publicKeyOf(key)));
}
