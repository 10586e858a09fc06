import { spawn } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { environment } from "../lib/environment";
import { Failure } from "../lib/failure";

export interface RunOptions {
  readonly input?: string | Buffer;
  readonly env?: NodeJS.ProcessEnv;
  /** Milliseconds of silence after which the program counts as stalled. */
  readonly idle?: number;
  /** Epoch milliseconds. */
  readonly deadline?: number;
}

export interface RunResult {
  readonly ok: boolean;
  readonly stdout: Buffer;
  readonly stderr: string;
}

const PREFIX = "flux-bootstrap-git-";
const MAX_OUTPUT = 32 * 1024 * 1024;

/** The only variables that git, ssh and gpg inherit. Other variables could change what these programs do. */
const INHERITED = /^(PATH|PATHEXT|SYSTEMROOT|PROGRAMDATA|TMPDIR|TE?MP|SSL_CERT_(FILE|DIR)|(HTTPS?|ALL|NO)_PROXY)$/i;

/**
 * Pulumi may end this process with SIGKILL, which leaves no time to clean up. This script outlives it: each line of its input
 * lists the process groups that are running, and the input ends when this process does. gpg-agent exits once its home is gone.
 */
const CLEANUP = `while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done; rm -rf -- "$1"`;

/**
 * A private temporary folder, which is the home and working directory of every program that we start. However this
 * process ends, those programs are killed and the folder is removed.
 */
export class Workspace {
  readonly directory = mkdtempSync(join(environment().tmpdir, `${PREFIX}${process.pid}-`));
  /** The process groups that are running. */
  private readonly children = new Set<number>();
  private readonly cleanup = spawn("/bin/sh", ["-c", CLEANUP, "flux-bootstrap-cleanup", this.directory], {
    env: { PATH: environment().variables.PATH },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });

  constructor() {
    // Windows has no /bin/sh. There, what a killed run leaves is removed by a later one.
    for (const emitter of [this.cleanup, this.cleanup.stdin]) emitter.on("error", () => undefined);
    this.cleanup.unref();
    removeAbandoned();
  }

  write(name: string, content: string): string {
    const path = join(this.directory, name);
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }

  close(): void {
    for (const pid of this.children) sendSignal(-pid, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 3 });
    this.cleanup.kill("SIGKILL");
  }

  run(program: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
    const { input, env, idle = 120_000, deadline = Infinity } = options;
    const inherited = Object.fromEntries(
      Object.entries(environment().variables).filter(([name]) => INHERITED.test(name)),
    );
    const child = spawn(program, args, {
      cwd: this.directory,
      env: { ...inherited, HOME: this.directory, GNUPGHOME: this.directory, LC_ALL: "C", ...env },
      // A detached program has no terminal to prompt on, and can be killed together with its children.
      detached: process.platform !== "win32",
    });
    const { pid } = child;
    if (pid !== undefined) {
      this.children.add(pid);
      this.reportChildren();
      child.on("exit", () => {
        this.children.delete(pid);
        this.reportChildren();
      });
    }
    return new Promise((resolve, reject) => {
      const stdout: Buffer[] = [];
      let size = 0;
      let stderr = "";
      let watchdog: NodeJS.Timeout | undefined;
      const abort = (reason: string): void => {
        stderr += `\n${reason}`;
        if (!pid || !sendSignal(-pid, "SIGKILL")) child.kill("SIGKILL");
        finish(false);
      };
      const finish = (ok: boolean): void => {
        clearTimeout(watchdog);
        for (const stream of [child.stdout, child.stderr]) stream.destroy();
        resolve({ ok, stdout: Buffer.concat(stdout), stderr });
      };
      const resetWatchdog = (): void => {
        clearTimeout(watchdog);
        watchdog = setTimeout(abort, Math.min(idle, deadline - Date.now()), "the server stopped answering");
      };
      resetWatchdog();
      child.stdout.on("data", (chunk: Buffer) => {
        resetWatchdog();
        stdout.push(chunk);
        if ((size += chunk.length) > MAX_OUTPUT) abort("the reply is larger than 32 MiB");
      });
      child.stderr.on("data", (chunk: Buffer) => {
        resetWatchdog();
        stderr = (stderr + chunk.toString()).slice(-16_384);
      });
      child.on("close", (code) => {
        finish(code === 0);
      });
      child.on("error", (error) => {
        clearTimeout(watchdog);
        const remedy = `Install ${program} where Pulumi runs, and put it on PATH.`;
        reject(new Failure({ code: "missing-program", cause: `${program} did not start: ${error.message}`, remedy }));
      });
      // A program that exits without reading its input has said why on stderr.
      child.stdin.on("error", () => undefined).end(input);
    });
  }

  private reportChildren(): void {
    this.cleanup.stdin.write(`${[...this.children].join(" ")}\n`);
  }
}

/** Removes the workspaces that outlived their cleanup script, as after a power cut, since private keys are in there. */
function removeAbandoned(): void {
  for (const name of readdirSync(environment().tmpdir).filter((name) => name.startsWith(PREFIX))) {
    const path = join(environment().tmpdir, name);
    try {
      // A run in another container may share this folder. We cannot see its process, so we also check the age.
      const old = Date.now() - statSync(path).mtimeMs > 3_600_000;
      if (old && !sendSignal(parseInt(name.slice(PREFIX.length)), 0)) rmSync(path, { recursive: true });
    } catch {
      // The folder belongs to another user, or is already gone.
    }
  }
}

/** Returns whether the signal was delivered. Signal 0 only tests that the process exists. */
function sendSignal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}
