import { createServer } from "node:http";
import { FaultSet, type Undo } from "../host/fault";
import { jsonListener, relay, type Reply } from "../host/http";
import { LOOPBACK } from "../host/ports";
import type { Scope } from "../host/scope";
import type { Fronts } from "./fronts";
import type { Gitea } from "./gitea";
import { Repository } from "./repository";

interface Key {
  title: string;
  key: string;
  read_only: boolean;
}

interface Hook {
  config: { url: string };
}

/** A key as GitHub knows it. Gitea hears of it only when it starts to work. */
interface Registration {
  repositoryId: number;
  key: Key;
  timer?: NodeJS.Timeout;
  giteaId?: Promise<number | undefined>;
}

const NOT_FOUND: Reply = { status: 404, body: { message: "Not Found" } };

const invalidKey = (message: string, field?: string): Reply => ({
  status: 422,
  body: { message: "Validation Failed", errors: [{ resource: "PublicKey", field, code: "custom", message }] },
});

const withoutComment = (key: string): string => key.trim().split(/\s+/).slice(0, 2).join(" ");

/** The part of GitHub's REST API that the github provider and the component use, played by Gitea. */
export class GitHubApi {
  /** The provider's `baseUrl`. As on GitHub Enterprise Server, the API is under api/v3. */
  url = "";
  private readonly delays = new FaultSet<number>();
  private readonly holds = new FaultSet<(() => void)[]>();
  private readonly keysDisabled = new FaultSet<"shown" | "hidden">();
  private readonly registrations: (Registration | undefined)[] = [];

  private constructor(
    private readonly gitea: Gitea,
    private readonly hosts: Fronts["hosts"],
  ) {}

  static async start(scope: Scope, gitea: Gitea, hosts: Fronts["hosts"]): Promise<GitHubApi> {
    const api = new GitHubApi(gitea, hosts);
    const answer = jsonListener(async ({ method = "GET", url = "", headers }, body) => {
      const { pathname, search } = new URL(url, gitea.url);
      const path = pathname.replace(/^\/api\/v3/, "");
      if (path === "/meta") return { status: 200, body: { ssh_keys: gitea.hostKeys } };
      if (headers.authorization?.split(" ")[1] === gitea.token) return api.handle(method, path, search, body);
      return { status: 401, body: { message: "Bad credentials" } };
    });
    // As on GitHub Enterprise Server, the same host serves Git.
    const server = createServer((request, response) => {
      if (request.url?.includes(".git/")) relay(request, response, { host: LOOPBACK, port: gitea.httpPort });
      // The real provider's getRestApi takes its id from this header, and has no result without one.
      else answer(request, response.setHeader("x-github-request-id", crypto.randomUUID()));
    });
    api.url = `http://${LOOPBACK}:${await scope.listen(server)}/`;
    scope.defer(() => {
      for (const registration of api.registrations) clearTimeout(registration?.timer);
    });
    return api;
  }

  lateKeys(seconds: number): Undo {
    return this.delays.add(seconds);
  }

  withholdKeys(): Undo {
    const activations: (() => void)[] = [];
    const undo = this.holds.add(activations);
    return () => {
      undo();
      for (const activate of activations.splice(0)) activate();
    };
  }

  disableDeployKeys(setting: "shown" | "hidden"): Undo {
    return this.keysDisabled.add(setting);
  }

  private async handle(method: string, path: string, search: string, body: unknown): Promise<Reply> {
    const [setting] = this.keysDisabled.active;
    if (setting && path.toLowerCase() === `/orgs/${this.gitea.username}`) {
      const details = setting === "shown" ? { deploy_keys_enabled_for_repositories: false } : {};
      return { status: 200, body: { login: this.gitea.username, ...details } };
    }
    const [, fullName, rest = ""] = /^\/repos\/([^/]+\/[^/]+)(.*)$/.exec(path) ?? [];
    if (!fullName) return this.forward(method, path, body);

    // GitHub ignores letter case, and redirects the old name of a repository, writes included.
    const repository = await this.gitea.findRepository(fullName);
    if (!repository) return NOT_FOUND;
    const [isKeys, id] = /^\/keys(?:\/(\d+))?$/.exec(rest) ?? [];
    if (rest === "/hooks" && method === "POST") return this.addHook(repository.full_name, body as Hook);
    if (!isKeys) return this.forward(method, `/repos/${repository.full_name}${rest}${search}`, body);
    if (id) return this.existingKey(method, repository.id, Number(id));
    if (method === "POST") return this.addKey(repository.id, body as Key);
    // One by one, since a key may have been removed in Gitea.
    const keys = await Promise.all(
      this.registrations.map((_, index) => this.existingKey("GET", repository.id, index + 1)),
    );
    return { status: 200, body: keys.filter(({ status }) => status === 200).map((reply) => reply.body) };
  }

