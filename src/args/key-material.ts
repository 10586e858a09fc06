import { X509Certificate } from "node:crypto";
import { InvalidValue } from "../lib/invalid-value";
import { refuseBase64, unescapeLines } from "../lib/pasted-text";
import { pemBlocks } from "../lib/pem";

export function normalizeCertificates(text: string): string {
  const certificates = pemBlocks(text).filter(({ label }) => label === "CERTIFICATE");
  if (certificates.length === 0)
    throw new InvalidValue("holds no certificate; pass the PEM file's contents, not its path");
  if (text.split("BEGIN CERTIFICATE-").length - 1 > certificates.length) {
    throw new InvalidValue("holds a certificate that is cut short; copy it again, whole");
  }
  certificates.forEach(({ der }, index) => {
    try {
      new X509Certificate(der);
    } catch {
      throw new InvalidValue(`certificate ${index + 1} is damaged; copy it again, whole`);
    }
  });
  return certificates.map(({ text }) => text).join("");
}

export function normalizeGpgKey(text: string): string {
  const blocks = armoredPgpBlocks(text, "PRIVATE");
  if (blocks.length > 0) return blocks.join("");
  throw new InvalidValue("holds no whole private key; pass the output of `gpg --export-secret-keys --armor`");
}

/** The blocks lose their headers, which are only comments. gpg requires the blank line that ends them. */
export function armoredPgpBlocks(text: string, kind: "PRIVATE" | "PUBLIC"): string[] {
  refuseBase64(text);
  const label = `PGP ${kind} KEY BLOCK`;
  const blocks = unescapeLines(text).match(new RegExp(`-----BEGIN ${label}-----[^]*?-----END ${label}-----`, "g"));
  return (blocks ?? []).map((block) => {
    const [, ...rest] = block.split("\n").filter((line) => !/^ *(#|\w+: |$)/.test(line));
    return [`-----BEGIN ${label}-----`, "", ...rest, ""].map((line) => line.trim()).join("\n");
  });
}

export function normalizeAgeKeys(text: string): string {
  const keys = unescapeLines(text)
    .replace(/#.*/g, "")
    .match(/AGE-SECRET-KEY-[A-Z0-9-]+/g);
  if (keys) return `${keys.join("\n")}\n`;
  throw new InvalidValue("holds no AGE-SECRET-KEY line; pass the contents of the file that age-keygen wrote");
}
