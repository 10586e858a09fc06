import { join } from "node:path";
import { DEFAULT_CLI, type ProgramStack, SKIP_CHECKPOINTS } from "../../sandbox";
import { api, expectRun, programWith, World } from "../support/world";

const world = World.shared();
const name = "renamed";
const run = (stack: ProgramStack, [command, ...flags]: string[], env: object = {}) =>
  stack.run([command!, "--yes", "--skip-preview", ...flags], { env: { ...SKIP_CHECKPOINTS, ...env } });

// `world.up` fails if the app was deleted or created again.
beforeAll(async () => {
  await world.set({
    ...(await world.viaKey()),
    components: ["source-controller", "kustomize-controller"],
    destroy: { drain: true },
  });
  await world.up();
});

test("other arguments and a package with another teardown do not drain, and protect blocks a destroy", async () => {
  const before = `
    const zlib = require("zlib");
    const steps = require(${JSON.stringify(join(__dirname, "../../dist/bundles/scripts.json"))});
    const code = zlib.brotliDecompressSync(Buffer.from(steps.teardown, "base64")) + ";";
    steps.teardown = zlib.brotliCompressSync(code).toString("base64");`;
  await world.set({ destroy: { drain: true, drainTimeout: "5m" } }, { before, options: "{ protect: true }" });
  expect(await world.up()).toMatch(/flux-teardown updated/);
  expect(expectRun(await run(world.stack, ["destroy"]), false)).toContain("protect");
  await world.expectApp();
});

test("a --replace of the teardown does not drain", async () => {
  await world.set({});
  await world.up();
  const [urn] = /urn:pulumi:[^"]*::flux-teardown/.exec(await world.stack.export())!;
  expect(await world.up(`--replace=${urn}`)).toContain("Nothing to remove");
});

test("a rename does not drain", async () => {
  await world.set({}, { name });
  expect(await world.up()).toContain("Nothing to remove");
});

test("the destroy of a stack whose takeover has failed removes nothing, and gives the claim back", async () => {
  const claim = async () => (await world.get(`${api.namespace()}/configmaps/flux-bootstrap`)).data;
  const [before, pods] = [await claim(), await world.pods()];
  // The commit waits for a merge that never comes.
  const git = { ...world.args.git, pushBranch: "proposal" };
  const args = { ...world.args, git, interval: "2m", timeout: "15s", allow: ["other-owner"] };
  const other = await world.sandbox.program(programWith(args));
  expect(expectRun(await run(other, ["up"]), false)).toContain("[awaiting-merge]");

  const output = expectRun(await run(other, ["destroy"]), true);
  await world.expectApp();
  expect([await claim(), await world.pods()]).toEqual([before, pods]);
  expect(output).toContain(`It belongs to the stack ${before.owner} again`);
});

describe("without the cluster", () => {
  async function destroy(...flags: string[]) {
    const state = await world.stack.export();
    const undo = world.cluster.faults.cutApi();
    const result = await run(world.stack, ["destroy", ...flags], { FLUX_BOOTSTRAP_FORGET_UNREACHABLE: "true" });
    await undo();
    await world.stack.import(state);
    return result;
  }

  // The oldest CLI lacks the flag.
  (DEFAULT_CLI === "latest" ? test : test.skip)("a destroy that runs the program says how to end", async () => {
    expect(expectRun(await destroy("--run-program"), false)).toContain(
      "FLUX_BOOTSTRAP_FORGET_UNREACHABLE=true pulumi destroy --run-program=false",
    );
    expectRun(await destroy("--run-program=false"), true);
  });

  test("a destroy says what was not drained", async () => {
    expect(expectRun(await destroy(), true)).toMatch(/Nothing was drained.*load balancers.*volumes/);
  });
});

test("after a takeover, the former owner does not drain, and the new one does", async () => {
  const other = await world.sandbox.program(programWith({ ...world.args, allow: ["other-owner"] }));
  expectRun(await run(other, ["up"]), true);
  expect(await world.destroy()).toContain("Nothing to remove");
  await world.expectApp();

  const claim = `${api.namespace()}/configmaps/flux-bootstrap`;
  const { data } = await world.get(claim);
  await world.cluster.patch(claim, { data: { claim: null } });
  expect(expectRun(await run(other, ["destroy"]), false)).toContain("[drain-refused]");
  await world.expectApp();

  await world.cluster.patch(claim, { data });
  expectRun(await run(other, ["destroy"]), true);
  expect([await world.get(api.app), await world.get(api.namespace("shop"))]).toEqual([undefined, undefined]);
});
