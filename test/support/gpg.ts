import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "../../sandbox";

/** A key pair from the real gpg, armored. */
export async function newPgpKey(algorithm = "ed25519"): Promise<{ secretKey: string; publicKey: string }> {
  const env = { PATH: process.env.PATH, GNUPGHOME: mkdtempSync(join(tmpdir(), "gpg-")) };
  const gpg = (...args: string[]) => run("gpg", ["--batch", "--passphrase=", ...args], { env });
  try {
    await gpg("--quick-generate-key", "Flux <flux@example.com>", algorithm, "sign");
    return { secretKey: await gpg("--export-secret-keys", "--armor"), publicKey: await gpg("--export", "--armor") };
  } finally {
    await run("gpgconf", ["--kill", "all"], { env });
    rmSync(env.GNUPGHOME, { recursive: true, force: true });
  }
}