  private async forward(method: string, path: string, body: unknown): Promise<Reply> {
    const reply = await this.gitea.request(method, path, body);
    if (reply.status === 404) return NOT_FOUND;
    const { name, full_name } = reply.body as { name?: string; full_name?: string };
    if (!name || !full_name) return reply;
    const { sshUrl, httpsUrl } = new Repository(this.gitea, this.hosts, name);
    return { ...reply, body: { ...(reply.body as object), ssh_url: sshUrl, clone_url: httpsUrl } };
  }

  /** Unlike Gitea, GitHub takes each URL once, and makes a hook active by default. */
  private async addHook(fullName: string, hook: Hook): Promise<Reply> {
    const path = `/repos/${fullName}/hooks`;
    if (!(await this.gitea.call<Hook[]>("GET", path)).some(({ config }) => config.url === hook.config.url))
      return this.gitea.request("POST", path, { active: true, ...hook, type: "gitea" });
    const errors = [{ resource: "Hook", code: "custom", message: "Hook already exists on this repository" }];
    return { status: 422, body: { message: "Validation Failed", errors } };
  }

  private async addKey(repositoryId: number, requested: Key): Promise<Reply> {
    const key = { ...requested, key: withoutComment(requested.key) };
    if (this.keysDisabled.active.length > 0) return invalidKey("Deploy keys are disabled for this repository");
    if (!/^(ssh|ecdsa)-\S+ AAAA\S+$/.test(key.key)) {
      return invalidKey("key is invalid. You must supply a key in OpenSSH public key format", "key");
    }
    if ((await this.keysInUse()).includes(key.key)) return invalidKey("key is already in use", "key");

    const registration: Registration = { repositoryId, key };
    const activate = (): void => {
      if (!this.registrations.includes(registration)) return;
      registration.giteaId = this.activate(registration).catch(() => undefined);
    };
    const id = this.registrations.push(registration);
    const [hold] = this.holds.active;
    const seconds = Math.max(0, ...this.delays.active);
    if (hold) hold.push(activate);
    else if (seconds > 0) registration.timer = setTimeout(activate, seconds * 1000);
    else activate();
    await registration.giteaId;
    return { status: 201, body: { id, ...key } };
  }

  private async activate({ repositoryId, key }: Registration): Promise<number> {
    const path = await this.keysPath(repositoryId);
    const add = (title: string): Promise<{ id: number }> => this.gitea.call("POST", path, { ...key, title });
    // Unlike GitHub, Gitea wants each title once.
    return (await add(key.title).catch(() => add(`key ${crypto.randomUUID()}`))).id;
  }

  private async keysPath(repositoryId: number): Promise<string> {
    const { full_name } = await this.gitea.call<{ full_name: string }>("GET", `/repositories/${repositoryId}`);
    return `/repos/${full_name}/keys`;
  }

  private async existingKey(method: string, repositoryId: number, id: number): Promise<Reply> {
    const registration = this.registrations[id - 1];
    if (registration?.repositoryId !== repositoryId) return NOT_FOUND;
    const path = `${await this.keysPath(repositoryId)}/${(await registration.giteaId) ?? 0}`;
    if (registration.giteaId && (await this.gitea.request("GET", path)).status !== 200) return NOT_FOUND;
    if (method !== "DELETE") return { status: 200, body: { id, ...registration.key } };
    clearTimeout(registration.timer);
    this.registrations[id - 1] = undefined;
    if (registration.giteaId) await this.gitea.call("DELETE", path);
    return { status: 204 };
  }

  /** GitHub allows a deploy key on one repository only. Gitea has no such rule. */
  private async keysInUse(): Promise<string[]> {
    const repositories = await this.gitea.call<{ full_name: string }[]>("GET", "/user/repos");
    const active = await Promise.all(
      repositories.map(({ full_name }) => this.gitea.call<Key[]>("GET", `/repos/${full_name}/keys`)),
    );
    const late = this.registrations.flatMap((entry) => (entry && !entry.giteaId ? [entry.key] : []));
    return [...active.flat(), ...late].map(({ key }) => withoutComment(key));
  }
}
