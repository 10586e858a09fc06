import { sha256 } from "../../../lib/digest";
import { withFallback } from "../../../lib/failure";
import type { Tls } from "../../../lib/http/connection-pool";
import { followRedirects, nextUrl } from "../../../lib/http/redirects";
import { type HttpResponse, NetworkError, request } from "../../../lib/http/request";
import { systemTrust } from "../../../lib/http/trust";
import { isObject, type Json, type JsonObject, objectsAt, tryParseJson } from "../../../lib/json";
import { bearerChallenge } from "./challenge";
import { badArtifact, explainNetworkError, explainStatus } from "./errors";
import { locationOf } from "./location";

/** How this machine reaches one repository of a registry. */
export interface RegistryAccess {
  /** `oci://host/repository`. */
  readonly url: string;
  /** Permits plain HTTP, and without `caCertificate` any certificate. */
  readonly insecure?: boolean;
  readonly username?: string;
  readonly password?: string;
  readonly caCertificate?: string;
  readonly proxy?: string;
}

const MANIFEST_TYPES = [
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
].join(", ");

const MAX_LAYER_BYTES = 64 * 2 ** 20;
const MAX_REPLY_BYTES = 4 * 2 ** 20;
const MAX_PAGES = 100;

/** Pulls from one repository. Each method makes one attempt. */
export class Registry {
  private base: URL;
  private readonly tls: Tls;
  private hasAnswered = false;
  private readonly scope: string;
  private authorization?: string;

  constructor(private readonly access: RegistryAccess) {
    const { host, repository } = locationOf(access.url);
    this.base = new URL(`https://${host}/v2/${repository}/`);
    // A private registry may keep its layers on a public host.
    const { insecure, caCertificate } = access;
    this.tls = insecure && caCertificate === undefined ? { rejectUnauthorized: false } : systemTrust(caCertificate);
    this.scope = `repository:${repository}:pull`;
  }

  async tags(): Promise<string[]> {
    await this.chooseScheme();
    const tags: string[] = [];
    let url = new URL("tags/list?n=1000", this.base);
    for (let page = 0; page < MAX_PAGES; page++) {
      const reply = await this.get(url);
      if (!reply) return tags;
      const listed = this.parse(reply.body).tags;
      if (Array.isArray(listed)) tags.push(...listed.filter((tag: Json) => typeof tag === "string"));
      const next = /<([^>]+)>; *rel="?next/.exec(String(reply.headers.link))?.[1];
      if (next === undefined) return tags;
      url = new URL(next, url);
    }
    throw badArtifact(this.access.url, `has more than ${MAX_PAGES} pages of tags`, "too-large");
  }

  /** The manifest that a tag or a digest names, or `undefined` when the registry has none. */
  async manifest(reference: string): Promise<{ digest: string; content: JsonObject } | undefined> {
    await this.chooseScheme();
    const reply = await this.get(new URL(`manifests/${reference}`, this.base));
    if (!reply) return undefined;
    return { digest: this.verified(reply.body, reference), content: this.parse(reply.body) };
  }

  /** The layer that source-controller unpacks: the first one of `mediaType`, and in an index that of linux/amd64. */
  async layer(manifest: JsonObject, mediaType?: string): Promise<Buffer> {
    const { url } = this.access;
    const { digest: nested } =
      objectsAt(manifest, "manifests").find((entry) =>
        objectsAt(entry, "platform").every(({ os, architecture }) => os === "linux" && architecture === "amd64"),
      ) ?? {};
    const image = isDigest(nested) ? (await this.manifest(nested))?.content : manifest;
    const layers = objectsAt(image, "layers");
    const { digest, size } = layers.find((layer) => !mediaType || layer.mediaType === mediaType) ?? {};
    if (!isDigest(digest)) {
      const types = layers.flatMap((layer) => (typeof layer.mediaType === "string" ? layer.mediaType : [])).join(", ");
      throw badArtifact(
        url,
        mediaType && types ? `has no layer of the type ${mediaType}, only ${types}` : "has no layer",
      );
    }
    if (Number(size) > MAX_LAYER_BYTES) {
      throw badArtifact(url, `has a layer of more than ${MAX_LAYER_BYTES / 2 ** 20} MiB`, "too-large");
    }
    const reply = await this.get(new URL(`blobs/${digest}`, this.base), MAX_LAYER_BYTES);
    if (!reply) throw badArtifact(url, `lacks the layer ${digest}`);
    this.verified(reply.body, digest);
    return reply.body;
  }

