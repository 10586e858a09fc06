import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type Address, addressFile, RERUN_TOKEN, RUN_FOLDER_PREFIX, toStdout } from "../../src/command/protocol";
import { clientScript, codeOf, INTERPRETER, scriptWithDelete } from "../../src/command/scripts";
import { type Handler, serveOnce } from "../../src/command/server";

let folder: string;
beforeEach(() => (folder = realpathSync(mkdtempSync(join(tmpdir(), "command-")))));
afterEach(() => rmSync(folder, { recursive: true }));

const env = () => ({ PATH: process.env.PATH, TMPDIR: folder, [RERUN_TOKEN]: "token", CLOUD_PASSWORD: "hunter2" });

/** Starts the script as the command provider does. */
function start(script: string, more: object = {}) {
  const child = spawn("node", [...INTERPRETER.slice(1), "commit"], { cwd: folder, env: { ...env(), ...more } });
  child.stdin.end(script);
  const done = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { child, done: done.then(([stdout, stderr, [status]]) => ({ stdout, stderr, status })) };
}

function publish(run: string, address: Address): string {
  const runFolder = join(folder, RUN_FOLDER_PREFIX + run);
  mkdirSync(runFolder);
  const path = join(runFolder, addressFile("key", "token", { cwd: folder, tmpdir: folder, variables: {} }));
  writeFileSync(path, JSON.stringify(address));
  return path;
}

const serve = async (handler: Handler, key: unknown = {}) => (await serveOnce(key, handler)).address;
const command = (more?: object) => start(clientScript({ key: "key" }), more);

test("a Command sends its last output and nothing of its environment, and prints the reply", async () => {
  const handler = jest.fn(async () => ({ stdout: "new" }));
  const address = await serve(handler);
  publish("a", address);
  expect(await command({ PULUMI_COMMAND_STDOUT: "old" }).done).toEqual({ stdout: "new", stderr: "", status: 0 });
  expect(handler.mock.calls).toEqual([[{ secret: address.secret, stdout: "old" }, expect.anything()]]);
});

test("a failure of the work fails the Command with that text alone", async () => {
  publish("a", await serve(async () => ({ stderr: "[dns] no such host" })));
  expect(await command().done).toEqual({ stdout: "", stderr: "[dns] no such host", status: 1 });
});

test("killing the Command cancels the work", async () => {
  const signal = await new Promise<AbortSignal>((resolve) => {
    void serve((_, given) => new Promise(() => resolve(given))).then((address) => {
      publish("a", address);
      running = command();
    });
  });
  expect(signal.aborted).toBe(false);
  running.child.kill("SIGKILL");
  await once(signal, "abort");
  expect((await running.done).status).toBeNull();
});
let running: ReturnType<typeof start>;

test("the address that a killed run has left is passed over", async () => {
  utimesSync(publish("z", { port: 1, secret: "stale" }), 1, 1);
  publish("a", await serve(async () => ({ stdout: "current" })));
  expect((await command().done).stdout).toBe("current");
});

test.each<[string, (address: Address, key: object) => Promise<object | void>]>([
  ["the secret is wrong", async (address) => void publish("a", { ...address, secret: "guess" })],
  ["the folder is gone", async () => undefined],
  ["a later run has taken the key", async (address, key) => void (publish("a", address), await serve(jest.fn(), key))],
  ["it has another rerun token", async (address) => (publish("a", address), { [RERUN_TOKEN]: "other" })],
  ["it has another KUBECONFIG", async (address) => (publish("a", address), { KUBECONFIG: "other" })],
])("a Command gets no work done when %s", async (_, prepare) => {
  const [handler, key] = [jest.fn(async () => ({})), {}];
  const more = await prepare(await serve(handler, key), key);
  expect(await command(more ?? {}).done).toMatchObject({ stderr: expect.stringContaining("[interrupted]"), status: 1 });
  expect(handler).not.toHaveBeenCalled();
});

test("an address serves once", async () => {
  publish("a", await serve(async () => ({})));
  expect([(await command().done).status, (await command().done).status]).toEqual([0, 1]);
});

test("the teardown's delete runs only the code that its script names", () => {
  const input = { cluster: { kubeconfig: "missing" }, install: { namespace: "flux-system" }, timeoutSeconds: 1 };
  const destroy = (code: string) =>
    spawnSync("node", [...INTERPRETER.slice(1), "uninstall"], {
      input: scriptWithDelete({ key: "key" }, "teardown", input),
      env: { ...env(), PULUMI_COMMAND_STDOUT: toStdout({ claim: "a", server: "https://127.0.0.1:1" }, code) },
      encoding: "utf8",
    });
  expect(destroy(codeOf("teardown")).stderr).toContain("[bad-kubeconfig]");
  expect(destroy(`${codeOf("teardown")}=`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("has been changed"),
  });
});
