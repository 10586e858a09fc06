import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { program, type Repository as Hosted, run } from "../../../sandbox";
import { relay } from "../../../sandbox/host/http";
import { collectBuildInputs } from "../../../src/flux/build/inputs";
import type { ArtifactRules } from "../../../src/flux/build/source-ignore";
import { EMPTY_KUSTOMIZATION } from "../../../src/flux/render/kustomization";
import { defaultFiles } from "../../../src/flux/render/managed-files";
import { changesToRemove } from "../../../src/sources/git/changes";
import { readBranch } from "../../../src/sources/git/read";
import { gitSource } from "../../../src/sources/git/source";
import type { SourceStateRequest } from "../../../src/sources/source";
import { isAtOrAfter } from "../../../src/git/history";
import { commitAndPush, resolveBase } from "../../../src/git/push";
import { Repository } from "../../../src/git/repository";
import type { Manifest } from "../../../src/kube/object";
import { parseManifests } from "../../../src/kube/parse-manifests";
import { locate } from "../../../src/gates/diagnosis/locate";
import {
  AUTHOR,
  bootstrap,
  configMap,
  MANAGED_FILES,
  editOf,
  FOLDER,
  OUR_FILES,
  problemOf,
  useGitServer,
  visit,
} from "../../support/git";
import { deployment, yamlOf } from "../../support/releases";
import { serve } from "../../support/servers";

