import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { type GitServer, type Repository, startGitServer } from "../../sandbox";
import { ForgeClient, REST_APIS } from "../../src/forges/api/client";
import { AwaitedPullRequest } from "../../src/forges/api/pull-request";
import { findRegistered, register, revoke } from "../../src/forges/api/registrations";
import type { ForgeAccess, ForgeKind } from "../../src/forges/api/rest-api";
import { describe as describeProblem } from "../../src/lib/failure";
import { retry } from "../../src/lib/retry";
import { pulls } from "../support/forge";

// Gitea is real. GitLab's and GitHub's APIs are stand-ins in front of it.
let git: GitServer;
let repository: Repository;
let count = 0;

beforeAll(async () => (git = await startGitServer()));
afterAll(() => git?.stop());
beforeEach(async () => (repository = await git.createRepository(`fleet-${++count}`, { files: { a: "a" } })));

function clientOf(kind: ForgeKind, access: Partial<ForgeAccess> = {}, name = repository.fullName) {
  const url = {
    gitea: `${git.baseUrl}/api/v1/repos/${name}`,
    gitlab: `${git.baseUrl}/api/v4/projects/${encodeURIComponent(name)}`,
    github: `${git.githubUrl}api/v3/repos/${name}`,
  }[kind];
  return new ForgeClient(
    { kind, url, token: git.token, caCertificate: git.caCertificate, ...access },
    { addSecrets() {} },
  );
}

function retried<T>(work: () => Promise<T>, seconds = 60) {
  const delays: number[] = [];
  const pause = (delay: number) => Promise.resolve(void delays.push(delay));
  return {
    delays,
    result: retry("the forge", { deadline: Date.now() + seconds * 1000, report() {} }, work, { pause }),
  };
}

const errorOf = (promise: Promise<unknown>) =>
  promise.then(
    () => "no error",
    (error) => describeProblem(error.problem),
  );

describe.each(["gitea", "gitlab"] as const)("%s", (kind) => {
  const keyOf = (publicKey: string, canWrite = false, title = "ours") =>
    REST_APIS[kind].deployKey!({ title, publicKey: publicKey.split(" ", 2).join(" ").trim(), canWrite });

  test("the clone URL has the SSH port, also under a former name", async () => {
    const renamed = await repository.rename(`renamed-${count}`);
    expect(await clientOf(kind).repository()).toMatchObject({ sshUrl: renamed.sshUrl, fullName: renamed.fullName });
  });

  test("a key that was added by hand is kept, unless it has other rights", async () => {
    const { publicKey } = await git.newKey();
    const id = await repository.addDeployKey(`${publicKey.trim()} somebody@laptop`);
    expect((await register(clientOf(kind), keyOf(publicKey, true))).id).toBe(String(id));
    expect(await findRegistered(clientOf(kind), keyOf(publicKey))).toBeUndefined();
    await register(clientOf(kind), keyOf(publicKey));
    expect(await repository.deployKeys()).toEqual([expect.objectContaining({ title: "ours", readOnly: true })]);
  });

  test("a key is revoked by its value and never by its title, also twice", async () => {
    const [ours, theirs] = [keyOf((await git.newKey()).publicKey), keyOf((await git.newKey()).publicKey)];
    await register(clientOf(kind), theirs);
    expect(await revoke(clientOf(kind), ours)).toBe(0);
    expect(await repository.deployKeys()).toHaveLength(1);
    expect([await revoke(clientOf(kind), theirs), await revoke(clientOf(kind), theirs)]).toEqual([1, 0]);
    expect(await revoke(clientOf(kind, {}, "sandbox/deleted"), theirs)).toBeUndefined();
  });

  test("dropped connections, 5xx and a lost reply are retried, and make one hook", async () => {
    const hook = REST_APIS[kind].webhook({ url: "https://flux.example.com/hook/a", token: "secret" });
    git.faults.resetConnections(1);
    git.faults.httpStatus(502, 2);
    git.faults.loseReplies(1);
    await retried(() => register(clientOf(kind), hook)).result;
    expect(await clientOf(kind).list("/hooks")).toHaveLength(1);
    expect(git.apiCalls.filter((call) => call.startsWith("POST") && call.includes(repository.name))).toHaveLength(1);
  });

  test("a hook is found on a later page", async () => {
    const hookAt = (path: number) => REST_APIS[kind].webhook({ url: `https://example.com/${path}`, token: "secret" });
    const client = clientOf(kind);
    for (let path = 0; path < 103; path++) await client.call("POST", "/hooks", hookAt(path).body);
    expect(await client.list("/hooks")).toHaveLength(103);
    for (const path of [0, 102]) expect(await findRegistered(client, hookAt(path))).toBeDefined();
  });

  test("each refusal has its code and a remedy", async () => {
    const { rights, tokenSetting } = REST_APIS[kind];
    expect(await errorOf(clientOf(kind, { token: "wrong" }).repository())).toMatch(
      new RegExp(`^\\[token-rejected\\][^]*401[^]*${tokenSetting}`),
    );
    const narrow = await errorOf(clientOf(kind, { token: await git.newToken(["read:user"]) }).repository());
    expect([narrow.slice(0, 14), narrow.endsWith(rights)]).toEqual(["[token-rights]", true]);
    expect(await errorOf(clientOf(kind, {}, "sandbox/missing").repository())).toContain("[repository-not-found]");
    expect(await errorOf(clientOf(kind, { caCertificate: undefined }).repository())).toMatch(
      new RegExp(`^\\[certificate\\][^]*${kind}.caCertificate`),
    );
  });
});

