import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Child } from "../../sandbox";
import { Scope } from "../../sandbox/host/scope";
import { ROOT } from "../../scripts/package/root";

const scope = new Scope();
afterAll(() => scope.close());

const GREEN = { numPassedTests: 3, numFailedTests: 0, numPendingTests: 2, numTodoTests: 1 };

test.each([
  ["skipped tests", GREEN, "6 passed, 0 failed, 6 skipped\n", true],
  [
    "failed tests and files",
    { numFailedTests: 2, numRuntimeErrorTestSuites: 1 },
    "3 passed, 3 failed, 3 skipped\n",
    false,
  ],
  ["a run that wrote no report", undefined, "3 passed, 1 failed, 3 skipped\n", false],
])("CI's totals count %s", async (_, report, stdout, ok) => {
  const cwd = await scope.directory("totals");
  writeFileSync(join(cwd, "first.json"), JSON.stringify(GREEN));
  if (report) writeFileSync(join(cwd, "second.json"), JSON.stringify(report));
  const args = [
    "--require",
    require.resolve("tsx/cjs"),
    join(ROOT, "scripts", "totals.ts"),
    "first.json",
    "second.json",
  ];
  expect(await new Child(process.execPath, args, { cwd }).done).toMatchObject({ stdout, ok });
});
