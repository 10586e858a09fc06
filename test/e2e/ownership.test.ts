import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { DEFAULT_CLI, startCluster, waitFor } from "../../sandbox";
import { api, configMap, expectRun, FOLDER, programWith, World } from "../support/world";

const OTHER_PATH = "clusters/other";
const world = World.shared({ [`${OTHER_PATH}/other.yaml`]: configMap("other") });
const UP = ["up", "--yes", "--skip-preview"];
let kubeconfig: string;

beforeAll(async () => {
  kubeconfig = join(world.stack.dir, "kubeconfig");
  writeFileSync(kubeconfig, world.cluster.kubeconfig);
  await world.set({ kubeconfig, components: ["source-controller", "kustomize-controller"] });
});

const fluxFilesIn = async (path: string) =>
  (await world.repository.files()).filter((file) => file.startsWith(`${path}/flux-system/`));

test("a stack that waits for its keys while another bootstraps is refused, and writes nothing", async () => {
  const args = { ...world.args, path: OTHER_PATH, github: undefined, git: { url: world.repository.sshUrl } };
  const late = await world.sandbox.program(programWith({ ...args, timeout: "9m" }), { name: "late" });
  const run = late.start(UP);
  const pushKey = await run.waitForOutput(/(?<=with write access: )ssh-\S+ \S+/);
  const syncKey = await run.waitForOutput(/(?<=read-only: )ssh-\S+ \S+/);
  await world.up();
  await world.repository.addDeployKey(syncKey, { readOnly: true });
  await world.repository.addDeployKey(pushKey);

  expect(expectRun(await run.done, false)).toContain(
    "[other-owner] this Flux belongs to the stack organization/program/stack-1",
  );
  expect(await fluxFilesIn(OTHER_PATH)).toEqual([]);
  await world.expectSynced();
});

describe("on a branch that lacks Flux's folder, Flux's objects survive", () => {
  const KINDS = "crds,clusterroles,clusterrolebindings,deployments,services,serviceaccounts,networkpolicies,quota";
  const fluxObjects = () =>
    world.cluster.kubectl("get", KINDS, "-A", "-l", "app.kubernetes.io/part-of=flux", "-o", "jsonpath={..uid}");

  const target = ({ urn }: any) => ["--target", urn];

  /** The oldest CLI has no `--exclude`, so there every other resource is a target. */
  const exclude = (excluded: any, all: any[]) =>
    DEFAULT_CLI === "latest" ? ["--exclude", excluded.urn] : all.filter((other) => other !== excluded).flatMap(target);

  test.each([
    ["--target", "GitRepository::flux-flux-system", target],
    ["--exclude", "Command::flux-commit", exclude],
  ])("%s %s", async (flag, name, select) => {
    const branch = flag.slice(2);
    const { resources } = JSON.parse(await world.stack.export()).deployment;
    const resource = resources.find(({ urn }: any) => urn.endsWith(name));
    const before = await fluxObjects();
    const withoutFlux = Object.fromEntries(
      (await world.repository.files()).filter((path) => path.startsWith(FOLDER)).map((path) => [path, null]),
    );
    await world.repository.git(["branch", branch, world.args.branch ?? "main"]);
    const head = await world.repository.commit(withoutFlux, { branch });

    await world.set({ branch });
    expectRun(await world.stack.up(...select(resource, resources)), true);
    await waitFor(`Flux to apply ${head}`, async () =>
      (await world.get(api.root())).status.lastAppliedRevision.endsWith(head),
    );
    expect(await fluxObjects()).toBe(before);

    await world.up();
    expect(await world.repository.files(branch)).toContain(`${FOLDER}/gotk-sync.yaml`);
  });
});

test("a branch that is reset just after our push fails the update, and the next update pushes again", async () => {
  const { branch } = world.args;
  const parent = (await world.repository.head(branch))!;
  await world.set({ interval: "2m" });
  const run = world.stack.start(UP);
  await run.waitForOutput(/Pushed \w+ to/);
  await world.repository.git(["update-ref", `refs/heads/${branch}`, parent]);
  expect(expectRun(await run.done, false)).toContain(`[branch-rewritten] branch ${branch} no longer holds our commit`);

  await world.up();
  expect((await world.get(api.source())).spec.interval).toBe("2m0s");
  await world.expectClean();
});

test("a kubeconfig whose current context has moved is refused, and destroy goes to the pinned context", async () => {
  const second = await startCluster();
  try {
    const both = parse(world.cluster.kubeconfig);
    const other = parse(second.kubeconfig.replaceAll(/: sandbox$/gm, ": second"));
    for (const list of ["clusters", "users", "contexts"]) both[list].push(...other[list]);
    writeFileSync(kubeconfig, stringify({ ...both, "current-context": "second" }));

    const refusal = `[context-changed] the kubeconfig's current context is now "second", but this stack has used "sandbox"`;
    expect(expectRun(await world.stack.preview(), false)).toContain(refusal);
    expect(await world.upFails()).toContain(refusal);
    expect(await second.get(api.namespace())).toBeUndefined();

    await world.destroy();
    await world.expectNoFlux();
    await world.expectApp();
  } finally {
    writeFileSync(kubeconfig, world.cluster.kubeconfig);
    await second.stop();
  }
});

test("of two stacks that start together, one wins and the other names it", async () => {
  await world.namespaceGone();
  const stacks = await Promise.all(
    ["east", "west"].map(async (name) => {
      const program = programWith({ ...world.args, branch: "main", path: `clusters/${name}` });
      return world.sandbox.program(program, { name });
    }),
  );
  const results = await Promise.all(stacks.map((stack) => stack.up()));
  const winner = results[0]!.ok ? 0 : 1;
  expectRun(results[winner]!, true);
  expect(expectRun(results[1 - winner]!, false)).toContain(
    `[other-owner] this Flux belongs to the stack organization/program/${stacks[winner]!.name}`,
  );
  expect(await fluxFilesIn(`clusters/${stacks[1 - winner]!.name}`)).toEqual([]);
});
