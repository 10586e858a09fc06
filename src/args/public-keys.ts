import { createPublicKey } from "node:crypto";
import { isWholeKey } from "../git/ssh/key";
import { InvalidValue } from "../lib/invalid-value";
import { normalizePastedText, unescapeLines } from "../lib/pasted-text";
import { pemBlocks } from "../lib/pem";
import { armoredPgpBlocks } from "./key-material";

function refusePrivateKey(text: string): void {
  if (text.includes("PRIVATE KEY")) throw new InvalidValue("is a private key; pass its public half");
}

/** Armored PGP public keys, or SSH public keys with one on each line. */
export function normalizeSignerKey(text: string): string {
  refusePrivateKey(text);
  const pgp = armoredPgpBlocks(text, "PUBLIC");
  const [first] = pgp;
  if (pgp.length === 1 && first && pgpPublicKeys(first).length > 0) return first;
  const ssh = [
    ...unescapeLines(normalizePastedText(text)).matchAll(/\b((?:sk-)?(?:ssh|ecdsa)-[\w.@-]+)\s+([\w+/=]+)/g),
  ];
  if (pgp.length === 0 && ssh.length > 0 && ssh.every(([, type = "", base64 = ""]) => isWholeKey(type, base64))) {
    return ssh.map(([, type = "", base64 = ""]) => `${type} ${base64}\n`).join("");
  }
  throw new InvalidValue("is not one whole public key; pass the output of `gpg --export --armor`, or an SSH .pub file");
}

export function normalizeCosignKey(text: string): string {
  refusePrivateKey(text);
  const [block, ...others] = pemBlocks(text);
  try {
    if (block && others.length === 0)
      return createPublicKey(block.text).export({ type: "spki", format: "pem" }).toString();
  } catch {
    // The message below serves a damaged key too.
  }
  throw new InvalidValue("is not one whole public key; pass the contents of cosign.pub");
}

export const isPgpKey = (key: string): boolean => key.startsWith("-----BEGIN PGP");

/** A secret key's packet begins with the body of its public key's packet. */
export function holdsPgpKeyOf(secretKeyRing: string, publicKey: string): boolean {
  const secret = Buffer.concat(armoredPgpBlocks(secretKeyRing, "PRIVATE").map(dearmor));
  return pgpPublicKeys(publicKey).some((body) => secret.includes(body));
}

function dearmor(block: string): Buffer {
  return Buffer.from(block.replace(/^(-----|=).*$/gm, ""), "base64");
}

/** The bodies of the primary keys' packets, as RFC 9580 frames them. Empty when the last packet is cut short. */
function pgpPublicKeys(block: string): Buffer[] {
  const bytes = dearmor(block);
  const keys: Buffer[] = [];
  let at = 0;
  while (at + 6 <= bytes.length) {
    const header = bytes.readUInt8(at);
    const isNewFormat = (header & 0x40) !== 0;
    const [lengthBytes, length] = isNewFormat ? newLength(bytes, at + 1) : oldLength(bytes, at + 1, header);
    const start = at + 1 + lengthBytes;
    at = start + length;
    if ((isNewFormat ? header & 0x3f : (header >> 2) & 0x0f) === 6) keys.push(bytes.subarray(start, at));
  }
  return at === bytes.length ? keys : [];
}

function oldLength(bytes: Buffer, at: number, header: number): [lengthBytes: number, length: number] {
  const lengthBytes = Math.min(4, 2 ** (header & 3));
  return [lengthBytes, bytes.readUIntBE(at, lengthBytes)];
}

function newLength(bytes: Buffer, at: number): [lengthBytes: number, length: number] {
  const first = bytes.readUInt8(at);
  if (first < 192) return [1, first];
  return first < 224 ? [2, bytes.readUInt16BE(at) - 192 * 255] : [5, bytes.readUInt32BE(at + 1)];
}