test("a GitLab hook that was switched off counts as missing", async () => {
  const hook = REST_APIS.gitlab.webhook({ url: "https://flux.example.com/hook/off", token: "secret" });
  await register(clientOf("gitlab"), hook);
  git.gitlab.hooks.at(-1)!.alert_status = "disabled";
  expect(await findRegistered(clientOf("gitlab"), hook)).toBeUndefined();
});

describe.each(["gitea", "gitlab", "github"] as const)("on %s", (kind) => {
  const logs: string[] = [];
  const proposal = { head: "flux/prod", base: "main", folder: "prod/flux-system", summary: "Summary: one" };
  const open = (changes: object = {}, client = clientOf(kind)) => {
    const request = new AwaitedPullRequest(client, { ...proposal, ...changes }, { log: (_, text) => logs.push(text) });
    return { request, url: retried(() => request.open("Add Flux v2.8.8 manifests in prod/flux-system")).result };
  };
  beforeEach(() => repository.commit({ b: "b" }, { branch: "flux/prod", push: true }));

  test("a new webhook URL replaces our hook, and leaves another cluster's", async () => {
    const hookAt = (path: string) => REST_APIS[kind].webhook({ url: `https://example.com/${path}`, token: "secret" });
    await register(clientOf(kind), hookAt("other"));
    await register(clientOf(kind), hookAt("new"), await register(clientOf(kind), hookAt("old")));
    const urls = (await clientOf(kind).list("/hooks")).map((hook: any) => hook.config?.url ?? hook.url);
    expect(urls.sort()).toEqual(["https://example.com/new", "https://example.com/other"]);
  });

  test("an open pull request is updated, and keeps what people and other clusters wrote", async () => {
    await repository.commit({ c: "c" }, { branch: "unrelated", push: true });
    await repository.api("POST", "/pulls", { head: "unrelated", base: "main", title: "Unrelated" });
    const url = await open().url;
    await open({ folder: "staging/flux-system", summary: "Summary: staging" }).url;
    const { number, body } = (await pulls(repository)).find(({ html_url }) => html_url === url);
    await repository.api("PATCH", `/pulls/${number}`, { title: "Ticket 12", body: `Approved by ops\n\n${body}` });

    expect(await open({ summary: "```\n@everyone\n/merge" }).url).toBe(url);
    const updated = await repository.api<any>("GET", `/pulls/${number}`);
    expect(updated.title).toBe("Ticket 12");
    expect(updated.body).toMatch(/^Approved by ops\n[^]*````text\n```\n@everyone\n \/merge\n````[^]*Summary: staging/);
    expect(updated.body).not.toContain("Summary: one");
    expect(await pulls(repository)).toHaveLength(2);
  });

  test("a closed pull request ends the wait", async () => {
    const { request, url } = open();
    await url;
    expect(await request.refresh()).toBeUndefined();
    await repository.api("PATCH", "/pulls/1", { state: "closed" });
    expect((await request.refresh())?.message).toContain(`[pull-request-closed] ${await url}`);
  });

  test("a pull request that the forge does not take is left to a person, with the reason", async () => {
    expect(await open({ base: "missing" }).url).toBeUndefined();
    expect(logs.at(-1)).toMatch(/^Open the pull request from flux\/prod to missing yourself.\n\[/);
  });
});

describe("with a server of the test's own", () => {
  async function against<T>(listener: RequestListener, work: (client: ForgeClient) => Promise<T>): Promise<T> {
    const server = createServer(listener);
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/repos/a/b`;
    return work(clientOf("github", { url })).finally(() => server.close().closeAllConnections());
  }
  const inSeconds = (seconds: number) => Date.now() + seconds * 1000;

  test.each([
    [429, () => ({ "retry-after": "30" }), 30],
    [503, () => ({ "retry-after": new Date(inSeconds(40)).toUTCString() }), 40],
    [403, () => ({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Math.floor(inSeconds(50) / 1000)}` }), 50],
    [403, () => ({}), 60],
  ])("%i waits as long as the server asks", async (status, headers, seconds) => {
    let calls = 0;
    const listener: RequestListener = (_, response) =>
      calls++ === 0
        ? response.writeHead(status, headers()).end('{"message":"API rate limit exceeded"}')
        : response.end("{}");
    const delays = await against(listener, async (client) => {
      const { delays, result } = retried(() => client.repository(), 600);
      await result;
      return delays;
    });
    expect(delays.map((delay) => Math.round(delay / 10_000) * 10)).toEqual([seconds]);
  });

  test("a wait past the timeout fails at once", async () => {
    const listener: RequestListener = (_, response) => response.writeHead(429, { "retry-after": "3600" }).end();
    const error = await against(listener, (client) => errorOf(retried(() => client.repository()).result));
    expect(error).toMatch(/\[server-busy\][^]*wait 3600s/);
  });

  test("the token follows no redirect to another server", async () => {
    const calls = git.apiCalls.length;
    const listener: RequestListener = (_, response) =>
      response.writeHead(302, { location: `${git.baseUrl}/api/v1/user` }).end();
    expect(await against(listener, (client) => errorOf(client.repository()))).toContain("[redirected]");
    expect(git.apiCalls).toHaveLength(calls);
  });

  test("a login page is named as that", async () => {
    const error = await against(
      (_, response) => response.end("<html>"),
      (client) => errorOf(client.repository()),
    );
    expect(error).toMatch(/\[forge-refused\][^]*login page/);
  });
});
