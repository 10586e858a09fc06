import { join } from "node:path";
import { api, expectRun, programWith, World } from "../support/world";

const world = World.shared();
const name = "renamed";

// `world.up` fails if the app was deleted or created again.
beforeAll(async () => {
  await world.set({
    ...(await world.viaKey()),
    components: ["source-controller", "kustomize-controller"],
    destroy: { drain: true },
  });
  await world.up();
});

test("a change of arguments does not drain", async () => {
  await world.set({ timeout: "4m", destroy: { drain: true, drainTimeout: "5m" } });
  expect(await world.up()).toMatch(/flux-teardown updated/);
});

test("a package with another teardown does not drain", async () => {
  const before = `
    const zlib = require("zlib");
    const steps = require(${JSON.stringify(join(__dirname, "../../dist/bundles/steps.json"))});
    const code = zlib.brotliDecompressSync(Buffer.from(steps.teardown, "base64")) + ";";
    steps.teardown = zlib.brotliCompressSync(code).toString("base64");`;
  await world.set({}, { before });
  expect(await world.up()).toMatch(/flux-teardown updated/);
});

test("a --replace of the teardown does not drain", async () => {
  const [urn] = /urn:pulumi:[^"]*::flux-teardown/.exec(await world.stack.export())!;
  expect(await world.up(`--replace=${urn}`)).toContain("Nothing to remove");
});

test("a rename does not drain", async () => {
  await world.set({}, { name });
  expect(await world.up()).toContain("Nothing to remove");
});

test("protect does not drain", async () => {
  await world.set({}, { name, options: "{ protect: true }" });
  await world.up();
  expect(expectRun(await world.stack.destroy(), false)).toContain("protect");
  await world.expectApp();
});

test("retainOnDelete does not drain", async () => {
  await world.set({}, { name, options: "{ retainOnDelete: true }" });
  await world.up();
  await world.destroy();
  await world.expectApp();
});

test("a claim that another stack has taken does not drain, and the stack that has the claim does", async () => {
  await world.set({}, { name });
  await world.up();
  const other = await world.sandbox.program(programWith({ ...world.args, allow: ["other-owner"] }));
  expectRun(await other.up(), true);
  expect(await world.destroy()).toContain("Nothing to remove");
  await world.expectApp();

  const claim = `${api.namespace()}/configmaps/flux-bootstrap`;
  const { data } = await world.get(claim);
  await world.cluster.patch(claim, { data: { claim: null } });
  expect(expectRun(await other.destroy(), false)).toContain("[drain-refused]");
  await world.expectApp();

  await world.cluster.patch(claim, { data });
  expectRun(await other.destroy(), true);
  expect([await world.get(api.app), await world.get(api.namespace("shop"))]).toEqual([undefined, undefined]);
});