  /** With `insecure`, Flux tries HTTPS first too. */
  private async chooseScheme(): Promise<void> {
    if (!this.access.insecure || this.hasAnswered) return;
    const ping = (protocol: string): Promise<unknown> => {
      this.base = new URL(`${protocol}//${locationOf(this.access.url).host}${this.base.pathname}`);
      return this.send(new URL("/v2/", this.base), "", undefined, MAX_REPLY_BYTES);
    };
    if (!(await withFallback(ping("https:"), false, ["registry-unreachable"]))) await ping("http:");
    this.hasAnswered = true;
  }

  private verified(bytes: Buffer, reference: string): string {
    const digest = `sha256:${sha256(bytes)}`;
    if (!isDigest(reference) || digest === reference) return digest;
    throw badArtifact(this.access.url, `sent ${digest} in place of ${reference}`);
  }

  private parse(body: Buffer): JsonObject {
    const content = tryParseJson(body.toString());
    if (isObject(content)) return content;
    throw badArtifact(this.access.url, "does not answer as an OCI registry does");
  }

  /** Logs in when the registry asks for that. Gives `undefined` for 404. */
  private async get(url: URL, limit = MAX_REPLY_BYTES): Promise<HttpResponse | undefined> {
    let reply = await this.send(url, this.base.origin, this.authorization, limit);
    if (reply.status === 401 && reply.origin === this.base.origin) {
      this.authorization = await this.logIn(reply.headers["www-authenticate"] ?? "");
      reply = await this.send(url, this.base.origin, this.authorization, limit);
    }
    if (reply.status === 404) return undefined;
    if (reply.status !== 200) throw explainStatus(this.access, reply);
    return reply;
  }

  private async logIn(header: string): Promise<string | undefined> {
    const { username = "", password } = this.access;
    const basic = password && `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
    const challenge = bearerChallenge(header);
    if (!challenge) return basic;

    const realm = nextUrl(challenge.realm ?? "", this.base);
    if (!realm) throw badArtifact(this.access.url, "sends us on to an address that is not HTTPS");
    realm.searchParams.set("service", challenge.service ?? "");
    // Azure has a scope of its own for listing tags. Some registries read only the first scope.
    for (const scope of new Set([challenge.scope ?? this.scope, this.scope])) realm.searchParams.append("scope", scope);
    const reply = await this.send(realm, realm.origin, basic, MAX_REPLY_BYTES);
    if (reply.status !== 200) throw explainStatus(this.access, reply);
    const { token, access_token: accessToken } = this.parse(reply.body);
    return `Bearer ${[token, accessToken].find((value) => typeof value === "string") ?? ""}`;
  }

  /** Follows redirects. Only `trustedOrigin` gets `authorization`. */
  private send(
    start: URL,
    trustedOrigin: string,
    authorization: string | undefined,
    limit: number,
  ): Promise<HttpResponse & { origin: string }> {
    const { proxy } = this.access;
    const timeout = limit > MAX_REPLY_BYTES ? 120_000 : 15_000;
    const sendTo = (url: URL): Promise<HttpResponse> => {
      const login = authorization && url.origin === trustedOrigin ? { authorization } : undefined;
      const headers = { accept: `${MANIFEST_TYPES}, */*`, ...login };
      return request(url, { headers, tls: this.tls, proxy, limit, timeout }).catch((error: unknown) => {
        throw error instanceof NetworkError ? explainNetworkError(this.access, error) : error;
      });
    };
    return followRedirects(start, sendTo, (reason) => badArtifact(this.access.url, reason));
  }
}

function isDigest(value: Json | undefined): value is string {
  return typeof value === "string" && /^sha256:[0-9a-f]{64}$/.test(value);
}
