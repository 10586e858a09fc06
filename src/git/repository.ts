import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../lib/digest";
import { environment } from "../lib/environment";
import { Failure } from "../lib/failure";
import { retry, type RetryContext, type RetryOptions } from "../lib/retry";
import { compareVersions } from "../lib/version";
import { explainGitError } from "./errors";
import { installationToken } from "./github-app";
import type { GitEndpoint, HttpAccess, Remote } from "./remote";
import { closeSshConnection, configureSsh, IDENTITY_FILE, installKey, SSH_COMMAND } from "./ssh/client";
import { SshProxy } from "./ssh/proxy";
import { type RunOptions, Workspace } from "./workspace";

export interface GitOptions extends Pick<RunOptions, "input" | "env"> {
  readonly config?: Readonly<Record<string, string>>;
  /** If git fails with a message that matches, the result is `undefined` instead of an error. */
  readonly tolerate?: RegExp;
}

const RENEW_TOKEN_AFTER_MS = 45 * 60_000;

/**
 * A temporary partial clone: it has no work tree, no history, and only the files that are read. Its git config is
 * passed in the environment, and the user's own git and ssh configuration is never loaded.
 */
export class Repository {
  readonly workspace = new Workspace();
  private readonly cachedOutputs = new Map<string, Buffer>();
  private initialized = false;
  private partialClone = true;
  private failures = 0;
  private appToken?: { value: string; expires: number };

  private constructor(
    readonly endpoint: GitEndpoint,
    private readonly context: RetryContext,
    private readonly proxy: SshProxy | undefined,
  ) {}

  static async use<T>(
    endpoint: GitEndpoint,
    context: RetryContext,
    work: (repository: Repository) => Promise<T>,
  ): Promise<T> {
    const proxy = endpoint.remote.transport === "ssh" ? await SshProxy.open(endpoint.remote.url) : undefined;
    const repository = new Repository(endpoint, context, proxy);
    try {
      return await work(repository);
    } finally {
      if (repository.initialized && endpoint.remote.transport === "ssh") await closeSshConnection(repository.workspace);
      repository.workspace.close();
      proxy?.close();
    }
  }

  /** Like `use`, but runs all of `work` again after each transient failure. */
  static retry<T>(
    goal: string,
    endpoint: GitEndpoint,
    context: RetryContext,
    work: (repository: Repository) => Promise<T>,
    options?: RetryOptions,
  ): Promise<T> {
    return Repository.use(endpoint, context, (repository) => retry(goal, context, () => work(repository), options));
  }

  /** The branch's tip, or `undefined` when there is no such branch. */
  fetch(branch: string, depth = 1, filter = "blob:none"): Promise<string | undefined> {
    return this.fetchRef(`refs/heads/${branch}`, depth, filter);
  }

  /** The commit that a full ref or a commit id names, or `undefined` when the server does not hand it out. */
  async fetchRef(name: string, depth = 1, filter = "blob:none"): Promise<string | undefined> {
    const ref = `refs/fetched/${sha256(name)}`;
    const options = ["--progress", "--no-tags", `--depth=${depth}`];
    if (this.partialClone) options.push(`--filter=${filter}`);
    const tolerate = name.startsWith("refs/")
      ? /couldn't find remote ref/i
      : /not our ref|unadvertised object|couldn't find/i;
    const fetched = await this.git(["fetch", ...options, "origin", `+${name}:${ref}`], { tolerate });
    return fetched === undefined ? undefined : await this.text(["rev-parse", `${ref}^{commit}`]);
  }

  /** Downloads blobs in one round trip. Reading them one by one would take a round trip each. */
  async prefetch(ids: readonly string[]): Promise<void> {
    if (!this.partialClone || ids.length === 0) return;
    const present = await this.text(["cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)"]);
    const have = new Set(present.split("\n"));
    const wanted = ids.filter((id) => !have.has(id));
    if (wanted.length === 0) return;
    const options = ["--progress", "--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin"];
    const config = { "fetch.negotiationAlgorithm": "noop" };
    await this.git(["fetch", ...options, "origin"], { input: `${wanted.join("\n")}\n`, config });
  }

  async tags(): Promise<string[]> {
    return (await this.text(["ls-remote", "--tags", "--refs", "origin"])).match(/(?<=\trefs\/tags\/).+/g) ?? [];
  }

  /** `undefined` for an empty repository. */
  async defaultBranch(): Promise<string | undefined> {
    return /^ref: refs\/heads\/(\S+)\s+HEAD$/m.exec(await this.text(["ls-remote", "--symref", "origin", "HEAD"]))?.[1];
  }

  /** The server accepts the commit only on top of its current tip, or in place of a tip that is `replacing`. */
  async push(
    commit: string,
    branch: string,
    { isNew = false, replacing }: { isNew?: boolean; replacing?: string } = {},
  ): Promise<void> {
    // If a new branch starts from a branch that has since moved, git knows of no commit that it shares with the server.
    // Without negotiation, git would then download every file only to send it back.
    const config = { "push.negotiate": String(isNew) };
    const ref = `refs/heads/${branch}`;
    const lease = replacing === undefined ? [] : [`--force-with-lease=${ref}:${replacing}`];
    await this.git(["push", "--progress", "--no-thin", ...lease, "origin", `${commit}:${ref}`], { config });
  }