const git = useGitServer();
const scratch = mkdtempSync(join(tmpdir(), "commits-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const OVERLAY = `${FOLDER}/kustomization.yaml`;
const ROOT = "clusters/prod/kustomization.yaml";
const PATCH = { patch: "- op: remove\n  path: /spec/replicas", target: { kind: "Deployment" } };
const listing = (...resources: string[]) =>
  `${EMPTY_KUSTOMIZATION}resources:\n${resources.map((name) => `  - ${name}\n`).join("")}`;
const REMOVAL = { changes: (tree: Parameters<typeof changesToRemove>[0]) => changesToRemove(tree, MANAGED_FILES) };

/** Commits entries that are not plain files, as `[mode, path]`. A path may be in Git's quoted form. */
async function commitEntries(repo: Hosted, entries: [string, string][]) {
  const lines = entries.map(([mode, path]) =>
    mode === "160000" ? `M ${mode} ${"1".repeat(40)} ${path}` : `M ${mode} inline ${path}\ndata 6\n../out`,
  );
  const head = ["commit refs/heads/main", "committer A <a@example.com> 1 +0000", "data 0", `from ${await repo.head()}`];
  await repo.git(["fast-import", "--quiet"], `${[...head, ...lines].join("\n")}\n`);
}

const changedBy = async (repo: Hosted, commit = "main") =>
  (await repo.git(["diff-tree", "-r", "-z", "--name-only", `${commit}^`, commit])).split("\0").filter(Boolean);

describe("committing and pushing", () => {
  test("makes one commit, and none the second time", async () => {
    const { repo, endpoint } = await git.create();
    const { state, commit } = await bootstrap(endpoint, { author: { ...AUTHOR, appendix: "[ci skip]" } });
    expect(state).toBe("pushed");
    expect(await repo.log()).toMatchObject([
      { sha: commit, subject: "Add Flux", body: "[ci skip]", author: "Flux <flux@example.com>" },
      { subject: "Initial commit" },
    ]);
    expect(await changedBy(repo)).toEqual(OUR_FILES);
    expect(await repo.read(OVERLAY)).toBe(
      `${EMPTY_KUSTOMIZATION}resources:\n- gotk-components.yaml\n- gotk-sync.yaml\n`,
    );
    expect(await bootstrap(endpoint)).toEqual({ state: "found", commit });
  });

  test("accepts Terraform's order of objects and tolerations, and CRLF, but not another release", async () => {
    const tolerating = (name: string, keys: string[]): Manifest => ({
      ...deployment(name),
      spec: { template: { spec: { tolerations: keys.map((key) => ({ key, operator: "Exists" })) } } },
    });
    const components = (names: string[], keys: string[]) =>
      `# Flux Version: v2.8.8\n${yamlOf(...names.map((name) => tolerating(name, keys)))}`;
    const theirs = components(["kustomize", "source"], ["a", "b"]).replaceAll("\n", "\r\n");
    const ours = components(["source", "kustomize"], ["b", "a"]);
    const { endpoint } = await git.create(defaultFiles({ ...MANAGED_FILES, components: theirs }));
    expect((await bootstrap(endpoint, { managedFiles: { components: ours } })).state).toBe("found");
    expect((await bootstrap(endpoint, { managedFiles: { components: ours.replace("8.8", "8.9") } })).state).toBe(
      "pushed",
    );
  });

  test("starts an empty repository, at its root too", async () => {
    const { repo, endpoint } = await git.create({});
    await bootstrap(endpoint, { managedFiles: { path: "" }, author: { name: "Flux", email: "" } });
    expect(await repo.log()).toMatchObject([{ author: "Flux <>" }]);
    expect(await repo.files()).toEqual(OUR_FILES.map((path) => path.replace("clusters/prod/", "")));
  });

  test("starts a missing branch from the tracked one, or else the default one", async () => {
    const { repo, endpoint } = await git.create({ "default.txt": "" }, "master");
    await repo.commit({ "tracked.txt": "" }, { branch: "tracked" });
    await bootstrap(endpoint, { branch: "a", startFrom: "tracked" });
    await bootstrap(endpoint, { branch: "b", startFrom: "deleted" });
    expect(await repo.files("a")).toEqual([...OUR_FILES, "default.txt", "tracked.txt"]);
    expect(await repo.files("b")).toEqual([...OUR_FILES, "default.txt"]);
    expect(await bootstrap(endpoint, { branch: "c", startFrom: "a" })).toEqual({
      state: "pushed",
      commit: await repo.head("a"),
    });
    expect(await problemOf(bootstrap(endpoint, { branch: "a/below" }))).toMatchObject({ code: "push-declined" });
  });

  test("leaves modes, symlinks, submodules and odd names as they are", async () => {
    const { repo, endpoint } = await git.create({ ".gitattributes": "* text eol=crlf\n", ".gitignore": "*.yaml\n" });
    const odd = ['"caf\\351"', '"line\\nbreak"', "-rf", "prod.txt", "prod-x/a", "prod0", "ü"];
    await commitEntries(repo, [
      ["100755", "clusters/run.sh"],
      ["120000", "clusters/prod/link"],
      ["160000", "clusters/vendor"],
      ...odd.map((name): [string, string] => ["100644", name.replace(/^"?/, "$&clusters/")]),
    ]);
    await bootstrap(endpoint);
    expect(await changedBy(repo)).toEqual(OUR_FILES);
    expect(await repo.read(OUR_FILES[0]!)).toBe(MANAGED_FILES.components);
    await expect(repo.git(["fsck", "--strict", "--no-dangling"])).resolves.toBe("");
  });

  test("stops at a symlink, a submodule, a file or a folder in the way", async () => {
    const { repo, endpoint } = await git.create();
    const obstacles: [string, string][] = [
      ["120000", "a"],
      ["160000", "b/flux-system"],
      ["100644", "c"],
      ["120000", "d/flux-system/kustomization.yaml"],
      ["100644", "e/flux-system/gotk-sync.yaml/inside"],
    ];
    await commitEntries(repo, obstacles);
    const head = await repo.head();
    for (const [, path] of obstacles) {
      expect(await problemOf(bootstrap(endpoint, { managedFiles: { path: path[0] } }))).toMatchObject({
        code: "path-blocked",
        cause: expect.stringContaining(`${path.replace("/inside", "")} is a `),
      });
    }
    expect(await repo.head()).toBe(head);
  });

  test("takes branches, paths and messages as text", async () => {
    const { repo } = await git.create();
    await repo.addDeployKey(git.key.publicKey);
    const marker = join(scratch, "ran");
    const branch = `x/--force;$(touch\${IFS}${marker})'"`;
    const path = `constructor/--all/:(glob)* $(touch ${marker}) \`id\``;
    const author = { name: "--help $(id)", email: "-a@example.com", appendix: `# -F ${marker}\n\n$(touch ${marker})` };
    await bootstrap(git.ssh(repo), { branch, managedFiles: { path }, author, subject: async () => "--amend" });
    expect(await repo.files(branch)).toContain(`${path}/flux-system/gotk-sync.yaml`);
    expect((await repo.log(branch))[0]).toMatchObject({
      subject: "--amend",
      body: author.appendix,
      author: "--help $(id) <-a@example.com>",
    });
    expect(existsSync(marker)).toBe(false);
  });
});

describe("rivals", () => {
  test("a lost race is built again on the winner", async () => {
    const { repo, endpoint } = await git.create();
    git.server.faults.pushRace(repo, 2);
    const report = jest.fn();
    await bootstrap(endpoint, { report });
    expect((await repo.log()).map(({ subject }) => subject)).toEqual([
      "Add Flux",
      "Win a push race",
      "Win a push race",
      "Initial commit",
    ]);
    expect(report.mock.calls).toEqual(Array(2).fill([expect.stringContaining("somebody else pushed first")]));
  });

  test("20 pushers race and all succeed, in a repository that starts empty", async () => {
    const { repo, endpoint } = await git.create({});
    const lines: string[] = [];
    const context = { deadline: Date.now() + 500_000, report: (line: string) => lines.push(line) };
    const pushes = Array.from({ length: 20 }, (_, index) => {
      const edit = editOf({ managedFiles: { path: `clusters/${index}` } });
      return Repository.retry("the branch", endpoint, context, (clone) =>
        commitAndPush(clone, { branch: "main", author: AUTHOR }, edit),
      );
    });
    const landed = await Promise.all(pushes);
    expect((await repo.log()).map(({ sha }) => sha).sort()).toEqual(landed.map(({ commit }) => commit).sort());
    expect(await repo.files()).toHaveLength(60);
    expect(lines.length).toBeGreaterThanOrEqual(19);
  });
});

describe("a protected branch", () => {
  test("stops the push at once, and is reached through a side branch", async () => {
    const { repo, endpoint } = await git.create();
    await repo.protect();
    const report = jest.fn();
    const problem = await problemOf(bootstrap(endpoint, { report }));
    expect(problem).toMatchObject({ code: "protected-branch", remedy: expect.stringContaining("git.pushBranch") });
    expect(problem.evidence?.join()).toContain("protected branch main");
    expect(report).not.toHaveBeenCalled();

    const proposed = await bootstrap(endpoint, { pushBranch: "flux" });
    expect(proposed).toEqual({
      state: "proposed",
      branch: "flux",
      commit: await repo.head("flux"),
      subject: "Add Flux",
    });
    await repo.commit({ "meanwhile.txt": "" });
    expect(await bootstrap(endpoint, { pushBranch: "flux" })).toEqual(proposed);

    const revised = { pushBranch: "flux", managedFiles: { patches: [PATCH] } };
    await bootstrap(endpoint, revised);
    expect((await repo.log("flux"))[1]?.sha).toBe(proposed.commit);
    const merge = await repo.merge("flux");
    expect(await bootstrap(endpoint, revised)).toEqual({ state: "found", commit: merge });
  });

  test.each([
    ["starts again after a squash", {}],
    ["is kept after a squash if it holds more", { "later.txt": "Somebody's" }],
  ])("its side branch %s", async (_, later) => {
    const { repo, endpoint } = await git.create();
    await bootstrap(endpoint, { pushBranch: "flux" });
    await repo.commit(defaultFiles(MANAGED_FILES));
    await repo.commit({ "meanwhile.txt": "" });
    const isKept = Object.keys(later).length > 0;
    const parent = isKept ? await repo.commit(later, { branch: "flux" }) : await repo.head();
    await bootstrap(endpoint, { pushBranch: "flux", managedFiles: { patches: [PATCH] } });
    expect((await repo.log("flux"))[1]?.sha).toBe(parent);
  });

  test("is only verified when pushing is off", async () => {
    const { repo, endpoint } = await git.create();
    expect(await problemOf(bootstrap(endpoint, { pushBranch: false }))).toMatchObject({
      code: "files-differ",
      evidence: OUR_FILES.map((path) => `differs: ${path}`),
    });
    const commit = await repo.commit(defaultFiles(MANAGED_FILES));
    expect(await bootstrap(endpoint, { pushBranch: false })).toEqual({ state: "found", commit });
  });
});

describe("kustomizations", () => {
  const managedFiles = { patches: [PATCH], rootResources: ["apps"] };

  test("ours are written whole and removed whole", async () => {
    const { repo, endpoint } = await git.create({});
    await bootstrap(endpoint, { managedFiles });
    for (const [path, text] of Object.entries(defaultFiles({ ...MANAGED_FILES, ...managedFiles }))) {
      expect(await repo.read(path)).toBe(text);
    }
    await bootstrap(endpoint, REMOVAL);
    expect(await repo.files()).toEqual([]);
    expect((await bootstrap(endpoint, REMOVAL)).state).toBe("found");
  });

  test("hand-written ones get our entries, and are as they were after removal", async () => {
    const files = {
      [ROOT]: `# Ours.\n${listing("infra")}`,
      [OVERLAY]: `${listing("./gotk-components.yaml", "gotk-sync.yaml")}patches:\n  - path: mine.yaml # Keep.\n`,
    };
    const { repo, endpoint } = await git.create(files);
    await bootstrap(endpoint, { managedFiles });
    expect(await repo.read(ROOT)).toMatch(/ {2}- flux-system\n {2}- apps\n.*END.*\n {2}- infra\n$/);
    expect(await repo.read(OVERLAY)).toMatch(/op: remove.*- path: mine.yaml # Keep.\n$/s);
    await bootstrap(endpoint, REMOVAL);
    expect(await repo.files()).toEqual([OVERLAY, ROOT]);
    for (const [path, text] of Object.entries(files)) expect(await repo.read(path)).toBe(text);
  });

  test.each([
    [OVERLAY, "bad-kustomization"],
    [ROOT, "bad-kustomization"],
    [`${FOLDER}/gotk-sync.yaml`, "bad-manifests"],
  ])("%s is refused if it is not UTF-8, and never rewritten", async (path, code) => {
    const { repo, endpoint } = await git.create({ [path]: "# Valid, but odd: \uFFFD\n" });
    await bootstrap(endpoint, { managedFiles });
    expect(await repo.read(path)).toContain("odd: \uFFFD\n");

    const commit = [
      "commit refs/heads/main",
      "committer A <a@example.com> 1 +0000",
      "data 0",
      `from ${await repo.head()}`,
    ];
    const stream = [...commit, `M 100644 inline ${path}`, "data <<END", "# Ours", "# Café", "END", ""].join("\n");
    execFileSync("git", ["-C", repo.directory, "fast-import", "--quiet"], { input: Buffer.from(stream, "latin1") });
    const head = await repo.head();
    for (const attempt of [{ managedFiles }, REMOVAL]) {
      expect(await problemOf(bootstrap(endpoint, attempt))).toMatchObject({
        code,
        cause: `line 2 of ${path} is not UTF-8`,
      });
    }
    expect(await repo.head()).toBe(head);
  });

  test("a new one lists the manifests that the folder already holds", async () => {
    const { repo, endpoint } = await git.create({
      [`${FOLDER}/alerts.yaml`]: configMap("alerts"),
      [`${FOLDER}/values.yaml`]: "replicas: 2\n",
      [`${FOLDER}/base/kustomization.yaml`]: listing("a.yaml"),
      [`${FOLDER}/base/a.yaml`]: configMap("a"),
      [`${FOLDER}/loose/b.yaml`]: configMap("b"),
    });
    await bootstrap(endpoint);
    expect(await repo.read(OVERLAY)).toContain("- gotk-sync.yaml\n- alerts.yaml\n- base\n- loose/b.yaml\n");
  });
});

test("readBranch says what a commit would do, and makes none", async () => {
  const { repo, endpoint } = await git.create({ "clusters/prod/app.yaml": configMap("app") });
  const look = (branch = "main", request: Partial<SourceStateRequest> = {}) =>
    visit(endpoint, (repository) => readBranch(repository, branch, { managedFiles: MANAGED_FILES, ...request }));
  expect(await look("new")).toEqual({
    missingRef: "branch new",
    changes: OUR_FILES.map((path) => ({ path, action: "add" })),
  });
  expect(await repo.head("new")).toBeUndefined();
  expect(
    await visit(endpoint, async (repository) =>
      locate((await resolveBase(repository, "main")).tree, "clusters/prod", { kind: "ConfigMap", name: "app" }, {}),
    ),
  ).toEqual(["Defined in clusters/prod/app.yaml", expect.stringContaining("Flux applies every YAML file")]);

  await repo.commit({
    ...defaultFiles(MANAGED_FILES),
    ".sourceignore": "/*\n",
    [ROOT]: listing("app.yaml"),
    [OVERLAY]: `${listing("gotk-components.yaml", "gotk-sync.yaml")}patches:\n  - path: mine.yaml\n`,
    [`${FOLDER}/mine.yaml`]: configMap("sync"),
  });
  const { overlay = {}, ...rest } = await look();
  expect(rest).toMatchObject({ missingRef: undefined, changes: [], version: "v2.8.8", rootWithoutFlux: ROOT });
  expect(Object.keys(overlay).sort()).toEqual([...OUR_FILES, `${FOLDER}/mine.yaml`]);
});

test("isAtOrAfter takes our commit and what follows it on the branch, and nothing else", async () => {
  const { repo, endpoint } = await git.create();
  const before = (await repo.head())!;
  const beside = await repo.commit({ side: "" }, { branch: "side" });
  const ours = await repo.commit({ ours: "" });
  const elsewhere = await repo.commit({ other: "" }, { branch: "other" });
  const after = await repo.merge("side");
  const verdicts = await visit(endpoint, async (repository) => {
    const result: Record<string, boolean> = {};
    for (const [name, candidate] of Object.entries({ before, beside, ours, elsewhere, after, option: "--all" })) {
      result[name] = await isAtOrAfter(repository, "main", ours, candidate, async () => true);
    }
    return result;
  });
  expect(verdicts).toEqual({ before: false, beside: false, ours: true, elsewhere: false, after: true, option: false });
});

test("after a force-push, only a revision that holds our files counts, and a branch that lost them fails", async () => {
  const { repo, endpoint } = await git.create();
  const before = (await repo.head())!;
  const { commit: ours } = await bootstrap(endpoint);
  const access = { endpoint, target: { branch: "main" }, syncUrl: "" };
  const accepts = (commit: string) =>
    gitSource(access, { deadline: Date.now(), report: jest.fn(), addSecrets: jest.fn() }).isAtOrAfter(
      `main@sha1:${commit}`,
      ours,
      MANAGED_FILES,
    );

  await repo.git(["update-ref", "refs/heads/main", before]);
  expect(await problemOf(accepts(before))).toMatchObject({ code: "branch-rewritten" });

  const rewritten = await repo.commit(defaultFiles(MANAGED_FILES));
  expect([await accepts(before), await accepts(rewritten)]).toEqual([false, true]);
});

describe("sources", () => {
  const FILES = {
    "base/kustomization.yaml": `${listing("shared.yaml")}configMapGenerator:\n  - name: made\n    files: [key=data.txt]\n`,
    "base/shared.yaml": configMap("shared"),
    "base/data.txt": "data",
    "base/unused.yaml": configMap("unused"),
    "prod/.sops.yaml": "creation_rules: []\n",
    "prod/app/kustomization.yml": listing("../../base"),
    "prod/app/unlisted.yaml": configMap("unlisted"),
    "prod/deep/er/nested.yml": configMap("nested"),
    "prod/loose.yaml": configMap("loose"),
    "prod/notes.md": "",
  };
  let place: Awaited<ReturnType<typeof git.create>>;
  beforeAll(async () => (place = await git.create(FILES)));
  const collect = (rules?: ArtifactRules, branch = "main") =>
    visit(place.endpoint, async (repository) =>
      collectBuildInputs((await resolveBase(repository, branch)).tree, "prod", rules),
    );

  test("build to what flux builds from the whole repository", async () => {
    const checkOut = (name: string, files: Record<string, string>) => {
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(scratch, name, path)), { recursive: true });
        writeFileSync(join(scratch, name, path), text);
      }
      return join(scratch, name);
    };
    const { files, autoDiscovered = [] } = await collect();
    const ours = checkOut("ours", { ...files, "kustomization.yaml": listing(...autoDiscovered) });
    const root = { apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization", metadata: { name: "root" } };
    const cwd = checkOut("whole", { ...FILES, "root.yaml": yamlOf({ ...root, spec: { path: "./prod" } }) });
    const build = ["build", "kustomization", "root", "--dry-run", "--path=prod", "--kustomization-file=root.yaml"];
    const env = { HOME: scratch };
    const names = (text: string) =>
      parseManifests(text, "a build")
        .map(({ metadata }) => metadata.name)
        .sort();

    const expected = names(await run(await program("flux"), [...build, "--ignore-paths=.sops.yaml"], { cwd, env }));
    expect(expected).toHaveLength(4);
    expect(names(await run(await program("kustomize"), ["build", ours]))).toEqual(expected);
    expect(Object.keys(files).filter((path) => /unused|unlisted|notes/.test(path))).toEqual([]);
  });

  test.each<[ArtifactRules, string[]]>([
    [{ ignore: "deep/\napp" }, ["prod/.sops.yaml", "prod/loose.yaml"]],
    [{ ignore: "# Only a comment\n" }, ["prod/app", "prod/deep/er/nested.yml", "prod/loose.yaml"]],
    [{ ignore: "/*\n!/prod/deep/er\n" }, ["prod/deep/er/nested.yml"]],
    [{ sparseCheckout: ["./prod/deep/"] }, ["prod/deep/er/nested.yml"]],
  ])("obey %j", async (rules, autoDiscovered) => {
    expect((await collect(rules)).autoDiscovered).toEqual(autoDiscovered);
  });

  test("obey each .sourceignore from its own folder, and the arguments last", async () => {
    const ignores = {
      ".sourceignore": ".*\r\n*.yml\r\nunlisted.yaml\r\n",
      "prod/.sourceignore": "/loose.yaml\n!nested.yml\n",
    };
    await place.repo.commit(ignores, { branch: "ignoring" });
    expect((await collect({}, "ignoring")).autoDiscovered).toEqual(["prod/deep/er/nested.yml"]);
    expect((await collect({ ignore: "!loose.yaml" }, "ignoring")).autoDiscovered).toContain("prod/loose.yaml");
  });
});

test("a server that filters but hands out no single file is fetched whole", async () => {
  const { repo } = await git.create({ [OVERLAY]: listing("gotk-sync.yaml") });
  await repo.git(["config", "uploadpack.allowAnySHA1InWant", "false"]);
  const { hostname, port, pathname } = new URL(repo.httpUrl);
  // Only Git's original protocol can refuse that.
  const old = await serve((request, response) => {
    delete request.headers["git-protocol"];
    relay(request, response, { hostname, port });
  });
  const report = jest.fn();
  const landed = await bootstrap(git.https(repo, { url: old.url + pathname }), {
    branch: "new",
    attempts: 2,
    report,
  }).finally(old.stop);
  expect(landed).toEqual({ state: "pushed", commit: await repo.head("new") });
  expect(report.mock.calls).toEqual([[expect.stringContaining("so the whole branch is fetched")]]);
});

describe.each([
  ["the system's git", async () => undefined],
  // Gitea's package brings a recent one along.
  ["Gitea's git", async () => dirname(await program("gitea"))],
])("a large repository, with %s", (_name, folder) => {
  const unrelated = Object.fromEntries(
    Array.from({ length: 2000 }, (_, index) => [
      `${["", "clusters/", "apps/"][index % 3]}${index}.txt`,
      `unrelated ${index}`,
    ]),
  );

  test.each([
    ["sends no unrelated file", undefined, false],
    ["works on a server that cannot filter", "uploadpack.allowFilter", true],
  ])("%s", async (_title, disabled, sendsAll) => {
    process.env.PATH = [await folder(), process.env.PATH].filter(Boolean).join(delimiter);
    const { repo, endpoint } = await git.create();
    await repo.commit({
      ...unrelated,
      [OVERLAY]: listing("gotk-sync.yaml"),
      "clusters/prod/app.yaml": configMap("app"),
    });
    if (disabled) await repo.git(["config", disabled, "false"]);
    let commits = 0;
    const subject = async () => {
      // Somebody moves main under the first push, which loses, and under the one that makes a branch.
      if (commits++ !== 1) await repo.commit({ "rival.txt": `unrelated ${commits}` });
      return "Add Flux";
    };
    const downloaded = await visit(endpoint, async (repository) => {
      await readBranch(repository, "main", { managedFiles: MANAGED_FILES });
      await collectBuildInputs((await resolveBase(repository, "main")).tree, "clusters/prod");
      await commitAndPush(repository, { branch: "main", author: AUTHOR }, editOf({ subject }));
      await commitAndPush(
        repository,
        { branch: "copy", author: AUTHOR },
        editOf({ subject, managedFiles: { patches: [PATCH] } }),
      );
      return repository.text(["cat-file", "--batch-all-objects", "--batch"]);
    });
    expect(downloaded.includes("unrelated")).toBe(sendsAll);
    expect(await changedBy(repo, "main^")).toEqual(OUR_FILES);
    expect(await repo.files("copy")).toHaveLength(2006);
  });
});
