import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../host/child";
import { request, send, type Reply } from "../host/http";
import { LOOPBACK } from "../host/ports";
import type { Scope } from "../host/scope";
import { waitFor } from "../host/wait";
import { program } from "../programs";
import { generateKey } from "./keys";

/** Gitea on its own ports, which no fault touches. Its one user owns every repository. */
export class Gitea {
  readonly username = "sandbox";
  readonly password = randomBytes(12).toString("hex");
  token = "";

  private constructor(
    readonly directory: string,
    readonly httpPort: number,
    readonly sshPort: number,
    /** The port in the clone URLs that Gitea gives out. */
    readonly publicSshPort: number,
    readonly hostKeys: string[],
  ) {}

  static async start(scope: Scope, directory: string): Promise<Gitea> {
    const binary = await program("gitea");
    const keys = await Promise.all(
      (["ed25519", "ecdsa", "rsa"] as const).map((type) => generateKey(directory, { type })),
    );
    const publicKeys = keys.map(({ publicKey }) => publicKey);
    const gitea = new Gitea(directory, await scope.port(), await scope.port(), await scope.port(), publicKeys);
    const config = join(directory, "app.ini");
    await writeFile(config, gitea.configuration(keys.map(({ privateKeyPath }) => privateKeyPath)));

    const where = ["--work-path", directory, "--config", config];
    const options = { cwd: directory, env: { PATH: process.env.PATH, HOME: directory, GIT_CONFIG_NOSYSTEM: "1" } };
    const web = scope.spawn(binary, ["web", ...where], options);
    await waitFor("Gitea", async () => (await request(`${gitea.url}/api/healthz`)).status === 200, { on: web });
    const account = ["--username", gitea.username, "--password", gitea.password, "--email", "sandbox@example.com"];
    await run(binary, ["admin", "user", "create", ...where, ...account, "--must-change-password=false"], options);
    gitea.token = await gitea.newToken();
    return gitea;
  }

  get url(): string {
    return `http://${LOOPBACK}:${this.httpPort}`;
  }

  async newToken(scopes = ["all"]): Promise<string> {
    const { body } = await request(`${this.url}/api/v1/users/${this.username}/tokens`, {
      method: "POST",
      auth: `${this.username}:${this.password}`,
      body: { name: randomBytes(8).toString("hex"), scopes },
    });
    return (body as { sha1: string }).sha1;
  }

  async revokeToken(token: string): Promise<void> {
    const [url, auth] = [`${this.url}/api/v1/users/${this.username}/tokens`, `${this.username}:${this.password}`];
    const tokens = (await request(url, { auth })).body as { id: number; token_last_eight: string }[];
    const found = tokens.find(({ token_last_eight }) => token.endsWith(token_last_eight));
    await request(`${url}/${found?.id ?? 0}`, { method: "DELETE", auth });
  }

  request(method: string, path: string, body?: unknown): Promise<Reply> {
    return request(`${this.url}/api/v1${path}`, { method, body, headers: { authorization: `token ${this.token}` } });
  }

  /** Finds a repository by `owner/name` in any letter case, or by a name that it had before a rename. */
  async findRepository(fullName: string): Promise<{ id: number; full_name: string } | undefined> {
    const headers = { authorization: `token ${this.token}` };
    const response = await send(`${this.url}/api/v1/repos/${fullName}`, { headers });
    response.resume();
    if (response.statusCode === 404) return undefined;
    return this.call("GET", response.headers.location?.replace(/^.*\/api\/v1/, "") ?? `/repos/${fullName}`);
  }

  /** Like `request`, but anything short of success throws. */
  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const reply = await this.request(method, path, body);
    if (reply.status >= 300) throw new Error(`Gitea: ${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body as T;
  }

  private configuration(hostKeyPaths: string[]): string {
    return `
RUN_MODE = prod
; CI containers often have no other user.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true

[server]
HTTP_ADDR = ${LOOPBACK}
HTTP_PORT = ${this.httpPort}
ROOT_URL = ${this.url}/
LOCAL_ROOT_URL = ${this.url}/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_DOMAIN = ${LOOPBACK}
SSH_PORT = ${this.publicSshPort}
SSH_LISTEN_HOST = ${LOOPBACK}
SSH_LISTEN_PORT = ${this.sshPort}
SSH_SERVER_HOST_KEYS = ${hostKeyPaths.join(",")}
MINIMUM_KEY_SIZE_CHECK = false

[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000

[repository]
ROOT = ${join(this.directory, "repositories")}

[security]
INSTALL_LOCK = true

[api]
MAX_RESPONSE_ITEMS = 1000
DEFAULT_PAGING_NUM = 1000

[webhook]
ALLOWED_HOST_LIST = loopback

[queue]
TYPE = channel

[indexer]
ISSUE_INDEXER_TYPE = db

[actions]
ENABLED = false

[cron.update_checker]
ENABLED = false

[log]
LEVEL = Warn
`;
  }
}
