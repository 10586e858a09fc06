import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { extended } from "../support/extended";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { api, APP, configMap, expectRun, TWO_CONTROLLERS, World } from "../support/world";

const registry = sharedRegistry();
const withoutGit = { git: undefined, github: undefined };

describe("an install from an artifact", () => {
  const world = World.shared();
  beforeAll(() => world.set(TWO_CONTROLLERS));
  const setOci = (changes: object) => world.set({ ...withoutGit, oci: { ...world.args.oci, ...changes } });
  const push = (name: string, files: object = {}) => registry.push(name, { "shop.yaml": APP, ...files });

  test("a missing tag, a refused login and a missing path are named before any write", async () => {
    await push("fleet:old");
    await world.set({ timeout: "5s" });
    await setOci({ ...ociAccess(registry, "bearer"), tag: "prod" });
    expect(await world.upFails()).toMatch(/\[missing-artifact\].*tag prod/);
    await setOci({ tag: "old", password: "wrong-hunter2" });
    expect(await world.upFails()).toMatch(/^(?![^]*hunter2)[^]*\[credentials-rejected\]/);
    await setOci({ password: registry.password });
    expect(await world.upFails()).toMatch(/\[missing-path\].*clusters\/prod[^]*shop\.yaml/);
    expect(await world.get(api.namespace())).toBeUndefined();
  });

  test("waits for a tag that is about to be pushed, and needs neither git nor ssh", async () => {
    const bin = join(world.sandbox.directory, "only-node");
    mkdirSync(bin);
    symlinkSync(process.execPath, join(bin, "node"));
    await world.set({ path: "./", timeout: "3m" });
    await setOci({ tag: "prod" });
    const running = world.stack.start(["up", "--yes", "--skip-preview"], { env: { PATH: bin } });
    await running.waitForOutput(/for a push/);
    registry.faults.httpStatus(429, 2);
    const digest = await push("fleet:prod");
    const output = expectRun(await running.done, true);

    await world.expectSynced();
    expect(await world.stack.outputs()).toMatchObject({ revision: `prod@${digest}`, commit: digest });
    expect(await world.preview("--expect-no-changes")).toContain(`The tag prod is prod@${digest}`);
    expect(output + (await world.stack.export())).not.toContain(registry.password);
  });

  extended.test("a tag that was pushed again is applied when the update ends", async () => {
    await world.set({ interval: "1h" });
    await world.up();
    const digest = await push("fleet:prod", { "extra.yaml": configMap("extra") });
    await world.up();
    expect(await world.applied()).toBe(`prod@${digest}`);
    await world.expectClean();
  });

  extended.test("an unsigned artifact is refused by Flux and named by us, and a signed one is applied", async () => {
    const signer = await registry.newSigner();
    const before = await world.applied();
    const digest = await push("fleet:signed", { "extra.yaml": `${configMap("extra")}data: { a: b }\n` });
    await setOci({ tag: "signed", verify: { publicKeys: [signer.publicKey] } });
    expect(await world.upFails()).toMatch(new RegExp(`\\[verification-failed\\].*${digest}`));
    expect(await world.applied()).toBe(before);

    await signer.sign(`fleet@${digest}`);
    await world.up();
    expect(await world.applied()).toBe(`signed@${digest}`);
    await world.expectClean();
  });

  test("where only the cluster can log in, the artifact is said to be unchecked, and the guard judges a move", async () => {
    const { username, password, hosts } = registry;
    const login = [`--url=${hosts.bearer}`, `--username=${username}`, `--password=${password}`];
    expectRun(await world.sandbox.flux(["create", "secret", "oci", "theirs", ...login]), true);
    await setOci({ username: undefined, password: undefined, existingSecret: "theirs", verify: undefined });
    expect(await world.up()).toContain("The artifact could not be checked");
    expect(await world.get(api.secret("flux-system-registry"))).toBeUndefined();

    const { tag: former } = world.args.oci;
    await registry.push("fleet:empty", { "README.md": "Nothing\n" });
    await setOci({ tag: "empty" });
    expect(await world.upFails()).toMatch(/only the cluster can log in[^]*\[prune[^]*Deployment\/shop\/shop/);
    await world.expectApp();

    await setOci({ tag: former });
    expect(await world.up()).toContain("Lifted the guard");
  });

  test("a destroy leaves the workload", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.expectApp();
  });
});
