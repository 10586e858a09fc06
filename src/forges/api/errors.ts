import type { Problem } from "../../lib/failure";
import type { HttpResponse, NetworkError } from "../../lib/http/request";
import { stringsIn, tryParseJson } from "../../lib/json";
import type { ForgeAccess, RestApi } from "./rest-api";

export function missingToken({ name, tokenSetting, tokenVariable, rights }: RestApi): Problem {
  return {
    code: "token-rejected",
    cause: `there is no token for ${name}'s API`,
    remedy: `Set ${tokenSetting}, or export ${tokenVariable}. ${rights}`,
  };
}

export function explainNetworkError({ message, code }: NetworkError, { kind, url }: ForgeAccess): Problem {
  const { host } = new URL(url);
  if (/certificate/i.test(message)) {
    const setting = kind === "github" ? "NODE_EXTRA_CA_CERTS to a file with" : `${kind}.caCertificate to`;
    const remedy = `Set ${setting} the PEM of the authority that signed it, and use a name that it covers.`;
    return { code: "certificate", cause: `the certificate of ${host} is not trusted`, evidence: [message], remedy };
  }
  return {
    code: "forge-unreachable",
    cause: `the API at ${host} does not answer`,
    evidence: [message],
    remedy: "Check baseUrl and the network route, then run `pulumi up` again.",
    retryForSeconds: code === "ENOTFOUND" ? 30 : Infinity,
  };
}

/** `call` is the method and the path. */
export function explainReply(reply: HttpResponse, call: string, api: RestApi, { url }: ForgeAccess): Problem {
  const { status } = reply;
  const { host } = new URL(url);
  const words = stringsIn(tryParseJson(reply.body.toString())).join("; ").slice(0, 500);
  const evidence = [`${call}: ${status} ${words}`.trim()];
  const isRateLimit = [403, 429].includes(status) && /rate limit/i.test(words);
  if (status >= 500 || status === 429 || status === 408 || isRateLimit) {
    // GitHub asks for a minute's wait where it names no time.
    const retryAfterSeconds = retryAfter(reply) ?? (isRateLimit ? 60 : 0);
    const cause = `${host} is failing or asks us to slow down`;
    const remedy = "Look at the server's status page, then run `pulumi up` again.";
    return { code: "server-busy", cause, evidence, remedy, retryForSeconds: Infinity, retryAfterSeconds };
  }
  if (status === 401) {
    const remedy = `Give ${api.tokenSetting} or ${api.tokenVariable} a token that is current, and made on ${host}.`;
    return { code: "token-rejected", cause: `${host} does not accept the token`, evidence, remedy };
  }
  if (status === 403) {
    return { code: "token-rights", cause: `${host} does not let the token do this`, evidence, remedy: api.rights };
  }
  if (status === 404) {
    const cause = `${host} has no such repository, or hides it or this part of it from the token`;
    const remedy = `Check repository and baseUrl, and create the repository if it is missing. ${api.rights}`;
    return { code: "repository-not-found", cause, evidence, remedy };
  }
  if (status < 400) {
    const remedy = "Set baseUrl to the address of the forge itself, and let API calls past any login page before it.";
    return { code: "forge-refused", cause: `${host} does not answer as ${api.name}'s API does`, evidence, remedy };
  }
  const remedy = `Correct what ${api.name} reports above, then run \`pulumi up\` again.`;
  // GitLab may not see a branch for some seconds after its push.
  const retryForSeconds = reply.body.includes('"source_branch":["does not exist"]') ? 60 : 0;
  return { code: "forge-refused", cause: `${host} refused a request`, evidence, remedy, retryForSeconds };
}

/** When its hourly limit is used up, GitHub gives the time of the reset in place of Retry-After. */
function retryAfter({ headers }: HttpResponse): number | undefined {
  const { "retry-after": after = "", "x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset } = headers;
  if (/^\d+$/.test(after)) return Number(after);
  const time = remaining === "0" ? Number(reset) * 1000 : Date.parse(after);
  return Number.isNaN(time) ? undefined : (time - Date.now()) / 1000;
}
