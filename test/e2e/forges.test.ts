import { waitFor } from "../../sandbox";
import { extended } from "../support/extended";
import { hooks, merge, NOTIFYING, pulls, upUntilPullRequest } from "../support/forge";
import { api, configMap, expectRun, PATH, World } from "../support/world";

// GitLab's and GitHub's APIs are stand-ins in front of Gitea. notification-controller is real.
const world = World.shared({}, { cluster: { notificationController: true } });
const run = (command: string, env: object) =>
  world.stack.run([command, "--yes", "--skip-preview"], { env: { ...env } });
const applied = (name: string) => waitFor(name, () => world.get(`/api/v1/namespaces/default/configmaps/${name}`));

describe("GitLab", () => {
  let token: string;

  test("a stack whose generated keys were registered by hand switches over, and the sync never fails", async () => {
    await world.set({ ...NOTIFYING, interval: "1h", github: undefined, git: { url: world.repository.sshUrl } });
    const first = world.stack.start(["up", "--yes", "--skip-preview"]);
    for (const [rights, readOnly] of [["with write access", false] as const, ["read-only", true] as const]) {
      const line = await first.waitForOutput(new RegExp(`deploy key, ${rights}: \\S+ \\S+\\s`));
      await world.repository.addDeployKey(`${line.split(": ")[1].trim()} by-hand`, { readOnly });
    }
    expectRun(await first.done, true);
    const state = async () => [
      await world.repository.deployKeys(),
      await world.repository.head(),
      await world.pods(),
      (await world.get(api.secret())).data,
      (await world.get(api.source())).status.conditions,
    ];
    const before = await state();

    token = await world.git.newToken();
    await world.set(world.viaForge("gitlab", token));
    expect(await world.preview()).not.toContain("did not read Git");
    await world.up();
    expect(await state()).toEqual(before);
  });

  test("a hook brings a push, and the commit gets its status", async () => {
    await world.set({
      gitlab: { ...world.args.gitlab, allowInsecure: true },
      webhook: { url: world.cluster.webhookUrl },
      commitStatus: { token: await world.git.newToken() },
    });
    await world.up();
    await world.expectClean();
    const sha = await world.repository.commit({ [`${PATH}/gitlab.yaml`]: configMap("gitlab") });
    expect(await world.git.gitlab.deliver("Push Hook")).toEqual([200]);
    await applied("gitlab");
    expect(await world.git.gitlab.deliver("Tag Push Hook")).toEqual([200]);
    const status = await waitFor("the status", () => world.git.gitlab.statuses.find((one) => one.sha === sha));
    expect(status).toMatchObject({ name: `program/${world.stack.name}/flux`, status: "success" });
  });

  test("after a timeout, the next update finds the same merge request", async () => {
    await world.set({ git: { pushBranch: "flux/prod" }, sync: { retryInterval: "2m" }, timeout: "8s" });
    const output = await world.upFails();
    const [first] = await pulls(world.repository);
    expect(output).toContain(`[awaiting-merge] merge ${first.html_url} `);

    await world.set({ sync: { retryInterval: "3m" }, timeout: "3m" });
    const { request, done } = await upUntilPullRequest(world);
    expect(request.number).toBe(first.number);
    expect(request.body).toContain("retryInterval: 3m");
    await merge(world.repository, request.number, "squash");
    expectRun(await done, true);
    await world.expectSynced();
  });

  test("when a leaked token is revoked together with a rotation, the run says how to revoke the old keys", async () => {
    const leaked = token;
    token = await world.git.newToken();
    await world.git.revokeToken(leaked);
    await world.set({ keyGeneration: 2, gitlab: { ...world.args.gitlab, token } });
    const output = await world.upFails();
    expect(output).toMatch(/\[token-rejected\][^]*as FLUX_BOOTSTRAP_REVOKE_TOKEN/);
    expect(output).not.toContain(leaked);
    expectRun(await run("up", { FLUX_BOOTSTRAP_REVOKE_TOKEN: token }), true);
    expect((await world.repository.deployKeys()).map(({ title }) => title.includes("generation 2"))).toEqual([
      true,
      true,
    ]);
    expect(await world.git.gitlab.deliver("Push Hook")).toEqual([200]);
  });

  extended.test("a token from the environment stays out of the state, so another one previews no change", async () => {
    await world.set({ gitlab: { ...world.args.gitlab, token: undefined } });
    expect(await world.upFails()).toContain("[token-rejected] there is no token for GitLab's API");
    expectRun(await run("up", { GITLAB_TOKEN: token }), true);
    expect(expectRun(await world.stack.run(["stack", "export", "--show-secrets"]), true)).not.toContain(token);
    const env = { GITLAB_TOKEN: await world.git.newToken() };
    expectRun(await world.stack.run(["preview", "--expect-no-changes"], { env }), true);
  });

  test("a destroy leaves no key and no hook, also after the project has moved", async () => {
    world.repository = await world.repository.rename("moved");
    expectRun(await run("destroy", { GITLAB_TOKEN: token }), true);
    expect([await world.repository.deployKeys(), world.git.gitlab.hooks]).toEqual([[], []]);
    await world.namespaceGone();
  });
});

describe("GitHub", () => {
  test("the provider's token opens the pull request and makes the hook", async () => {
    const { github, git } = world.viaGitHub();
    await world.set({ gitlab: undefined, github, git: { ...git, pushBranch: "flux/prod" }, commitStatus: undefined });
    const { request, done } = await upUntilPullRequest(world);
    await merge(world.repository, request.number, "merge");
    expectRun(await done, true);
    await world.expectSynced();
    await world.repository.commit({ [`${PATH}/github.yaml`]: configMap("github") }, { push: true });
    await applied("github");
    await world.expectClean();
  });

  test("without webhook, the hook and the Receiver go", async () => {
    await world.set({ webhook: undefined });
    await world.up();
    expect(await hooks(world.repository)).toEqual([]);
    await waitFor(
      "the Receiver to go",
      async () => (await world.cluster.kubectl("get", "receivers", "-A", "-o", "name")) === "",
    );
    expect(await world.get(api.secret("flux-system-webhook"))).toBeUndefined();
  });
});