  /**
   * Runs a command whose output never changes, such as reading an object, and caches the output. The cache keeps the
   * retry after a lost push race short enough to win the next race.
   */
  async recall(args: readonly string[], input: string | Buffer = ""): Promise<Buffer> {
    const key = createHash("sha256").update(args.join(" ")).update(input).digest("hex");
    const output = this.cachedOutputs.get(key) ?? (await this.git(args, { input })) ?? Buffer.alloc(0);
    this.cachedOutputs.set(key, output);
    return output;
  }

  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return ((await this.git(args, options)) ?? "").toString().trim();
  }

  async git(args: readonly string[], { input, env, config, tolerate }: GitOptions = {}): Promise<Buffer | undefined> {
    environment().signal?.throwIfAborted();
    if (!this.initialized) await this.initialize();
    const settings = { ...(await this.settings()), ...config };
    const { ok, stdout, stderr } = await this.workspace.run("git", args, {
      input,
      idle: Math.min(15_000 * 2 ** this.failures, 240_000),
      // Even the last attempt gets enough time to receive the server's error.
      deadline: Math.max(this.context.deadline, Date.now() + 10_000),
      env: { ...gitEnvironment(this.endpoint.remote), ...env, ...configAsEnvironment(settings) },
    });
    if (ok) return stdout;
    if (tolerate?.test(stderr)) return undefined;
    throw this.handleFailure(stderr, args[0] !== "push");
  }

  /** Explains the error, and adjusts the clone so that the next attempt may succeed. */
  private handleFailure(stderr: string, isFetch: boolean): Failure {
    const { remote } = this.endpoint;
    const problem = this.proxy?.problem ?? explainGitError(stderr, { ...this.endpoint, url: remote.url, isFetch });
    if (this.partialClone && /unadvertised object|not our ref/.test(stderr)) {
      this.partialClone = this.initialized = false;
      this.cachedOutputs.clear();
      const cause = "the server does not support partial clones, so the whole branch is fetched";
      return new Failure({ ...problem, cause, retryForSeconds: 30 });
    }
    if (problem.code === "git-unreachable" || problem.code === "git-failed") {
      this.failures++;
      // A command that was killed may have left its lock.
      rmSync(join(this.workspace.directory, "repository", "shallow.lock"), { force: true });
      if (remote.transport === "ssh")
        configureSsh(this.workspace, remote, { failures: this.failures, proxy: this.proxy });
    }
    return new Failure(problem);
  }

  private async initialize(): Promise<void> {
    const { workspace } = this;
    const { remote } = this.endpoint;
    const version = (await workspace.run("git", ["version"])).stdout.toString().trim();
    if (compareVersions(version, "2.31") < 0) {
      const remedy = "Install git 2.31 or later.";
      throw new Failure({ code: "missing-program", cause: `${version} is too old`, remedy });
    }
    rmSync(join(workspace.directory, "repository"), { recursive: true, force: true });
    await workspace.run("git", ["init", "--bare", "--template=", "--object-format=sha1", "repository"], {
      env: { GIT_CONFIG_NOSYSTEM: "1" },
    });
    if (remote.transport === "ssh") {
      if (remote.key !== "agent") await installKey(workspace, IDENTITY_FILE, remote.key);
      configureSsh(workspace, remote, { failures: this.failures, proxy: this.proxy });
    } else if (remote.caCertificate) {
      workspace.write("ca.pem", remote.caCertificate);
    }
    this.initialized = true;
  }

  private async settings(): Promise<Record<string, string>> {
    const { remote } = this.endpoint;
    const settings: Record<string, string> = {
      "remote.origin.url": remote.url,
      "protocol.version": "2",
      "gc.auto": "0",
      "maintenance.auto": "false",
      "fetch.unpackLimit": "1",
      "fetch.recurseSubmodules": "false",
      // These limits keep memory low when a server ignores the filter and sends everything.
      "core.deltaBaseCacheLimit": "16m",
      "core.bigFileThreshold": "8m",
      "core.packedGitLimit": "32m",
      "core.packedGitWindowSize": "8m",
      "pack.threads": "1",
    };
    if (remote.transport === "ssh") return settings;

    const authorization = await this.authorization(remote);
    if (authorization) {
      settings["http.extraHeader"] = `Authorization: ${authorization}`;
      // Git would send the header on to wherever a redirect points.
      settings["http.followRedirects"] = "false";
    }
    if (remote.caCertificate) settings["http.sslCAInfo"] = "ca.pem";
    if (remote.proxy) settings["http.proxy"] = remote.proxy;
    return settings;
  }

  private async authorization(remote: HttpAccess): Promise<string | undefined> {
    const basic = (login: string): string => `Basic ${Buffer.from(login).toString("base64")}`;
    if (remote.githubApp && Date.now() >= (this.appToken?.expires ?? 0)) {
      const value = await installationToken(remote.githubApp, remote);
      this.appToken = { value, expires: Date.now() + RENEW_TOKEN_AFTER_MS };
    }
    if (this.appToken) return basic(`x-access-token:${this.appToken.value}`);
    if (remote.password) return basic(`${remote.username ?? ""}:${remote.password}`);
    return remote.bearerToken && `Bearer ${remote.bearerToken}`;
  }
}

function gitEnvironment(remote: Remote): NodeJS.ProcessEnv {
  return {
    GIT_DIR: "repository",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "ssh:https:http",
    GIT_SSH_COMMAND: SSH_COMMAND,
    GIT_SSH_VARIANT: "ssh",
    SSH_AUTH_SOCK:
      remote.transport === "ssh" && remote.key === "agent" ? environment().variables.SSH_AUTH_SOCK : undefined,
    // A proxy from the arguments applies even to a host that NO_PROXY exempts.
    ...(remote.transport === "http" && remote.proxy ? { NO_PROXY: undefined, no_proxy: undefined } : {}),
  };
}

/** Unlike `git -c`, the environment keeps credentials out of the process list. */
function configAsEnvironment(config: Record<string, string>): NodeJS.ProcessEnv {
  const entries = Object.entries(config);
  const env: NodeJS.ProcessEnv = { GIT_CONFIG_COUNT: String(entries.length) };
  for (const [index, [key, value]] of entries.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  return env;
}
