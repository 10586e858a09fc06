import { waitFor } from "../../sandbox";
import { publicKeyOf } from "../../src/git/ssh/key";
import { extended } from "../support/extended";
import { hooks, merge, NOTIFYING, pulls, upUntilPullRequest } from "../support/forge";
import { api, configMap, expectRun, FOLDER, PATH, World } from "../support/world";

// The real Gitea and the real notification-controller.
const world = World.shared({}, { cluster: { notificationController: true } });
const NAME = 'prod "eu" \\ " + event.reason';
const SECRET_VARIABLE = "hunter2-in-a-variable";
const notification = (plural: string, version = "v1beta3") =>
  `/apis/notification.toolkit.fluxcd.io/${version}/namespaces/flux-system/${plural}/flux-bootstrap`;
let statusToken: string;

const keys = async () => (await world.repository.deployKeys()).sort((a, b) => +a.readOnly - +b.readOnly);
const statuses = (sha: string) => world.repository.api<any[]>("GET", `/commits/${sha}/statuses`);

/** With an interval of an hour, only the webhook can bring the commit in time. */
async function expectPushApplied(name: string): Promise<string> {
  const sha = await world.repository.commit({ [`${PATH}/${name}.yaml`]: configMap(name) }, { push: true });
  await waitFor(`ConfigMap ${name}`, () => world.get(`/api/v1/namespaces/default/configmaps/${name}`));
  return sha;
}

beforeAll(async () => {
  statusToken = await world.git.newToken(["write:repository"]);
  await world.set({
    ...NOTIFYING,
    ...world.viaForge("gitea", await world.git.newToken(["write:repository"])),
    interval: "1h",
    webhook: { url: world.cluster.webhookUrl },
    commitStatus: { token: statusToken, name: NAME },
    variables: { secrets: { PASSWORD: SECRET_VARIABLE } },
  });
});

describe("on a protected branch", () => {
  beforeAll(() => world.repository.protect());
  afterAll(() => world.repository.api("DELETE", "/branch_protections/main"));

  test("a first preview writes nothing to the forge", async () => {
    await world.preview();
    expect(world.git.apiCalls.filter((call) => !call.startsWith("GET "))).toEqual([]);
  });

  test("a push is refused with both ways on, and a lost reply makes no second key", async () => {
    world.git.faults.loseReplies(2);
    expect(await world.upFails()).toMatch(/\[protected-branch\][^]*git\.pushBranch.*push allowlist/);
    expect(world.git.faults.pending()).toBe(0);
    expect((await keys()).map(({ readOnly }) => readOnly)).toEqual([false, true]);
  });

  test("a pull request that is closed fails the run", async () => {
    await world.set({ git: { pushBranch: "flux/prod" } });
    const { request, done } = await upUntilPullRequest(world);
    await world.repository.api("PATCH", `/pulls/${request.number}`, { state: "closed" });
    expect(expectRun(await done, false)).toContain(`[pull-request-closed] ${request.html_url} was closed`);
  });

  test("a squashed pull request bootstraps Flux from the token alone", async () => {
    const { request, done } = await upUntilPullRequest(world);
    expect(request.title).toBe(`Add Flux v2.8.8 manifests in ${FOLDER}`);
    expect(request.body).toContain(`add ${FOLDER}/gotk-sync.yaml`);
    for (const text of [world.cluster.server, SECRET_VARIABLE, statusToken]) expect(request.body).not.toContain(text);
    await merge(world.repository, request.number, "squash");
    expectRun(await done, true);
    await world.expectSynced();
    await world.expectClean();
  });

  test("the next change is proposed without a conflict, although the squashed branch was left", async () => {
    await world.set({ sync: { retryInterval: "2m" } });
    const { request, done } = await upUntilPullRequest(world);
    expect(await world.repository.isAncestor("refs/heads/main", "refs/heads/flux/prod")).toBe(true);
    await merge(world.repository, request.number, "rebase");
    expectRun(await done, true);
    await world.expectSynced();
    expect(await pulls(world.repository)).toEqual([]);
  });
});

test("the cluster has the read-only key and the status token, and the state has no token in the clear", async () => {
  const [, sync] = await keys();
  expect(sync.key).toContain(publicKeyOf({ privateKey: (await world.secretValue("identity"))! }));
  const secrets = (await world.get("/api/v1/secrets")).items.flatMap(({ data = {} }: any) => Object.values(data));
  expect(secrets).toContain(btoa(statusToken));
  expect(secrets).not.toContain(btoa(world.args.gitea.token));
  const state = await world.stack.export();
  for (const token of [world.args.gitea.token, statusToken, await world.secretValue("token", "flux-system-webhook")])
    expect(state).not.toContain(token);
});

test("a push is applied by way of the webhook, and its commit gets a status", async () => {
  const { webhookPath, webhookService } = await world.stack.outputs();
  expect((await world.get(notification("receivers", "v1"))).status.webhookPath).toBe(webhookPath);
  expect(await world.get(`${api.namespace()}/services/${String(webhookService)}`)).toBeDefined();
  const sha = await expectPushApplied("pushed");
  const status = await waitFor("the status", async () => (await statuses(sha)).find((one) => one.status === "success"));
  expect(status.context).toBe(NAME);
});

