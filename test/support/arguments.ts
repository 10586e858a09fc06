import { createPublicKey, generateKeyPairSync, X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { InvalidArguments, readConfig, type ReadOptions } from "../../src/args/read-config";
import { forOpenSsh, publicKeyOf } from "../../src/git/ssh/key";

const pem = { format: "pem" } as const;
const ed25519 = () =>
  generateKeyPairSync("ed25519")
    .privateKey.export({ type: "pkcs8", ...pem })
    .toString();

export const SSH_KEY = forOpenSsh({ privateKey: ed25519() }).privateKey;
export const OTHER_KEY = ed25519();
const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
export const APP_KEY = rsa.export({ type: "pkcs1", ...pem }).toString();
export const COSIGN_KEY = createPublicKey(rsa)
  .export({ type: "spki", ...pem })
  .toString();
export const LOCKED_KEY = rsa
  .export({ type: "pkcs1", ...pem, cipher: "aes-128-cbc", passphrase: "open sesame" })
  .toString();
export const KNOWN_HOSTS = `git.example.com ${publicKeyOf({ privateKey: OTHER_KEY })}`;
export const CERTIFICATE = new X509Certificate(rootCertificates[0]).toString();
export const GPG_KEY =
  "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nbm90IGEga2V5\n=abcd\n-----END PGP PRIVATE KEY BLOCK-----\n";
export const AGE_KEY = `AGE-SECRET-KEY-1${"Q".repeat(58)}\n`;
export const APP = { appId: "1", installationId: "2", privateKey: APP_KEY };

export const SSH_URL = "ssh://git@git.example.com/acme/fleet.git";
export const OCI_URL = "oci://registry.example.com/acme/fleet";
export const HTTPS_URL = "https://git.example.com/acme/fleet.git";

/** The smallest valid arguments, with `args` on top. */
export function configOf(args: object = {}, origin: Partial<ReadOptions> = {}) {
  const base = {
    version: "v2.8.8",
    context: "prod",
    path: "clusters/prod",
    ...(!("oci" in args) && {
      git: ["github", "gitlab", "gitea"].some((forge) => forge in args) ? {} : { url: SSH_URL },
    }),
  };
  const details = { id: 7, createdAt: "", fullName: "acme/fleet", sshUrl: "git@git.example.com:acme/fleet.git" };
  const forgeSettings = "gitlab" in args || "gitea" in args ? { details } : undefined;
  return readConfig({ ...base, ...args }, { subject: "flux", forgeSettings, ...origin });
}

export function problemsOf(...input: Parameters<typeof configOf>): string[] {
  try {
    configOf(...input);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidArguments)) throw error;
    return error.message.split("\n  ").slice(1);
  }
}
