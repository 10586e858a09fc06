import { spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import os, { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { buildSync } from "esbuild";
import { Child, type Repository as Hosted, run, startGitHubApp, startProxy, waitFor } from "../../sandbox";
import { readConfig } from "../../src/args/read-config";
import type { GitEndpoint, Remote } from "../../src/git/remote";
import type { Signing } from "../../src/git/sign";
import { scanHostKey } from "../../src/git/ssh/client";
import { checkKey, fingerprint, publicKeyOf, type SshKey } from "../../src/git/ssh/key";
import { Workspace } from "../../src/git/workspace";
import { describe as describeProblem } from "../../src/lib/failure";
import { type Attempt, AUTHOR, bootstrap, MANAGED_FILES, problemOf, useGitServer, visit } from "../support/git";
import { listen, serve, socksProxy } from "../support/servers";

const git = useGitServer();
const scratch = mkdtempSync(join(tmpdir(), "access-"));
const PASSPHRASE = "correct horse $1 'battery'";
let repo: Hosted;
let pushes = 0;

beforeAll(async () => {
  ({ repo } = await git.create());
  await repo.addDeployKey(git.key.publicKey);
});
afterAll(() => rmSync(scratch, { recursive: true }));

/** Pushes files that the repository does not hold yet. */
const push = (endpoint: GitEndpoint, options: Attempt = {}) =>
  bootstrap(endpoint, { managedFiles: { path: `clusters/${++pushes}` }, ...options });

async function expectPush(endpoint: GitEndpoint, options?: Attempt) {
  expect(await push(endpoint, options)).toEqual({ state: "pushed", commit: await repo.head() });
}

/** Expects the push to fail without a retry and to leave the branch unchanged. Returns the problem. */
async function refusal(endpoint: GitEndpoint, options?: Attempt) {
  const [head, report] = [await repo.head(), jest.fn()];
  const problem = await problemOf(push(endpoint, { report, attempts: 2, ...options }));
  expect([report.mock.calls, await repo.head()]).toEqual([[], head]);
  return problem;
}

function file(name: string, text: string, mode = 0o600) {
  writeFileSync(join(scratch, name), text, { mode });
  return join(scratch, name);
}

describe("SSH", () => {
  test.each(["ed25519", "ecdsa", "rsa"] as const)("pushes with an encrypted OpenSSH %s key", async (type) => {
    const { privateKey, publicKey } = await git.server.newKey({ type, passphrase: PASSPHRASE });
    await repo.addDeployKey(publicKey);
    await expectPush(git.ssh(repo, { key: { privateKey, passphrase: PASSPHRASE } }));
  });

  test.each([
    ["Ed25519", "pkcs8", generateKeyPairSync("ed25519")],
    ["ECDSA", "sec1", generateKeyPairSync("ec", { namedCurve: "P-521" })],
    ["RSA", "pkcs1", generateKeyPairSync("rsa", { modulusLength: 2048 })],
  ] as const)("logs in with an %s key as %s, plain and encrypted", async (_name, type, { privateKey }) => {
    const pem = (options = {}) => privateKey.export({ type, format: "pem", ...options }).toString();
    const encrypted = pem({ cipher: "aes-128-cbc", passphrase: PASSPHRASE });
    await repo.addDeployKey(publicKeyOf({ privateKey: pem() }));
    for (const key of [{ privateKey: pem() }, { privateKey: encrypted, passphrase: PASSPHRASE }]) {
      const endpoint = git.ssh(repo, { key: checkKey(key) });
      expect(await visit(endpoint, (repository) => repository.defaultBranch(), { attempts: 1 })).toBe("main");
    }
  });

  test("uses the agent only when told to", async () => {
    const socket = (process.env.SSH_AUTH_SOCK = join(scratch, "agent"));
    const agent = new Child("ssh-agent", ["-D", "-a", socket]);
    try {
      await waitFor("the agent", async () => existsSync(socket));
      await run("ssh-add", [git.key.privateKeyPath]);
      await expectPush(git.ssh(repo, { key: "agent" }));
      const stranger = git.ssh(repo, { key: await git.server.newKey() });
      expect(await problemOf(push(stranger, { attempts: 1 }))).toMatchObject({ code: "key-rejected" });
    } finally {
      await agent.stop();
    }
  });

  test("reaches a separate SSH host, from pasted arguments", async () => {
    const paste = (text: string) => `\uFEFF${text.trimEnd().replace(/^/gm, "  ").replaceAll("\n", "\r\n")}`;
    const ssh = {
      hostname: git.server.sshHost,
      privateKey: paste(git.key.privateKey),
      knownHosts: paste(git.server.knownHosts),
    };
    const args = { version: "2.8.8", path: "a", git: { url: `git@localhost:${repo.fullName}.git`, ssh } };
    await expectPush({ remote: readConfig(args, { subject: "test", offline: true }).source.access.push as Remote });
  });

  test("connects once for a whole step", async () => {
    const before = git.server.connections();
    await expectPush(git.ssh(repo));
    expect(git.server.connections() - before).toBe(1);
  });

  test("waits for a key that is accepted late, and shows it meanwhile", async () => {
    const key = await git.server.newKey();
    const lines: string[] = [];
    let registered: Promise<unknown> | undefined;
    const report = (line: string) => {
      if (lines.push(line) === 2) registered = repo.addDeployKey(key.publicKey);
    };
    await expectPush({ ...git.ssh(repo, { key }), keyRegistration: "manual" }, { report });
    await registered;
    expect(lines[1]).toContain(`add ${key.publicKey} as a deploy key with write access`);
  });

  test("names the user, the host and the fingerprint of a key that stays refused", async () => {
    const key = await git.server.newKey();
    expect(await problemOf(push(git.ssh(repo, { key }), { attempts: 2 }))).toMatchObject({
      code: "key-rejected",
      cause: `git@${git.server.sshHost} refused the key ${fingerprint(key.publicKey)}`,
      remedy: expect.stringContaining(key.publicKey),
    });
  });

  test("stops at a wrong passphrase", async () => {
    const { privateKey } = await git.server.newKey({ passphrase: PASSPHRASE });
    const problem = await refusal(git.ssh(repo, { key: { privateKey, passphrase: "hunter2" } }));
    expect(problem.code).toBe("wrong-passphrase");
    expect(describeProblem(problem)).not.toContain("hunter2");
  });

  test("stops at a read-only key", async () => {
    const key = await git.server.newKey();
    await repo.addDeployKey(key.publicKey, { readOnly: true });
    expect((await refusal(git.ssh(repo, { key }))).code).toBe("read-only");
  });

  test("says that a repository is missing", async () => {
    const problem = await problemOf(push(git.ssh(git.server.repository("absent")), { attempts: 1 }));
    expect(problem.code).toBe("repository-not-found");
  });
});

describe("host keys", () => {
  const hostKey = (type: string) => git.server.knownHosts.split("\n").find((line) => line.includes(` ${type}`))!;
  const scan = (hostKeyAlgorithms?: string[], report: (line: string) => void = () => undefined) =>
    scanHostKey({ url: `ssh://${git.server.sshHost}`, hostKeyAlgorithms }, { deadline: Date.now() + 300_000, report });

  test.each([
    [undefined, "ssh-ed25519"],
    [["ecdsa-sha2-nistp256", "ssh-ed25519"], "ecdsa"],
    [["rsa-sha2-512"], "ssh-rsa"],
  ])("a scan for %j learns the %s key in one connection, and that key alone is enough", async (algorithms, type) => {
    const before = git.server.connections();
    const knownHosts = await scan(algorithms);
    expect([knownHosts, git.server.connections() - before]).toEqual([hostKey(type), 1]);
    expect(await visit(git.ssh(repo, { knownHosts }), (repository) => repository.defaultBranch())).toBe("main");
  });

  test("a scan recovers from a reset, and stops at an algorithm that the server lacks", async () => {
    const report = jest.fn();
    git.server.faults.resetConnections(1);
    expect(await scan(undefined, report)).toBe(hostKey("ssh-ed25519"));
    expect(report.mock.calls).toEqual([[expect.stringContaining("the connection to")]]);
    expect((await problemOf(scan(["ecdsa-sha2-nistp521"]))).code).toBe("host-key");
  });

  test("a mismatch stops at once, with both fingerprints", async () => {
    const [host, ...presented] = hostKey("ssh-ed25519").split(" ");
    const problem = await refusal(git.ssh(repo, { knownHosts: `${host} ${git.key.publicKey}` }));
    expect(problem.code).toBe("host-key");
    expect(describeProblem(problem)).toContain(fingerprint(presented.join(" ")));
    expect(describeProblem(problem)).toContain(`trusted: ${host} ssh-ed25519 ${fingerprint(git.key.publicKey)}`);
  });

  test("keys for another host are not trusted", async () => {
    const knownHosts = git.server.knownHosts.replaceAll("127.0.0.1", "git.test");
    expect((await refusal(git.ssh(repo, { knownHosts }))).code).toBe("host-key");
  });
});

describe("SSH through the SOCKS5 proxy in ALL_PROXY", () => {
  let proxy: Awaited<ReturnType<typeof socksProxy>>;
  const address = (password = "p%40ss") => proxy.url.replace("//", `//me:${password}@`);
  beforeEach(async () => {
    proxy = await socksProxy("me:p@ss");
    process.env = { PATH: process.env.PATH, ALL_PROXY: address() };
  });
  afterEach(() => proxy.stop());

  test("scans the host key and pushes, with one connection each", async () => {
    const host = git.server.sshHost.replace("127.0.0.1", "localhost");
    const url = repo.sshUrl.replace(git.server.sshHost, host);
    const knownHosts = await scanHostKey({ url }, { deadline: Date.now() + 60_000, report: () => undefined });
    expect(git.server.knownHosts.replaceAll("127.0.0.1", "localhost").split("\n")).toContain(knownHosts);
    await expectPush(git.ssh(repo, { url, knownHosts }));
    // The proxy is given the name, which may not resolve on this side.
    expect(proxy.asked).toEqual([host, host]);
  });

  test("still checks the host key", async () => {
    const knownHosts = `${git.server.knownHosts.split(" ")[0]} ${git.key.publicKey}`;
    expect((await refusal(git.ssh(repo, { knownHosts }))).code).toBe("host-key");
    expect(proxy.asked).toHaveLength(1);
  });

  test.each([
    ["a host in NO_PROXY", () => ({ NO_PROXY: "example.com, 127.0.0.0/8" })],
    ["an HTTP proxy", () => ({ ALL_PROXY: address().replace("socks5", "http") })],
  ])("connects directly with %s", async (_name, variables) => {
    Object.assign(process.env, variables());
    await expectPush(git.ssh(repo));
    expect(proxy.sockets).toEqual([]);
  });

  test("names the proxy when it refuses the login or is down, without its password", async () => {
    process.env.ALL_PROXY = address("hunter2");
    const refused = await problemOf(push(git.ssh(repo), { attempts: 1 }));
    proxy.stop();
    const down = await problemOf(scanHostKey({ url: repo.sshUrl }, { deadline: Date.now(), report: () => undefined }));
    expect([refused.code, down.code]).toEqual(["credentials-rejected", "git-unreachable"]);
    for (const problem of [refused, down]) {
      expect(problem.cause).toContain(proxy.url);
      expect(describeProblem(problem)).not.toContain("hunter2");
    }
  });

  test("recovers from a reset behind the proxy", async () => {
    git.server.faults.resetConnections(1);
    await expectPush(git.ssh(repo));
    // After a failure, the fetch and the push no longer share a connection.
    expect(proxy.asked).toHaveLength(3);
  });
});

describe("HTTP", () => {
  const basic = (password: string) => ({ bearerToken: undefined, username: git.server.username, password });

  test("pushes with a password, with a bearer token, and over plain HTTP", async () => {
    await expectPush(git.https(repo, basic(git.server.password)));
    await expectPush(git.https(repo));
    await expectPush(git.https(repo, { ...basic(git.server.token), url: repo.httpUrl }));
  });

  test("says that credentials are wrong or missing, without showing them", async () => {
    for (const login of [basic("hunter2"), { bearerToken: undefined }]) {
      const problem = await problemOf(push(git.https(repo, login), { attempts: 1 }));
      expect(problem.code).toBe("credentials-rejected");
      expect(describeProblem(problem)).not.toContain("hunter2");
    }
  });

  test("stops at a certificate that no trusted authority signed", async () => {
    process.env.GIT_SSL_NO_VERIFY = "1";
    expect((await refusal(git.https(repo, { caCertificate: undefined }))).code).toBe("certificate");
  });

  test("does not carry credentials through a redirect", async () => {
    const elsewhere = await serve((_request, response) => response.end());
    const moved = await serve(({ url }, response) => response.writeHead(301, { location: elsewhere.url + url }).end());
    try {
      expect((await refusal(git.https(repo, { url: `${moved.url}/fleet.git` }))).code).toBe("redirected");
      expect(elsewhere.sockets).toEqual([]);
    } finally {
      for (const server of [elsewhere, moved]) server.stop();
    }
  });

  test("goes through the proxy of the arguments, or else of the environment", async () => {
    const proxy = await startProxy({ username: "me", password: "p@ss" });
    const address = (password: string) => proxy.url.replace("//", `//me:${password}@`);
    try {
      process.env.no_proxy = "*";
      await expectPush(git.https(repo, { proxy: address("p%40ss") }));
      expect(proxy.requests.splice(0)).toContainEqual({ method: "CONNECT", target: new URL(repo.httpsUrl).host });
      const problem = await problemOf(push(git.https(repo, { proxy: address("wrong") }), { attempts: 1 }));
      expect(problem.code).toBe("credentials-rejected");

      process.env = { PATH: process.env.PATH, HTTPS_PROXY: address("p%40ss") };
      await expectPush(git.https(repo));
      expect(proxy.requests.at(-1)).toEqual({ method: "CONNECT", target: new URL(repo.httpsUrl).host });
    } finally {
      await proxy.stop();
    }
  });

  test("pushes as a GitHub App, with one token for a step", async () => {
    const app = await startGitHubApp(git.server, { ownerType: "users" });
    const { appId, privateKey, baseUrl, installationId } = app;
    const endpoint = (options: object) =>
      git.https(repo, { bearerToken: undefined, githubApp: { appId, privateKey, baseUrl, ...options } });
    try {
      await expectPush(endpoint({ installationId }));
      await expectPush(endpoint({ installationOwner: git.server.username }));
      expect(app.tokens).toHaveLength(2);
      expect(describeProblem(await refusal(endpoint({ installationId: "1" })))).toMatch(
        /github-app.*no such installation/s,
      );
      expect(describeProblem(await refusal(endpoint({ installationId, appId: "1" })))).toMatch(
        /github-app.*401 'Issuer'/s,
      );
    } finally {
      await app.stop();
    }
  });
});

describe("an unreliable server", () => {
  const faults = () => git.server.faults;

  test.each([
    ["resets over SSH", "ssh", () => faults().resetConnections(2), "the connection to"],
    ["a stalled SSH handshake", "ssh", () => faults().stallConnections(1), "the connection to"],
    ["resets over HTTPS", "https", () => faults().resetConnections(2), "the connection to"],
    ["503", "https", () => faults().httpStatus(503, 2), "is failing"],
    ["429", "https", () => faults().httpStatus(429, 2), "slow down"],
  ] as const)("recovers from %s", async (_name, transport, injectFault, cause) => {
    const report = jest.fn();
    injectFault();
    await expectPush(git[transport](repo), { report });
    expect(faults().pending()).toBe(0);
    expect(report.mock.calls[0]).toEqual([expect.stringContaining(cause)]);
  });

  test.each(["ssh", "https"] as const)(
    "recovers from a cut between the fetch and the push over %s",
    async (transport) => {
      let undo: (() => void) | undefined;
      const subject = async () => {
        undo ??= faults().cut();
        return "Add Flux";
      };
      const report = jest.fn(() => undo?.());
      await expectPush(git[transport](repo), { subject, report });
      expect(report).toHaveBeenCalledWith(expect.stringContaining("the connection to"));
    },
  );

  test("a program that stops printing is killed, with its children", async () => {
    const workspace = new Workspace();
    const outcome = await workspace.run("sh", ["-c", "sleep 600 & wait"], { idle: 50 });
    workspace.close();
    expect(outcome).toMatchObject({ ok: false, stderr: expect.stringContaining("stopped answering") });
    expect(existsSync(workspace.directory)).toBe(false);
  });
});

describe("signing", () => {
  const signed = (signing: Signing): Attempt => ({ author: { ...AUTHOR, signing } });
  const GNUPGHOME = join(scratch, "gnupg");
  const env = { PATH: process.env.PATH, GNUPGHOME };
  const gpg = (...args: string[]) =>
    run("gpg", ["--batch", "--pinentry-mode=loopback", "--passphrase", PASSPHRASE, ...args], { env });
  const verdict = async (...config: string[]) =>
    (await run("git", [...config, "log", "-1", "--format=%G? %GF", "main"], { cwd: repo.directory, env })).trim();

  function useTemporaryFolder(length: number): void {
    const folder = `${scratch}/`.padEnd(length, "x");
    mkdirSync(folder);
    jest.spyOn(os, "tmpdir").mockReturnValue(folder);
  }
  afterEach(() => jest.restoreAllMocks());

  test("with an SSH key of its own, or the push key", async () => {
    const own = await git.server.newKey({ type: "ecdsa", passphrase: PASSPHRASE });
    const keys: [SshKey | undefined, string][] = [
      [{ ...own, passphrase: PASSPHRASE }, own.publicKey],
      [undefined, git.key.publicKey],
    ];
    for (const [key, publicKey] of keys) {
      await expectPush(git.ssh(repo), signed({ format: "ssh", key }));
      const signers = file("signers", `${AUTHOR.email} ${publicKey}\n`);
      expect(await verdict("-c", `gpg.ssh.allowedSignersFile=${signers}`)).toBe(`G ${fingerprint(publicKey)}`);
    }
    const locked = signed({ format: "ssh", key: { ...own, passphrase: "wrong" } });
    expect((await refusal(git.https(repo), locked)).code).toBe("wrong-passphrase");
  });

  test("with an encrypted GPG subkey, and never without a signature", async () => {
    mkdirSync(GNUPGHOME, { mode: 0o700 });
    // The default is tuned to make each use of the passphrase slow.
    writeFileSync(join(GNUPGHOME, "gpg-agent.conf"), "s2k-count 65536\n");
    try {
      const fingerprints = async () => (await gpg("--list-keys", "--with-colons")).match(/(?<=^fpr:+)\w+/gm)!;
      await gpg("--quick-generate-key", `Flux <${AUTHOR.email}>`, "ed25519", "cert");
      await gpg("--quick-add-key", (await fingerprints())[0], "ed25519", "sign");
      const [, subkey] = await fingerprints();
      const pasted = (await gpg("--export-secret-keys", "--armor")).replace(/^/gm, "  ").replaceAll("\n", "\r\n");
      const args = {
        version: "2.8.8",
        path: "a",
        git: { url: repo.sshUrl, signing: { gpgKeyRing: pasted, passphrase: PASSPHRASE } },
      };
      const signing = readConfig(args, { subject: "test", offline: true }).source.target.author.signing!;

      git.server.faults.pushRace(repo, 1);
      await expectPush(git.https(repo), signed(signing));
      expect(await verdict()).toBe(`G ${subkey}`);
      for (const fault of [{ passphrase: "wrong" }, { keyId: "0123456789ABCDEF" }, { keyRing: "damaged" }]) {
        expect((await refusal(git.https(repo), signed({ ...signing, ...fault }))).code).toBe("signing-failed");
      }

      // macOS's temporary folder has 48 characters, and its limit for a socket's path is 4 below Linux's.
      useTemporaryFolder(48 + 4);
      await expectPush(git.https(repo), signed(signing));
      expect(await verdict()).toBe(`G ${subkey}`);
      // gpg keeps its sockets in /run/user where it can.
      if (existsSync(`/run/user/${process.getuid?.()}`)) return;
      useTemporaryFolder(100);
      expect(await refusal(git.https(repo), signed(signing))).toMatchObject({
        code: "signing-failed",
        remedy: expect.stringContaining("TMPDIR"),
      });
    } finally {
      await run("gpgconf", ["--kill", "all"], { env });
    }
  });
});

describe("a step that is killed with SIGKILL", () => {
  /** Runs `body` in a process of its own, and gives a way to read its next line and to kill that process alone. */
  function startStep(body: string) {
    const contents = `
      import { commitAndPush } from "./push";
      import { Repository } from "./repository";
      import { signedCommit } from "./sign";
      import { Workspace } from "./workspace";
      const nextInput = () => new Promise((resolve) => process.stdin.once("data", resolve));
      (async () => { ${body} })();`;
    const outfile = join(scratch, "step.js");
    const stdin = { contents, resolveDir: join(__dirname, "..", "..", "src", "git") };
    buildSync({ stdin, outfile, bundle: true, platform: "node" });
    const step = spawn(process.execPath, [outfile], { stdio: ["pipe", "pipe", "inherit"] });
    return Object.assign(step, { line: async () => String(await once(step.stdout, "data")).trim() });
  }

  test.each(["ssh", "http"] as const)("leaves no key, and its push over %s does not arrive", async (transport) => {
    const url = new URL(transport === "ssh" ? repo.sshUrl : repo.httpUrl);
    const port = Number(url.port);
    // A slow network: what the step sends after `held` is set arrives only later.
    let held: (() => void)[] | undefined;
    const network = await listen(
      createServer((client) => {
        const server = connect(port, "127.0.0.1").on("error", () => undefined);
        const send = (deliver: () => void) => (held ? held.push(deliver) : deliver());
        client.on("data", (data) => send(() => server.write(data))).on("close", () => send(() => server.end()));
        server.pipe(client);
      }),
    );
    url.port = String(network.port);
    const knownHosts = git.server.knownHosts.replaceAll(`:${port} `, `:${network.port} `);
    const endpoint = (transport === "ssh" ? git.ssh : git.https)(repo, { url: url.href, knownHosts });
    const head = await repo.head();
    const step = startStep(`
      await Repository.use(${JSON.stringify(endpoint)}, { deadline: Date.now() + 60_000, report() {} }, (repository) =>
        commitAndPush(repository, { branch: "main", author: ${JSON.stringify(AUTHOR)} }, {
          changes: async () => ({ "late-${transport}.txt": "late" }),
          subject: async () => (console.log(repository.workspace.directory), await nextInput(), "Late"),
        }),
      );`);
    try {
      const workspace = await step.line();
      expect(existsSync(join(workspace, "identity"))).toBe(transport === "ssh");
      held = [];
      step.stdin.write("\n");
      await waitFor("the push to start", async () => held!.length > 0);
      step.kill("SIGKILL");
      await waitFor("the workspace to go", async () => !existsSync(workspace), { seconds: 10 }).catch(() => undefined);
      for (const deliver of held.splice(0)) deliver();
      held = undefined;
      await waitFor("every connection to close", async () => network.sockets.every(({ destroyed }) => destroyed));
      expect({ head: await repo.head(), keyOnDisk: existsSync(workspace) }).toEqual({ head, keyOnDisk: false });
    } finally {
      step.kill("SIGKILL");
      network.stop();
    }
  });

  test("leaves no GPG key, passphrase, agent or other program", async () => {
    const step = startStep(`
      const workspace = new Workspace();
      const gpg = (...args) => workspace.run("gpg", ["--batch", "--pinentry-mode=loopback", "--passphrase=", ...args]);
      await gpg("--quick-generate-key", "Flux", "ed25519");
      const keyRing = (await gpg("--export-secret-keys", "--armor")).stdout.toString();
      await signedCommit(workspace, { format: "gpg", keyRing }, async () => {
        const { stdout } = await workspace.run("gpg-connect-agent", ["getinfo pid", "/bye"]);
        void workspace.run("sh", ["-c", "sleep 60 & echo $! >pid; wait"]);
        const child = await workspace.run("sh", ["-c", "until test -s pid; do sleep 0.1; done; cat pid"]);
        console.log(JSON.stringify([workspace.directory, /\\d+/.exec(stdout)[0], Number(child.stdout)]));
        await nextInput();
      });`);
    const [workspace, ...pids] = JSON.parse(await step.line());
    // A process that has ended has no command line, even while nobody has collected it.
    const runs = (pid: string) => existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`).length > 0;
    expect([existsSync(join(workspace, "gpg-passphrase")), ...pids.map(runs)]).toEqual([true, true, true]);
    step.kill("SIGKILL");
    await waitFor("the workspace and the programs to go", async () => !existsSync(workspace) && !pids.some(runs), {
      seconds: 30,
    });
  });
});

describe("the machine that runs Pulumi", () => {
  test("changes nothing with its git and ssh configuration", async () => {
    const marker = join(scratch, "ran");
    const trap = file("pre-push", `#!/bin/sh\ntouch ${marker}\nexit 1\n`, 0o755);
    const settings = `[core]\nautocrlf = true\nhooksPath = ${scratch}\nsshCommand = ${trap}\n[commit]\ngpgSign = true\n[url "${scratch}/"]\ninsteadOf = ssh://\n`;
    const config = file(".gitconfig", settings);
    mkdirSync(join(scratch, ".ssh"));
    file(".ssh/config", `ProxyCommand ${trap}\n`);
    Object.assign(process.env, {
      HOME: scratch,
      GIT_CONFIG_GLOBAL: config,
      GIT_CONFIG_SYSTEM: config,
      GIT_CONFIG_PARAMETERS: `'core.hooksPath=${scratch}'`,
      GIT_DIR: marker,
      GIT_OBJECT_DIRECTORY: marker,
      GIT_TRACE: marker,
      GIT_SSH_COMMAND: trap,
      GIT_AUTHOR_NAME: "Somebody Else",
      GIT_DEFAULT_HASH: "sha256",
    });
    await expectPush(git.ssh(repo));
    expect((await repo.git(["log", "-1", "--format=%an %G?", "main"])).trim()).toBe("Flux N");
    expect(await repo.read(`clusters/${pushes}/flux-system/gotk-sync.yaml`)).toBe(MANAGED_FILES.sync);
    expect(existsSync(marker)).toBe(false);
  });

  test("sees no credential in any process's arguments", async () => {
    const key = { ...(await git.server.newKey({ passphrase: PASSPHRASE })), passphrase: PASSPHRASE };
    await repo.addDeployKey(key.publicKey);
    const log = file("arguments", "");
    mkdirSync(join(scratch, "bin"));
    for (const name of ["git", "ssh", "ssh-keygen"]) {
      const real = (await run("sh", ["-c", `command -v ${name}`])).trim();
      // Git's trace adds the programs that git starts by itself.
      file(`bin/${name}`, `#!/bin/sh\necho ${name} "$@" >>${log}\nGIT_TRACE=${log} exec ${real} "$@"\n`, 0o755);
    }
    const { PATH } = process.env;
    process.env.PATH = [join(scratch, "bin"), PATH].join(delimiter);
    const { username, password, token } = git.server;
    await expectPush(git.ssh(repo, { key }), { author: { ...AUTHOR, signing: { format: "ssh", key } } });
    await expectPush(git.https(repo, { username, password }));
    await expectPush(git.https(repo));

    const seen = readFileSync(log, "utf8");
    for (const expected of ["ssh-keygen -p", "ssh -F", "remote-https"]) expect(seen).toContain(expected);
    for (const secret of [PASSPHRASE, password, token, btoa(`${username}:${password}`), "PRIVATE KEY"]) {
      expect(seen).not.toContain(secret);
    }
  });

  test("is told which program it lacks", async () => {
    process.env.PATH = join(scratch, "nothing");
    expect(await refusal(git.https(repo))).toMatchObject({
      code: "missing-program",
      cause: expect.stringContaining("git"),
    });
  });
});
