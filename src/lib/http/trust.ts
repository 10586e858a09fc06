import { existsSync, readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { environment } from "../environment";
import type { Tls } from "./connection-pool";

/** Where Go, and so kubectl, finds the roots on Debian, Red Hat, SUSE and Alpine. */
const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** Trusts what Go does: the system's authorities, which Node by itself ignores, and an intermediate without its root. */
export function systemTrust(extraAuthority = ""): Tls {
  const { SSL_CERT_FILE, NODE_EXTRA_CA_CERTS } = environment().variables;
  const files = [SSL_CERT_FILE ?? BUNDLES.find(existsSync), NODE_EXTRA_CA_CERTS];
  const texts = files.map((file) => (file && existsSync(file) ? readFileSync(file, "utf8") : ""));
  return { ca: [...rootCertificates, ...texts, extraAuthority].join("\n"), allowPartialTrustChain: true };
}
