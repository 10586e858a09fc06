import { sign } from "node:crypto";
import { Failure, messageOf } from "../lib/failure";
import { request } from "../lib/http/request";
import { systemTrust } from "../lib/http/trust";
import { isObject, type JsonObject, tryParseJson } from "../lib/json";
import type { GitHubApp, HttpAccess } from "./remote";

/** Exchanges the App's key for a token that works as a Git password for an hour. */
export async function installationToken(app: GitHubApp, { caCertificate, proxy }: HttpAccess): Promise<string> {
  const base = app.baseUrl ?? "https://api.github.com";
  const headers = {
    authorization: `Bearer ${jwt(app)}`,
    accept: "application/vnd.github+json",
    "user-agent": "flux-bootstrap",
  };
  // The user's CA may cover only the Git server or a proxy, so the public CAs stay trusted.
  const tls = systemTrust(caCertificate);

  const call = async (method: string, path: string): Promise<JsonObject | undefined> => {
    const options = { method, headers, tls, proxy, limit: 4 * 2 ** 20 };
    const { status, body } = await request(base + path, options).catch((error: unknown) => {
      throw tokenFailure(app, messageOf(error), /certificate/.test(messageOf(error)) ? 0 : Infinity);
    });
    if (status === 404) return undefined;
    const parsed = tryParseJson(body.toString());
    const reply = isObject(parsed) ? parsed : {};
    if (status < 300) return reply;
    const message = typeof reply.message === "string" ? reply.message : "";
    const transient = status >= 500 || status === 429 || /rate limit/i.test(message);
    throw tokenFailure(app, `${method} ${path}: ${status} ${message}`, transient ? Infinity : 0);
  };
  const findInstallation = async (owner = ""): Promise<JsonObject | undefined> =>
    (await call("GET", `/orgs/${owner}/installation`)) ?? (await call("GET", `/users/${owner}/installation`));

  const id = app.installationId ?? (await findInstallation(app.installationOwner))?.id;
  if (typeof id === "string" || typeof id === "number") {
    const reply = await call("POST", `/app/installations/${id}/access_tokens`);
    if (typeof reply?.token === "string") return reply.token;
  }
  throw tokenFailure(app, `${base} knows no such installation`, 0);
}

function jwt({ appId, privateKey }: GitHubApp): string {
  const now = Math.floor(Date.now() / 1000);
  const encode = (part: JsonObject): string => Buffer.from(JSON.stringify(part)).toString("base64url");
  // The token is dated a minute back, in case our clock is ahead of GitHub's.
  const signed = `${encode({ alg: "RS256", typ: "JWT" })}.${encode({ iss: appId, iat: now - 60, exp: now + 480 })}`;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

function tokenFailure({ appId }: GitHubApp, reason: string, retryForSeconds: number): Failure {
  return new Failure({
    code: "github-app",
    cause: `GitHub App ${appId} got no token`,
    evidence: [reason],
    remedy: "Check the App's ID, key and baseUrl, and that it is installed with access to the repository's contents.",
    retryForSeconds,
  });
}
