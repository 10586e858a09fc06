import { Failure, problemIn } from "../lib/failure";
import { IDENTITY_FILE, installKey } from "./ssh/client";
import type { SshKey } from "./ssh/key";
import type { Workspace } from "./workspace";

export type Signing =
  | { readonly format: "gpg"; readonly keyRing: string; readonly keyId?: string; readonly passphrase?: string }
  /** Without a key, the push key signs. */
  | { readonly format: "ssh"; readonly key?: SshKey };

/**
 * Installs the signing key, and runs `commitTree` with the git config that selects that key. If signing fails, this
 * throws instead of making an unsigned commit.
 */
export async function signedCommit(
  workspace: Workspace,
  signing: Signing,
  commitTree: (config: Record<string, string>) => Promise<string>,
): Promise<string> {
  try {
    if (signing.format === "gpg") {
      return await commitTree({ "gpg.format": "openpgp", "user.signingKey": await importGpgKey(workspace, signing) });
    }
    const keyFile = signing.key ? await installKey(workspace, "signing-key", signing.key) : IDENTITY_FILE;
    return await commitTree({ "gpg.format": "ssh", "user.signingKey": keyFile });
  } catch (error) {
    const { code, evidence = [] } = problemIn(error);
    throw ["missing-program", "wrong-passphrase", "signing-failed"].includes(code) ? error : signingFailed(evidence);
  } finally {
    if (signing.format === "gpg") await workspace.run("gpgconf", ["--kill", "all"]).catch(() => undefined);
  }
}

/** Returns the ID of the key to sign with. */
async function importGpgKey(workspace: Workspace, signing: Signing & { format: "gpg" }): Promise<string> {
  const passphrase = workspace.write("gpg-passphrase", signing.passphrase ?? "");
  // gpg's home is the workspace itself. In a subfolder, the agent's sockets would pass macOS's limit of 104 characters.
  workspace.write("gpg.conf", `batch\npinentry-mode loopback\npassphrase-file ${passphrase}\n`);
  const imported = await workspace.run("gpg", ["--status-fd=1", "--import"], { input: signing.keyRing });
  if (/can't connect to the (gpg-)?agent|No agent running/i.test(imported.stderr)) {
    throw new Failure({
      code: "signing-failed",
      cause: "gpg-agent did not start, so the commit could not be signed and nothing was pushed",
      evidence: [imported.stderr.trim()],
      remedy: `Check that gpg-agent is installed. If it is, set TMPDIR to a short path such as /tmp: the agent's sockets are in ${workspace.directory}, and the path of a socket is limited to about 100 characters.`,
    });
  }
  // Given the primary key, gpg picks the subkey that can sign.
  const primaryKey = /IMPORT_OK \d+ ([0-9A-F]+)/.exec(imported.stdout.toString())?.[1];
  if (primaryKey === undefined) throw signingFailed([imported.stderr.trim()]);
  return signing.keyId ?? primaryKey;
}

function signingFailed(evidence: readonly string[]): Failure {
  return new Failure({
    code: "signing-failed",
    cause: "the commit could not be signed, so nothing was pushed",
    evidence,
    remedy: "Check the key, its ID and its passphrase in git.signing. Signing with SSH needs git 2.34 or later.",
  });
}
