import { api, expectRun, World } from "../support/world";

const world = World.shared();

beforeAll(() => world.set({ components: ["source-controller", "kustomize-controller"] }));

describe("in an organization that has disabled deploy keys", () => {
  const up = () => world.stack.run(["up", "--yes", "--skip-preview"], { env: { GITHUB_OWNER: world.git.username } });

  test.each([
    ["shown", /error: \[deploy-keys-disabled\]/],
    ["hidden", /\[deploy-keys-disabled\][^]*422/],
  ] as const)("a run names both ways out when the setting is %s to the token", async (setting, expected) => {
    const undo = world.git.faults.disableDeployKeys(setting);
    const output = expectRun(await up().finally(undo), false);
    expect(output).toMatch(expected);
    expect(output).toMatch(/Enable deploy keys.*git\.githubApp/);
    expect(await world.get(api.namespace())).toBeUndefined();
  });

  test("the push token does not go to the cluster, which needs a token of its own", async () => {
    const undo = world.git.faults.disableDeployKeys("shown");
    const http = { password: world.git.token, allowInsecure: true };
    await world.set({ git: { http } });
    expect(expectRun(await up(), false)).toMatch(/\[deploy-keys-disabled\][^]*sync\.http\.password to a read-only one/);
    await world.set({ sync: { http } });
    expectRun(await up().finally(undo), true);
    await world.expectSynced();
    expect(await world.repository.deployKeys()).toEqual([]);
  });

  test("once they are enabled, the install moves from the token to two deploy keys", async () => {
    await world.set({ ...world.viaGitHub(), sync: undefined });
    await world.up();
    expect(await world.repository.deployKeys()).toHaveLength(2);
  });
});
