import { environment } from "../../lib/environment";
import { Failure } from "../../lib/failure";
import { followRedirects } from "../../lib/http/redirects";
import { type HttpResponse, type NetworkError, request } from "../../lib/http/request";
import { systemTrust } from "../../lib/http/trust";
import { isObject, type Json, type JsonObject, objectsAt, tryParseJson } from "../../lib/json";
import type { Step } from "../../lib/step";
import { GITEA } from "../gitea/api";
import { GITHUB } from "../github/api";
import { GITLAB } from "../gitlab/api";
import { explainNetworkError, explainReply, missingToken } from "./errors";
import type { ForgeAccess, ForgeKind, RepositoryDetails, RestApi } from "./rest-api";

export const REST_APIS: Readonly<Record<ForgeKind, RestApi>> = { github: GITHUB, gitlab: GITLAB, gitea: GITEA };

const MAX_REPLY_BYTES = 32 * 2 ** 20;
const MAX_PAGES = 200;

/** Calls the API of one repository. Each method makes one attempt, and throws a `Failure` that says whether to retry. */
export class ForgeClient {
  readonly api: RestApi;
  private readonly token: string;

  constructor(
    private readonly access: ForgeAccess,
    step: Pick<Step, "addSecrets">,
  ) {
    this.api = REST_APIS[access.kind];
    this.token = tokenOf(access);
    step.addSecrets(() => [this.token]);
  }

  async repository(): Promise<RepositoryDetails> {
    return this.api.repository(await this.call("GET", ""));
  }

  /** The forges mark the last page in different ways, or not at all. So this reads on until a page brings nothing new. */
  async list(path: string, query: Record<string, string> = {}): Promise<JsonObject[]> {
    const found = new Map<Json | undefined, JsonObject>();
    for (let page = 1; page <= MAX_PAGES; page++) {
      const search = new URLSearchParams({ ...query, page: String(page), per_page: "100", limit: "100" });
      const known = found.size;
      for (const entry of objectsAt(await this.send("GET", `${path}?${search.toString()}`))) found.set(entry.id, entry);
      if (found.size === known) return [...found.values()];
    }
    const cause = `${this.api.name}'s list ${path} has more than ${MAX_PAGES} pages`;
    throw new Failure({ code: "too-large", cause, remedy: "Delete or close the entries that nobody needs." });
  }

  async call(method: string, path: string, body?: JsonObject): Promise<JsonObject> {
    const reply = await this.send(method, path, body);
    return isObject(reply) ? reply : {};
  }

  private async send(method: string, path: string, body?: JsonObject): Promise<Json | undefined> {
    const { access, api, token } = this;
    if (token === "") throw new Failure(missingToken(api));
    const start = new URL(access.url + path);
    const options = {
      method,
      headers: { authorization: `Bearer ${token}`, accept: "application/json", "content-type": "application/json" },
      body: body && JSON.stringify(body),
      tls: systemTrust(access.caCertificate),
      limit: MAX_REPLY_BYTES,
    };
    const redirected = (reason: string): Failure =>
      new Failure({
        code: "redirected",
        cause: `${start.host} ${reason}`,
        remedy: "Set baseUrl to the forge's present address.",
      });
    // A forge redirects the former name of a repository. The token goes to no other server.
    const sendTo = (url: URL): Promise<HttpResponse> => {
      if (url.origin !== start.origin) throw redirected(`redirects to ${url.origin}`);
      return request(url, options).catch((error: unknown) => {
        throw error instanceof Failure ? error : new Failure(explainNetworkError(error as NetworkError, access));
      });
    };
    const reply = await followRedirects(start, sendTo, redirected);
    const json = tryParseJson(reply.body.toString());
    if (reply.status < 300 && (json !== undefined || method === "DELETE")) return json;
    throw new Failure(explainReply(reply, `${method} ${start.pathname}`, api, access));
  }
}

/** Empty when there is none. */
export function tokenOf({ kind, token }: ForgeAccess): string {
  return token ?? environment().variables[REST_APIS[kind].tokenVariable]?.trim() ?? "";
}
