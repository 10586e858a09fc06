import { sha256 } from "../../lib/digest";
import { Failure, messageOf } from "../../lib/failure";
import { followRedirects } from "../../lib/http/redirects";
import { type HttpResponse, NetworkError, request } from "../../lib/http/request";
import { systemTrust } from "../../lib/http/trust";
import { retry, type RetryContext } from "../../lib/retry";
import { MAX_BYTES, tooLarge } from "./files";

const ARCHIVE = "manifests.tar.gz";
/** Long enough to outlast a brief outage, and short enough that an offline machine fails soon. */
const RETRY_SECONDS = 30;
const OFFLINE_REMEDY =
  "Check the network and HTTPS_PROXY; NODE_EXTRA_CA_CERTS adds a private CA. To work offline, set `manifests` to a " +
  "local copy, or put the flux CLI of this version on PATH.";

/** A URL that is safe to show: passwords and signed queries are left out. */
export function displayUrl(url: URL): string {
  return url.origin + url.pathname;
}

export function downloadManifests(url: URL, context: RetryContext): Promise<Buffer> {
  return retry("the Flux manifests", context, () => download(url, "Correct the URL in `manifests`."));
}

/** A release's archive, checked against the checksums published beside it. */
export function downloadRelease(releases: string, version: string, context: RetryContext): Promise<Buffer> {
  const asset = (name: string): Promise<Buffer> =>
    download(new URL(`${releases}/download/${version}/${name}`), `Set \`version\` to a release listed at ${releases}.`);
  const checksums = `flux_${version.slice(1)}_checksums.txt`;

  return retry(`the manifests of Flux ${version}`, context, async () => {
    const lines = (await asset(checksums)).toString().split("\n");
    const expected = lines.map((line) => line.trim().split(/ [ *]?/)).find(([, name]) => name === ARCHIVE)?.[0];
    const archive = await asset(ARCHIVE);
    const actual = sha256(archive);
    if (actual === expected) return archive;
    throw new Failure({
      code: "checksum-mismatch",
      cause: `the ${ARCHIVE} of Flux ${version} does not match ${checksums}`,
      evidence: [`Listed: ${expected?.slice(0, 64) ?? "nothing"}`, `Received: ${actual}`],
      remedy:
        "Find what alters downloads on the way here, such as a proxy, or set `manifests` to a copy that you trust.",
      retryForSeconds: 2,
    });
  });
}

async function download(start: URL, notFoundRemedy: string): Promise<Buffer> {
  const failed = (reason: string, { remedy = OFFLINE_REMEDY, transient = false } = {}): Failure => {
    const cause = `cannot download ${displayUrl(start)}: ${reason}`;
    return new Failure({ code: "download-failed", cause, remedy, retryForSeconds: transient ? RETRY_SECONDS : 0 });
  };

  const send = (url: URL): Promise<HttpResponse> =>
    request(url, { limit: MAX_BYTES, tls: systemTrust() }).catch((error: unknown) => {
      if (!(error instanceof NetworkError)) throw failed(messageOf(error));
      if (error.code === "EMSGSIZE") throw tooLarge(displayUrl(start));
      throw failed(error.message, { transient: !/CERT|SIGNATURE/.test(error.code ?? "") });
    });
  const { status, body } = await followRedirects(start, send, (reason) => failed(`it ${reason}`));
  if (status === 200) return body;
  if (status === 404) throw failed("HTTP 404", { remedy: notFoundRemedy });
  throw failed(`HTTP ${status}`, { transient: status >= 500 || status === 408 || status === 429 });
}
