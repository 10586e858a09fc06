import { existsSync } from "node:fs";
import { copyFile, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { type Child, type Result, run } from "../host/child";
import type { Scope } from "../host/scope";
import { waitFor } from "../host/wait";
import { program } from "../programs";

export interface StackOptions {
  /** A folder with a Pulumi.yaml. Nothing is written to it. */
  dir: string;
  /** Defaults to a name that no other stack has. */
  name?: string;
  /** Values may be structured. A key without a colon belongs to the project. */
  config?: Record<string, unknown>;
  /** Keys may be paths, such as `git.privateKey`. */
  secrets?: Record<string, string>;
  /** The oldest CLI that we support, or the latest. Defaults to `DEFAULT_CLI`. */
  cli?: "oldest" | "latest";
  /** `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
}

export interface RunOptions {
  env?: NodeJS.ProcessEnv;
  onOutput?: (text: string) => void;
}

export interface RunningCommand {
  /** Rejects if the run ends without printing it. */
  waitForOutput(pattern: RegExp): Promise<string>;
  /** SIGINT is Ctrl-C. SIGKILL takes the plugins and their children too, and leaves the stack locked. */
  kill(signal: NodeJS.Signals): Promise<void>;
  done: Promise<Result>;
}

/** What the stacks of a sandbox share. */
export interface Workspace {
  scope: Scope;
  directory: string;
  backend: string;
  env: NodeJS.ProcessEnv;
}

/** The environment in which the engine writes the state only once, at the end of a run. */
export const SKIP_CHECKPOINTS = { PULUMI_SKIP_CHECKPOINTS: "true", PULUMI_EXPERIMENTAL: "true" } as const;

/** The latest CLI may take a long Go build, so a stack uses it only when asked to. */
export const DEFAULT_CLI = process.env.SANDBOX_PULUMI === "latest" ? "latest" : "oldest";

/** Commands that need the project's folder. Others run beside the stack's config file, so as not to write one there. */
const IN_PROJECT = ["up", "preview", "destroy", "refresh", "import"];

/** A stack, driven through the real CLI. A failed run is a result, not an exception. */
export class Stack {
  readonly configFile: string;

  private constructor(
    private readonly workspace: Workspace,
    private readonly options: StackOptions,
    private readonly cli: string,
    private readonly home: string,
    readonly project: string,
    readonly name: string,
  ) {
    this.configFile = join(home, `Pulumi.${name}.yaml`);
  }

  static async create(workspace: Workspace, options: StackOptions & { name: string }): Promise<Stack> {
    const cli = await program((options.cli ?? DEFAULT_CLI) === "latest" ? "pulumi-latest" : "pulumi");
    const home = await mkdtemp(join(workspace.directory, "stack-"));
    await copyFile(join(options.dir, "Pulumi.yaml"), join(home, "Pulumi.yaml"));
    const project = parse(await readFile(join(home, "Pulumi.yaml"), "utf8")) as { name: string };
    const stack = new Stack(workspace, options, cli, home, project.name, options.name);
    await stack.succeed(["stack", "init"]);
    await stack.setConfig(options.config ?? {}, options.secrets);
    return stack;
  }

  get dir(): string {
    return this.options.dir;
  }

  start(args: string[], options?: RunOptions): RunningCommand {
    const child = this.spawn(args, options);
    return {
      waitForOutput: (pattern) =>
        waitFor(String(pattern), () => child.output.match(pattern)?.[0], { seconds: 600, on: child }),
      kill: (signal) => child.kill(signal),
      done: child.done,
    };
  }

  run(args: string[], options?: RunOptions): Promise<Result> {
    return this.spawn(args, options).done;
  }

  up(...args: string[]): Promise<Result> {
    return this.run(["up", "--yes", "--skip-preview", ...args]);
  }

  preview(...args: string[]): Promise<Result> {
    return this.run(["preview", ...args]);
  }

  refresh(...args: string[]): Promise<Result> {
    return this.run(["refresh", "--yes", "--skip-preview", ...args]);
  }

  destroy(...args: string[]): Promise<Result> {
    return this.run(["destroy", "--yes", "--skip-preview", ...args]);
  }

  /** With secrets in the clear. */
  async outputs(): Promise<Record<string, unknown>> {
    return JSON.parse(await this.succeed(["stack", "output", "--json", "--show-secrets"])) as Record<string, unknown>;
  }

  /** The state as it is stored, with secrets encrypted. */
  export(): Promise<string> {
    return this.succeed(["stack", "export"]);
  }

  async import(state: string): Promise<void> {
    const file = join(this.home, "state.json");
    await writeFile(file, state);
    await this.succeed(["stack", "import", "--file", file]);
  }

  /** Sets the given keys and keeps the others. `undefined` removes a key. */
  async setConfig(config: Record<string, unknown>, secrets: Record<string, string> = {}): Promise<void> {
    const file = parse(await readFile(this.configFile, "utf8")) as { config?: Record<string, unknown> };
    file.config ??= {};
    for (const [key, value] of Object.entries(config))
      file.config[key.includes(":") ? key : `${this.project}:${key}`] = value;
    await writeFile(this.configFile, stringify(file, { version: "1.1", aliasDuplicateObjects: false }));
    const pairs = Object.entries(secrets).map(([key, value]) => `--secret=${key}=${value}`);
    if (pairs.length > 0) await this.succeed(["config", "set-all", "--path", ...pairs]);
  }

  /** Removes the lock that a killed run leaves, as `pulumi cancel` does. */
  async unlock(): Promise<void> {
    const locks = join(this.workspace.backend, ".pulumi", "locks", "organization", this.project, this.name);
    await rm(locks, { recursive: true, force: true });
  }

  /** Starts a command with its interactive display, in tmux. The result reads the screen, with wrapped lines joined. */
  async startInTerminal(
    args: string[],
    { columns, rows }: { columns: number; rows: number },
  ): Promise<() => Promise<string>> {
    const [tmux, socket] = [await program("tmux"), join(this.home, "tmux")];
    const env = { ...this.workspace.env, ...this.options.env };
    const server = this.workspace.scope.spawn(tmux, ["-S", socket, "-f", "/dev/null", "-D"], { cwd: this.dir, env });
    await waitFor("tmux", () => existsSync(socket), { on: server });
    const control = (...command: string[]): Promise<string> => run(tmux, ["-S", socket, ...command], { env });
    await control("set-option", "-g", "remain-on-exit", "on");
    const size = ["-x", String(columns), "-y", String(rows)];
    const flags = ["--stack", this.name, "--config-file", this.configFile];
    await control("new-session", "-d", ...size, "-c", this.dir, this.cli, ...args, ...flags);
    return () => control("capture-pane", "-p", "-J");
  }

  private spawn(args: string[], { env, onOutput }: RunOptions = {}): Child {
    const inProject = IN_PROJECT.includes(args[0] ?? "");
    const flags = ["--stack", this.name, "--non-interactive", ...(inProject ? ["--config-file", this.configFile] : [])];
    const end = args.includes("--") ? args.indexOf("--") : args.length;
    return this.workspace.scope.spawn(this.cli, args.toSpliced(end, 0, ...flags), {
      cwd: inProject ? this.dir : this.home,
      env: { ...this.workspace.env, ...this.options.env, ...env },
      onOutput,
    });
  }

  private async succeed(args: string[]): Promise<string> {
    const { ok, stdout, output } = await this.run(args);
    if (!ok) throw new Error(`pulumi ${args.slice(0, 2).join(" ")} failed:\n${output}`);
    return stdout;
  }
}
