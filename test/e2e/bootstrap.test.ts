import { extended } from "../support/extended";
import { api, expectRun, FOLDER, operations, PATH, World } from "../support/world";

const OUR_FILES = ["gotk-components.yaml", "gotk-sync.yaml", "kustomization.yaml"].map((name) => `${FOLDER}/${name}`);

describe("through github", () => {
  const world = World.shared();

  test("a first preview lists every resource and changes nothing", async () => {
    const output = await world.preview();
    for (const resource of [
      "tls:index:PrivateKey flux-push-key-1",
      "github:index:RepositoryDeployKey flux-sync-deploy-key-1",
      "flux-bootstrap:index:RepositoryFile flux-gotk-sync.yaml",
      "command:local:Command flux-commit",
      "kubernetes:core/v1:Namespace flux-flux-system",
      "kubernetes:apps/v1:Deployment flux-source-controller",
      "kubernetes:kustomize.toolkit.fluxcd.io/v1:Kustomization flux-flux-system",
      "command:local:Command flux-sync-gate",
    ]) {
      expect(output).toContain(resource);
    }
    expect(await world.get(api.namespace())).toBeUndefined();
    expect(await world.repository.deployKeys()).toEqual([]);
    expect(world.git.connections()).toBe(0);
  });

  test("waits for a deploy key that is accepted late, and pushes one commit", async () => {
    const before = await world.repository.log();
    const undo = world.git.faults.lateKeys(6);
    const output = await world.up();
    undo();

    expect(output).toMatch(/refused the key SHA256:\S+ \(attempt 2,/);
    const [commit, ...rest] = await world.repository.log();
    expect(rest).toEqual(before);
    expect(commit).toMatchObject({ subject: `Add Flux v2.8.8 manifests in ${FOLDER}`, author: "Flux <>" });
    expect((await world.repository.files()).sort()).toEqual([...OUR_FILES, `${PATH}/shop.yaml`]);
    expect(await world.stack.outputs()).toMatchObject({
      commit: commit!.sha,
      revision: `main@sha1:${commit!.sha}`,
      namespace: "flux-system",
    });
  });

  test("the cluster holds the read-only key and never the push key", async () => {
    const { pushPublicKey, syncPublicKey } = await world.stack.outputs();
    const keys = Object.fromEntries(
      (await world.repository.deployKeys()).map(({ key, readOnly }) => [key.trim(), readOnly]),
    );
    expect(keys).toEqual({ [pushPublicKey as string]: false, [syncPublicKey as string]: true });
    expect(await world.secretValue("identity.pub")).toBe(`${syncPublicKey}\n`);
  });

  test("the second preview is clean, with a refresh too", async () => {
    await world.expectClean();
    await world.expectClean("--refresh");
  });

  test("destroy removes Flux and the deploy keys, and leaves the app and the files", async () => {
    const head = await world.repository.head();
    await world.destroy();
    await world.expectNoFlux();
    await world.namespaceGone();
    await world.expectApp();
    expect(await world.repository.head()).toBe(head);
    expect(await world.repository.deployKeys()).toEqual([]);
  });

  test("files in Git say nothing about the cluster: an empty one is bootstrapped with no commit", async () => {
    const head = await world.repository.head();
    await world.up();
    expect(await world.repository.head()).toBe(head);
  });

  test("rides out an API server that answers late, as a new cluster's does", async () => {
    await world.cluster.kubectl("delete", "networkpolicy", "allow-scraping", "--namespace=flux-system");
    const undo = world.cluster.faults.cutApi();
    const run = world.stack.start(["up", "--yes", "--skip-preview"]);
    await run.waitForOutput(/does not answer \(attempt 5,/).finally(undo);
    expect(expectRun(await run.done, true)).toMatch(/flux-allow-scraping replaced/);
    await world.expectSynced();
  });

  const keyIds = async () => (await world.repository.deployKeys()).map(({ id }) => id).sort();

  test("other letter case in the repository's name keeps both keys", async () => {
    const before = await keyIds();
    expect(before).toHaveLength(2);
    await world.set({ github: { repository: world.repository.fullName.replace("fleet", "Fleet") } });
    expect(operations(await world.up()).filter((operation) => operation.includes("DeployKey"))).toEqual([]);
    expect(await keyIds()).toEqual(before);
  });

  test("a renamed repository keeps both keys", async () => {
    const before = await keyIds();
    world.repository = await world.repository.rename("platform");
    await world.set(world.viaGitHub());
    await world.up();
    expect(await keyIds()).toEqual(before);
    await world.expectClean();
  });

  test("another repository is refused until keyGeneration is raised", async () => {
    const before = await keyIds();
    await world.set(world.viaGitHub(await world.git.createRepository("other")));
    expect(await world.upFails()).toMatch(/\[repository-changed\][^]*keyGeneration/);
    expect(await keyIds()).toEqual(before);
    await world.set(world.viaGitHub());
  });

  extended.test("with git.push false, no key can write", async () => {
    await world.set({ git: { ...world.args.git, push: false } });
    await world.up();
    expect((await world.repository.deployKeys()).map(({ readOnly }) => readOnly)).toEqual([true, true]);
  });

  test("a destroy after the keys were deleted on GitHub says how to finish", async () => {
    for (const id of await keyIds()) await world.repository.removeDeployKey(id);
    expect(expectRun(await world.stack.destroy(), false)).toContain("run `pulumi destroy --refresh`");
    await world.destroy("--refresh");
    await world.expectNoFlux();
    await world.expectApp();
  });
});

describe("through git.url", () => {
  const world = World.shared();

  test("bad arguments fail together, before any resource is made", async () => {
    const good = world.args;
    await world.set({ interval: "5", branch: "-x", logLevel: "loud" });
    const output = await world.upFails();
    expect(output).toContain('FluxBootstrap "flux" has 3 invalid arguments');
    expect(output).toContain('interval: "5" has no unit; add "s", "m" or "h"');
    world.args = good;
    // A second run finds the component in the state, and so fails sooner.
    for (const text of [output, await world.upFails()]) expect(text).not.toMatch(/\n\s+at |Warning/);
    expect(await world.stack.export()).not.toMatch(/PrivateKey|Command|kubernetes/);
  });

  test("shows generated keys while it waits, and rides out resets, a stall and a push race", async () => {
    await world.set({ github: undefined, git: { url: world.repository.sshUrl } });
    world.git.faults.resetConnections(2);
    world.git.faults.pushRace(world.repository, 2);
    const run = world.stack.start(["up", "--yes", "--skip-preview"]);
    const key = async (rights: string) =>
      (await run.waitForOutput(new RegExp(`${rights}: ssh-ed25519 \\S+\\s`))).split(": ")[1]!.trim();
    const [push, sync] = [await key("with write access"), await key("read-only")];
    world.git.faults.stallConnections(1);
    await world.repository.addDeployKey(push);
    await world.repository.addDeployKey(sync, { readOnly: true });

    const output = expectRun(await run.done, true);
    await world.expectSynced();
    expect(world.git.faults.pending()).toBe(0);
    expect(output).toMatch(/Pinned the host key \S+ ssh-ed25519 SHA256:/);
    expect(output).toMatch(/the connection to \S+ failed \(attempt/);
    expect(output).toContain("somebody else pushed first");
    const subjects = (await world.repository.log()).map(({ subject }) => subject);
    expect(subjects).toHaveLength(4);
    expect(subjects.filter((subject) => subject.includes("Flux"))).toHaveLength(1);
    await world.expectClean("--refresh");
  });
});
