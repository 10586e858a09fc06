import type { IncomingMessage, RequestListener } from "node:http";
import { jsonListener, type Reply, request } from "../host/http";
import type { Gitea } from "./gitea";

interface Project {
  id: number;
  full_name: string;
  ssh_url: string;
  created_at: string;
  permissions: { admin: boolean };
}

interface Hook {
  id: number;
  project_id: number;
  url: string;
  token?: string;
  push_events?: boolean;
  tag_push_events?: boolean;
  alert_status: string;
}

interface Key {
  id: number;
  title: string;
  key: string;
  read_only: boolean;
}

interface Pull {
  id: number;
  number: number;
  title: string;
  body: string;
  state: string;
  merged: boolean;
  html_url: string;
  head: { label: string; repo_id: number };
  base: { label: string; repo_id: number };
}

interface Call {
  method: string;
  project: Project;
  /** The number that follows the list's name. */
  id?: number;
  query: URLSearchParams;
  body: Partial<Record<string, string>>;
}

const error = (status: number, message: unknown): Reply => ({ status, body: { message } });

function page(entries: unknown[], query: URLSearchParams): Reply {
  const size = Math.min(100, Number(query.get("per_page") ?? 20));
  const start = (Number(query.get("page") ?? 1) - 1) * size;
  return { status: 200, body: entries.slice(start, start + size) };
}

const asDeployKey = ({ id, title, key, read_only }: Key): object => ({ id, title, key, can_push: !read_only });

const asMergeRequest = (pull: Pull): Record<string, unknown> => ({
  id: pull.id,
  iid: pull.number,
  title: pull.title,
  description: pull.body,
  state: pull.merged ? "merged" : pull.state === "open" ? "opened" : "closed",
  web_url: pull.html_url,
  source_branch: pull.head.label,
  target_branch: pull.base.label,
  source_project_id: pull.head.repo_id,
  target_project_id: pull.base.repo_id,
});

/** The part of GitLab's REST API that the component and notification-controller use, played by Gitea. */
export class GitLabApi {
  readonly hooks: Hook[] = [];
  readonly statuses: { sha: string; name?: string; status?: string; description?: string }[] = [];
  readonly listener: RequestListener = jsonListener((incoming, body) => this.handle(incoming, body ?? {}));
  private readonly seenBranches = new Set<string>();
  private lastHookId = 0;

  constructor(private readonly gitea: Gitea) {}

  /** Calls the hooks as GitLab does after a push, and gives the statuses of the replies. */
  deliver(event: "Push Hook" | "Tag Push Hook"): Promise<number[]> {
    const hooks = this.hooks.filter((hook) => (event === "Push Hook" ? hook.push_events : hook.tag_push_events));
    return Promise.all(
      hooks.map(async ({ url, token = "" }) => {
        const headers = { "x-gitlab-event": event, "x-gitlab-token": token };
        return (await request(url, { method: "POST", headers, body: {} })).status;
      }),
    );
  }

  private async handle({ method = "GET", url = "", headers }: IncomingMessage, body: object): Promise<Reply> {
    const { pathname, searchParams: query } = new URL(url, this.gitea.url);
    const [, name = "", rest = ""] = /^\/api\/v4\/projects\/([^/]+)(.*)$/.exec(pathname) ?? [];
    const token = String(headers["private-token"] ?? headers.authorization?.replace(/^Bearer /, ""));
    const isId = /^\d+$/.test(name);
    const path = decodeURIComponent(name);
    const id = isId ? Number(name) : (await this.gitea.findRepository(path))?.id;
    const found = await request(`${this.gitea.url}/api/v1/repositories/${id ?? 0}`, {
      headers: { authorization: `token ${token}` },
    });
    if (found.status === 401) return error(401, "401 Unauthorized");
    if (found.status === 403) return { status: 403, body: { error: "insufficient_scope", scope: "api" } };
    if (found.status !== 200) return error(404, "404 Project Not Found");
    const project = found.body as Project;
    if (!isId && path.toLowerCase() !== project.full_name.toLowerCase()) {
      if (method !== "GET") return error(405, "Non GET methods are not allowed for moved projects");
      return { status: 301, headers: { location: url.replace(name, String(project.id)) } };
    }

    const [, list = "", item] = /^\/(\w+)(?:\/(\w+))?/.exec(rest) ?? [];
    const call = { method, project, query, body, id: item === undefined ? undefined : Number(item) };
    if (list === "") {
      const { full_name, ssh_url, created_at } = project;
      return { status: 200, body: { id, path_with_namespace: full_name, ssh_url_to_repo: ssh_url, created_at } };
    }
    if (list === "merge_requests") return this.mergeRequests(call);
    if (rest.includes("/statuses")) return this.commitStatuses(call, /[0-9a-f]{40}/.exec(rest)?.[0] ?? "");
    if (!project.permissions.admin) return error(403, "403 Forbidden");
    if (list === "deploy_keys") return this.deployKeys(call);
    return list === "hooks" ? this.projectHooks(call) : error(404, "404 Not Found");
  }

