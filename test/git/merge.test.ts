import { type GitServer, startGitServer } from "../../sandbox";
import { mergeInto } from "../../src/git/merge";
import { Repository } from "../../src/git/repository";
import { Tree } from "../../src/git/tree";

let git: GitServer;
let count = 0;
beforeAll(async () => (git = await startGitServer()));
afterAll(() => git?.stop());

async function setUp() {
  const repo = await git.createRepository(`fleet-${++count}`, { files: { "a.yaml": "1\n2\n3\n4\n5\n" } });
  const remote = { transport: "http", url: repo.httpUrl, bearerToken: git.token } as const;
  const merge = (ref: string) =>
    Repository.use({ remote }, { deadline: Date.now() + 60_000, report() {} }, async (clone) => {
      const { tree, messages } = await mergeInto(clone, "main", ref);
      return { text: await new Tree(clone, tree).read("a.yaml"), messages };
    });
  return { repo, merge };
}

test("a branch from far back is merged line by line, and brings only its own messages", async () => {
  const { repo, merge } = await setUp();
  await repo.commit({ old: "" }, { message: "Allow-Prune: Namespace/old" });
  await repo.commit({ "a.yaml": "one\n2\n3\n4\n5\n" }, { branch: "request", message: "Ours" });
  await repo.commit({ "a.yaml": "1\n2\n3\n4\nfive\n" });
  for (let index = 0; index < 40; index++) await repo.commit({ counter: String(index) });
  expect(await merge("request")).toEqual({ text: "one\n2\n3\n4\nfive\n", messages: "Ours" });
});

test("a request that is merged already changes nothing", async () => {
  const { repo, merge } = await setUp();
  const first = (await repo.head())!;
  await repo.commit({ "a.yaml": "new\n" });
  expect(await merge(first)).toEqual({ text: "new\n", messages: "" });
});

test("a missing ref and a history of its own are named", async () => {
  const { repo, merge } = await setUp();
  await expect(merge("refs/pull/9/head")).rejects.toThrow("[missing-ref] the repository has no refs/pull/9/head");
  await expect(merge("1".repeat(40))).rejects.toThrow("[missing-ref]");
  const orphan = await repo.git(["commit-tree", "-m", "Orphan", "main^{tree}"]);
  await repo.git(["branch", "orphan", orphan.trim()]);
  await expect(merge("orphan")).rejects.toThrow("[merge-conflict] orphan shares no history with branch main");
});
