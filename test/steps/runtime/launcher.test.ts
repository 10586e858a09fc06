import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { buildSync } from "esbuild";

const [bundle] = buildSync({
  stdin: {
    resolveDir: join(__dirname, "../../../src/steps/runtime"),
    contents: `require("./launcher").launch({
      type: "command",
      async run({ input, log, previous = 0 }) {
        for (let index = 0; index < input.count; index++) log("warn", index + " " + input.text);
        return previous + 1;
      },
    });`,
  },
  bundle: true,
  platform: "node",
  write: false,
}).outputFiles;

/** Runs the step as the command provider does, with the last run's output in its environment. */
function run(input: object, previous = { stdout: "", stderr: "" }) {
  const env = { PULUMI_COMMAND_STDOUT: previous.stdout, PULUMI_COMMAND_STDERR: previous.stderr };
  const script = `const envelope = ${JSON.stringify({ input, timeoutSeconds: 60 })};\n${bundle!.text}`;
  const result = spawnSync(process.execPath, ["-"], { input: script, env, encoding: "utf8", maxBuffer: 2 ** 26 });
  if (result.error) throw result.error;
  return result;
}

test("a step that has logged long messages starts again, and keeps the start of each", () => {
  const input = { count: 8, text: "x".repeat(20_000) };
  const { output, notes } = JSON.parse(run(input, run(input)).stdout);
  expect(output).toBe(2);
  expect(notes.map(({ text }: any) => text)).toEqual(
    Array.from({ length: 8 }, (_, index) => expect.stringMatching(`^${index} x+…$`)),
  );
});

test("a step that has logged many messages starts again, and counts those that it leaves out", () => {
  const input = { count: 200, text: "界".repeat(1000) };
  const { output, notes } = JSON.parse(run(input, run(input)).stdout);
  expect(output).toBe(2);
  expect(notes.at(-1)).toEqual({ level: "warn", text: `${201 - notes.length} more messages are left out.` });
});
