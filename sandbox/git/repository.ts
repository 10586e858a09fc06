import { join } from "node:path";
import { run } from "../host/child";
import type { Fronts } from "./fronts";
import type { Gitea } from "./gitea";

/** Contents by path. `null` deletes, and `submodule` is the commit that a submodule points to. */
export type Files = Record<string, string | Buffer | { submodule: string } | null>;

export interface DeployKey {
  id: number;
  title: string;
  key: string;
  fingerprint: string;
  readOnly: boolean;
}

export interface Commit {
  sha: string;
  subject: string;
  body: string;
  /** `Name <email>`. */
  author: string;
  /** The commit object, with its signature if it has one. */
  raw: string;
}

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Somebody Else",
  GIT_AUTHOR_EMAIL: "else@example.com",
  GIT_COMMITTER_NAME: "Somebody Else",
  GIT_COMMITTER_EMAIL: "else@example.com",
};

const data = (content: string | Buffer): (string | Buffer)[] => [`data ${Buffer.byteLength(content)}`, content];

/** The lines that make git fast-import write or delete one path. */
function fileCommand(path: string, content: Files[string]): (string | Buffer)[] {
  const quoted = JSON.stringify(path);
  if (content === null) return [`D ${quoted}`];
  if (typeof content === "string" || Buffer.isBuffer(content)) return [`M 100644 inline ${quoted}`, ...data(content)];
  return [`M 160000 ${content.submodule} ${quoted}`];
}

/** A repository as its other users see it. It is read and written on disk, past faults and branch protection. */
export class Repository {
  /** `owner/name`. */
  readonly fullName: string;
  readonly sshUrl: string;
  readonly httpsUrl: string;
  readonly httpUrl: string;
  /** The bare repository. */
  readonly directory: string;

  constructor(
    private readonly gitea: Gitea,
    private readonly hosts: Fronts["hosts"],
    readonly name: string,
    readonly defaultBranch = "main",
  ) {
    this.fullName = `${gitea.username}/${name}`;
    this.sshUrl = `ssh://git@${hosts.ssh}/${this.fullName}.git`;
    this.httpsUrl = `https://${hosts.https}/${this.fullName}.git`;
    this.httpUrl = `http://${hosts.http}/${this.fullName}.git`;
    this.directory = join(gitea.directory, "repositories", `${this.fullName.toLowerCase()}.git`);
  }

  /** Returns the key's id. It can write unless `readOnly` is set. */
  async addDeployKey(publicKey: string, { readOnly = false } = {}): Promise<number> {
    const key = { title: `key ${crypto.randomUUID()}`, key: publicKey, read_only: readOnly };
    return (await this.gitea.call<{ id: number }>("POST", `/repos/${this.fullName}/keys`, key)).id;
  }

  async deployKeys(): Promise<DeployKey[]> {
    const keys = await this.gitea.call<(DeployKey & { read_only: boolean })[]>("GET", `/repos/${this.fullName}/keys`);
    return keys.map(({ id, title, key, fingerprint, read_only }) => ({
      id,
      title,
      key,
      fingerprint,
      readOnly: read_only,
    }));
  }

  async removeDeployKey(id: number): Promise<void> {
    await this.gitea.call("DELETE", `/repos/${this.fullName}/keys/${id}`);
  }

  /** Returns the repository under its new name. The API still answers to the old name. */
  async rename(name: string): Promise<Repository> {
    await this.gitea.call("PATCH", `/repos/${this.fullName}`, { name });
    return new Repository(this.gitea, this.hosts, name, this.defaultBranch);
  }

  /** Makes the repository read-only. */
  async archive(): Promise<void> {
    await this.gitea.call("PATCH", `/repos/${this.fullName}`, { archived: true });
  }

  /** Refuses every push to the branch. */
  async protect(branch = this.defaultBranch): Promise<void> {
    await this.gitea.call("POST", `/repos/${this.fullName}/branch_protections`, { rule_name: branch });
  }

  /** Calls Gitea's API below this repository, as its owner. */
  api<T>(method: string, path: string, body?: unknown): Promise<T> {
    return this.gitea.call(method, `/repos/${this.fullName}${path}`, body);
  }

