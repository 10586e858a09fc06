import { environment, withEnvironment } from "../../src/lib/environment";
import { Failure } from "../../src/lib/failure";
import { request } from "../../src/lib/http/request";
import { retry } from "../../src/lib/retry";
import { runStep } from "../../src/lib/step";

function options(signal?: AbortSignal) {
  const printed: string[] = [];
  const report = (line: string) => printed.push(line);
  return {
    printed,
    signal,
    timeoutSeconds: 600,
    secrets: () => ["first"],
    report,
    log: (_: string, text: string) => report(text),
  };
}

test("a status, a message and an error hold no secret, even of a bug", async () => {
  const given = options();
  const running = runStep(given, async ({ addSecrets, report, log }) => {
    addSecrets(() => ["second"]);
    report("first\nsecond");
    log("warn", "second");
    throw new TypeError("first");
  });
  await expect(running).rejects.toThrow("[internal] a step failed unexpectedly: [secret]");
  expect(given.printed).toEqual(["[secret] [secret]", "[secret]"]);
});

test("a long message keeps its start", async () => {
  const given = options();
  await runStep(given, async ({ log }) => log("warn", "x".repeat(20_000)));
  expect(given.printed).toEqual([`${"x".repeat(4000)}…`]);
});

test("a cancelled step stops retrying", async () => {
  const cancel = new AbortController();
  const attempt = jest.fn(async () => {
    cancel.abort();
    throw new Failure({ code: "dns", cause: "no host", remedy: "Wait.", retryForSeconds: Infinity });
  });
  await expect(runStep(options(cancel.signal), (step) => retry("a host", step, attempt))).rejects.toThrow(
    "[interrupted]",
  );
  expect(attempt).toHaveBeenCalledTimes(1);
});

test("what a failed step has left running sends no further request", async () => {
  let resume!: () => void;
  let later!: Promise<unknown>;
  const running = runStep(options(), async () => {
    later = new Promise<void>((resolve) => (resume = resolve)).then(() => request("http://127.0.0.1:1"));
    throw new Error("a bug");
  });
  await expect(running).rejects.toThrow("[internal]");
  resume();
  await expect(later).rejects.toThrow("[interrupted]");
});

test("steps that run side by side each keep their environment", async () => {
  const cwdIn = (cwd: string) =>
    withEnvironment({ ...environment(), cwd }, () =>
      runStep(options(), async () => (await new Promise(setImmediate), environment().cwd)),
    );
  expect(await Promise.all([cwdIn("/a"), cwdIn("/b")])).toEqual(["/a", "/b"]);
});