test("a commit that Flux cannot apply gets a failure", async () => {
  const sha = await world.repository.commit({ [`${PATH}/bad.yaml`]: configMap("bad", "nowhere") }, { push: true });
  await waitFor("the status", async () => (await statuses(sha)).find((one) => one.status === "failure"));
  const mended = await world.repository.commit({ [`${PATH}/bad.yaml`]: null }, { push: true });
  await waitFor("Flux to recover", async () => (await world.applied()).endsWith(mended));
});

test("a plain up registers a deleted key and a disabled hook again, and a new token changes no other key", async () => {
  const [push, sync] = await keys();
  await world.repository.removeDeployKey(sync.id);
  await world.repository.api("PATCH", `/hooks/${(await hooks(world.repository))[0].id}`, { active: false });
  const preview = await world.preview("--diff");
  expect(preview).toContain("Gitea has no working webhook for this cluster");
  expect(await keys()).toEqual([push]);

  await world.set({ gitea: { ...world.args.gitea, token: await world.git.newToken(["write:repository"]) } });
  await world.up();
  expect(await keys()).toEqual([push, expect.objectContaining({ key: sync.key, readOnly: true })]);
  expect(await hooks(world.repository)).toEqual([expect.objectContaining({ active: true })]);
  await expectPushApplied("repaired");
  await world.expectClean();
});

test("keyGeneration rotates both keys and the webhook's token, and leaves what is not ours", async () => {
  const [before, [hook]] = [await keys(), await hooks(world.repository)];
  // Another cluster's key may have any title.
  const other = { title: before[1].title.replace(/, \S+\)$/, ")"), key: (await world.git.newKey()).publicKey };
  await world.repository.api("POST", "/keys", other);
  await world.set({ keyGeneration: 2 });
  await world.up();
  const after = (await keys()).filter(({ title }) => title !== other.title);
  expect(after.map(({ title }) => /\((\w+), generation 2/.exec(title)?.[1])).toEqual(["push", "sync"]);
  for (const { key } of before) expect(after.map((one) => one.key)).not.toContain(key);
  const urls = (await hooks(world.repository)).map(({ config }) => config.url);
  expect(urls).toEqual([world.cluster.webhookUrl + String((await world.stack.outputs()).webhookPath)]);
  expect(urls).not.toContain(hook.config.url);
  await expectPushApplied("rotated");
  expect(await keys()).toHaveLength(3);
});

test("replacing the resources of a key that is gone and of the hook leaves both registered", async () => {
  await world.repository.removeDeployKey((await keys()).find(({ title }) => title.includes("(sync, generation 2"))!.id);
  await world.up("--replace", "**flux-sync-deploy-key-2", "--replace", "**flux-webhook-2");
  expect(await keys()).toHaveLength(3);
  await expectPushApplied("replaced");
});

extended.test("a renamed repository keeps its keys, and another repository is refused", async () => {
  const [before, { gitea }] = [await keys(), world.args];
  await world.set(world.viaForge("gitea", gitea.token, await world.git.createRepository("other")));
  expect(await world.upFails()).toMatch(/\[repository-changed\][^]*Raise keyGeneration/);
  world.repository = await world.repository.rename("renamed");
  await world.set(world.viaForge("gitea", gitea.token));
  await world.up();
  expect(await keys()).toEqual(before);
});

extended.test("the webhook brings a tag too", async () => {
  await world.repository.push((await world.repository.head())!, "refs/tags/v1.0.0");
  await world.set({ git: undefined, sync: { ref: { semver: "1.x" } } });
  await world.up();
  const sha = await world.repository.commit({ [`${PATH}/tagged.yaml`]: configMap("tagged") });
  await world.repository.push(sha, "refs/tags/v1.1.0");
  await waitFor("the tag", async () => (await world.applied()) === `v1.1.0@sha1:${sha}`);
  await waitFor("the status", async () => (await statuses(sha)).find((one) => one.status === "success"));
});

test("the forge's own token, or one that it rejects, is refused for statuses before any write", async () => {
  await world.set({ commitStatus: { token: world.args.gitea.token } });
  expect(expectRun(await world.stack.preview(), false)).toContain(
    "[status-token] commitStatus.token is the token that",
  );
  await world.set({ commitStatus: { token: "0123456789abcdef" } });
  expect(await world.upFails()).toMatch(/\[status-token\] for commitStatus, \S+ does not accept the token/);
  expect(await world.secretValue("token", "flux-system-commit-status")).toBe(statusToken);
});

test("without commitStatus, its objects and its token leave the cluster", async () => {
  await world.set({ commitStatus: undefined });
  await world.up();
  expect(await hooks(world.repository)).toHaveLength(1);
  for (const path of [notification("providers"), notification("alerts"), api.secret("flux-system-commit-status")])
    await waitFor(`${path} to go`, async () => (await world.get(path)) === undefined);
});

test("a destroy leaves no key and no hook of ours, although one key is gone already", async () => {
  const ours = (await keys()).filter(({ title }) => title.includes("generation 2"));
  await world.repository.removeDeployKey(ours[0].id);
  await world.destroy();
  expect((await keys()).map(({ title }) => title)).toEqual([expect.stringContaining("generation 1")]);
  expect(await hooks(world.repository)).toEqual([]);
  await world.expectNoFlux();
  await world.namespaceGone();
  await world.expectApp();
});