  private async deployKeys({ method, project, id, query, body }: Call): Promise<Reply> {
    const path = `/repos/${project.full_name}/keys`;
    const keys = await this.gitea.call<Key[]>("GET", path);
    if (method === "GET") return page(keys.map(asDeployKey), query);
    if (method === "DELETE") {
      if (!keys.some((key) => key.id === id)) return error(404, "404 Deploy Key Not Found");
      return this.gitea.request("DELETE", `${path}/${id ?? 0}`);
    }
    // The same key again succeeds, and keeps its former rights.
    const same = keys.find(({ key }) => key === body.key);
    if (same) return { status: 201, body: asDeployKey(same) };
    const added = await this.gitea.request("POST", path, {
      title: body.title,
      key: body.key,
      read_only: !body.can_push,
    });
    if (added.status === 201) return { status: 201, body: asDeployKey(added.body as Key) };
    return error(400, { "deploy_key.fingerprint_sha256": ["has already been taken"] });
  }

  private projectHooks({ method, project, id, query, body }: Call): Reply {
    const shown = (hook: Hook): Hook => ({ ...hook, token: undefined });
    const hooks = this.hooks.filter(({ project_id }) => project_id === project.id);
    if (method === "GET") return page(hooks.map(shown), query);
    if (method === "POST") {
      const hook = { url: "", ...body, id: ++this.lastHookId, project_id: project.id, alert_status: "executable" };
      this.hooks.push(hook);
      return { status: 201, body: shown(hook) };
    }
    const hook = hooks.find((candidate) => candidate.id === id);
    if (!hook || method !== "DELETE") return error(404, "404 Not Found");
    this.hooks.splice(this.hooks.indexOf(hook), 1);
    return { status: 204 };
  }

  private async mergeRequests({ method, project, id, query, body }: Call): Promise<Reply> {
    const path = `/repos/${project.full_name}/pulls`;
    const { source_branch: head, target_branch: base, title, description } = body;
    if (method === "GET" && id === undefined) {
      const all = (await this.gitea.call<Pull[]>("GET", `${path}?state=all`)).map(asMergeRequest);
      const filters = ["state", "source_branch", "target_branch"].filter((name) => query.has(name));
      return page(
        all.filter((one) => filters.every((name) => one[name] === query.get(name))),
        query,
      );
    }
    // GitLab may not see a branch for some seconds after its first push.
    if (method === "POST" && !this.seenBranches.has(`${project.id} ${head ?? ""}`)) {
      this.seenBranches.add(`${project.id} ${head ?? ""}`);
      return error(400, { source_branch: ["does not exist"] });
    }
    const change = method === "GET" ? undefined : { head, base, title, body: description };
    const reply = await this.gitea.request(method.replace("PUT", "PATCH"), id ? `${path}/${id}` : path, change);
    if (reply.status === 409) return error(409, ["Another open merge request already exists for this source branch"]);
    if (reply.status >= 300) return error(400, { target_branch: ["does not exist"] });
    return { status: method === "POST" ? 201 : 200, body: asMergeRequest(reply.body as Pull) };
  }

  private commitStatuses({ method, query, body }: Call, sha: string): Reply {
    if (method === "GET")
      return page(
        this.statuses.filter((status) => status.sha === sha),
        query,
      );
    const status = { sha, name: body.name, status: body.state, description: body.description };
    this.statuses.unshift(status);
    return { status: 201, body: status };
  }
}