  /** Pushes a commit of the bare repository, so that Gitea learns of it and calls its webhooks. */
  async push(commit: string, ref: string): Promise<void> {
    const header = `http.extraHeader=Authorization: Bearer ${this.gitea.token}`;
    await this.git(["-c", header, "push", `${this.gitea.url}/${this.fullName}.git`, `${commit}:${ref}`]);
  }

  /** Commits as somebody else, and returns the SHA. A new branch starts from the default one. */
  async commit(
    files: Files,
    { branch = this.defaultBranch, message = "Change files", push = false } = {},
  ): Promise<string> {
    const parent = (await this.head(branch)) ?? (await this.head());
    // Only a real push tells Gitea that the repository is no longer empty.
    const isPushed = push || !parent;
    const ref = isPushed ? "refs/sandbox/pending" : `refs/heads/${branch}`;
    const stream = [
      `commit ${ref}`,
      "mark :1",
      `committer ${ENV.GIT_COMMITTER_NAME} <${ENV.GIT_COMMITTER_EMAIL}> now`,
      ...data(`${message}\n`),
      ...(parent ? [`from ${parent}`] : []),
      ...Object.entries(files).flatMap(([path, content]) => fileCommand(path, content)),
      "\nget-mark :1",
    ];
    const input = Buffer.concat(stream.flatMap((line) => [Buffer.from(line), Buffer.from("\n")]));
    const sha = (await this.git(["fast-import", "--quiet", "--date-format=now"], input)).trim();
    if (isPushed) {
      await this.push(sha, `refs/heads/${branch}`);
      await this.git(["update-ref", "-d", ref]);
    }
    return sha;
  }

  /** Makes a merge commit, as a merged pull request does, and returns its SHA. */
  async merge(from: string, into = this.defaultBranch): Promise<string> {
    const [source, target] = [`refs/heads/${from}`, `refs/heads/${into}`];
    const tree = (await this.git(["merge-tree", "--write-tree", target, source])).trim();
    const sha = (await this.git(["commit-tree", "-p", target, "-p", source, "-m", `Merge ${from}`, tree])).trim();
    await this.git(["update-ref", target, sha, `${sha}^`]);
    return sha;
  }

  /** Creates or moves a tag. With a message, the tag is annotated. */
  async tag(name: string, commit = `refs/heads/${this.defaultBranch}`, message?: string): Promise<void> {
    await this.git(["tag", "--force", ...(message ? ["--message", message] : []), name, commit]);
  }

  /** Gives `undefined` for a branch that does not exist. */
  async head(branch = this.defaultBranch): Promise<string | undefined> {
    const refs = await this.git(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads"]);
    return refs
      .split("\n")
      .find((line) => line.endsWith(` refs/heads/${branch}`))
      ?.split(" ")[0];
  }

  /** Whether `commit` is `ancestor` or descends from it. Throws if the repository lacks either. */
  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return (await this.git(["rev-list", "--max-count=1", ancestor, `^${commit}`, "--"])) === "";
  }

  async files(branch = this.defaultBranch): Promise<string[]> {
    const head = await this.head(branch);
    return head ? (await this.git(["ls-tree", "-r", "-z", "--name-only", head])).split("\0").filter(Boolean) : [];
  }

  /** Gives `undefined` for a file that does not exist. */
  async read(path: string, branch = this.defaultBranch): Promise<string | undefined> {
    if (!(await this.files(branch)).includes(path)) return undefined;
    return this.git(["cat-file", "blob", `refs/heads/${branch}:${path}`]);
  }

  /** Newest first. */
  async log(branch = this.defaultBranch): Promise<Commit[]> {
    const head = await this.head(branch);
    if (!head) return [];
    const commits: Commit[] = [];
    const log = await this.git(["log", "-z", "--topo-order", "--format=%H%n%an <%ae>%n%s%n%b", head]);
    for (const entry of log.split("\0").filter(Boolean)) {
      const [sha = "", author = "", subject = "", ...body] = entry.split("\n");
      commits.push({
        sha,
        author,
        subject,
        body: body.join("\n").trim(),
        raw: await this.git(["cat-file", "commit", sha]),
      });
    }
    return commits;
  }

  /** Runs git in the bare repository, and returns its stdout. */
  git(args: string[], input?: string | Buffer): Promise<string> {
    return run("git", args, { cwd: this.directory, env: ENV, input });
  }
}
