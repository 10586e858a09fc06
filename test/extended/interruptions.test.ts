import { interruptEveryStage } from "../support/soak";
import { expectRun, World } from "../support/world";

// SIGKILL, which leaves the most to recover from, is in test/e2e/crashes.test.ts.
const world = World.shared();

test("a token that GitHub refuses is named, with no stack trace", async () => {
  const up = async (env: object) =>
    expectRun(
      await world.stack.run(["up", "--yes", "--skip-preview"], { env: { GITHUB_TOKEN: "stale", ...env } }),
      false,
    );
  const asking = await up({});
  expect(asking).toMatch(/\[github-api\].*\n.*Bad credentials.*\n +Next: /);

  // With an owner, the deploy keys are the first to fail, and the cluster is still being read by then.
  const undo = world.cluster.faults.cutApi();
  const registering = await up({ GITHUB_OWNER: world.repository.fullName.split("/")[0] }).finally(undo);
  expect(registering).toMatch(/deploy-key-1\):\s+error: 1 error occurred:\s+\* .*Bad credentials/);
  for (const output of [asking, registering]) expect(output).not.toMatch(/unhandled exception|\n\s+at /);
});

test.each(["SIGINT", "cut the API"] as const)(
  "%s at each stage in turn, then an up converges with one commit",
  (fault) => interruptEveryStage(world, fault),
);
