import { childKustomization } from "../support/child-kustomization";
import { extended } from "../support/extended";
import { api, configMap, expectRun, exportedManifests, FOLDER, PATH, World } from "../support/world";

describe("a Flux that the CLI installed", () => {
  const world = World.shared();
  let cli: string[];

  beforeAll(async () => {
    const key = await world.git.newKey();
    await world.repository.addDeployKey(key.publicKey);
    cli = [
      "bootstrap",
      "git",
      "--silent",
      `--url=${world.repository.sshUrl}`,
      `--private-key-file=${key.privateKeyPath}`,
      `--path=${PATH}`,
    ];
    expectRun(await world.sandbox.flux([...cli, "--toleration-keys=old"], { version: "2.8.3" }), true);
    const git = { url: world.repository.sshUrl, ssh: { privateKey: key.privateKey } };
    await world.set({
      version: "2.8.3",
      manifests: await exportedManifests(world, "2.8.3"),
      github: undefined,
      git,
      tolerationKeys: ["old"],
    });
    await world.expectApp();
  });

  test("is refused at another path, or with a controller left out", async () => {
    const good = world.args;
    await world.set({
      path: "clusters/other",
      components: ["source-controller", "kustomize-controller", "notification-controller"],
    });
    const output = await world.upFails();
    expect(output).toContain(`[path-change] Flux syncs ./${PATH}, but path is ./clusters/other`);
    expect(output).toContain("[component-removal] helm-controller is running, but the arguments leave it out");
    expect(output).toMatch(/\[prune\][^]*Deployment\/shop\/shop/);
    world.args = good;
    await world.set({});
  });

  test("is adopted with no commit and no restart", async () => {
    const [head, pods] = [await world.repository.head(), await world.pods()];
    await world.up();
    expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
    await world.expectClean("--refresh");
  });

  const handWritten = `# Kept by the platform team.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gotk-components.yaml
  - gotk-sync.yaml
  - extra.yaml # left to Flux
patches:
  # More at once.
  - target: { kind: Deployment, name: kustomize-controller }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --concurrent=9 }
images:
  - name: ghcr.io/fluxcd/helm-controller
    newName: example.com/helm-controller
`;

  test("upgrades in one commit, around a hand-written kustomization that shapes what is applied", async () => {
    await world.repository.commit({
      [`${FOLDER}/kustomization.yaml`]: handWritten,
      [`${FOLDER}/extra.yaml`]: configMap("extra"),
    });
    const commits = (await world.repository.log()).length;
    await world.set({
      version: "v2.8.8",
      manifests: undefined,
      tolerationKeys: undefined,
      sync: { retryInterval: "2m" },
    });
    await world.up();

    expect(await world.repository.log()).toHaveLength(commits + 1);
    const text = (await world.repository.read(`${FOLDER}/kustomization.yaml`))!;
    expect(text.replace(/ *# BEGIN[^]*# END.*\n/, "")).toBe(handWritten);
    const pod = async (name: string) => (await world.get(api.deployment(name))).spec.template.spec;
    expect((await pod("helm-controller")).containers[0].image).toBe("example.com/helm-controller:v1.5.5");
    expect((await pod("kustomize-controller")).containers[0].args).toContain("--concurrent=9");
    // A field that the CLI had applied.
    expect((await pod("source-controller")).tolerations).toBeUndefined();
    expect((await world.get(api.root())).spec.retryInterval).toBe("2m0s");
    expect(await world.get("/api/v1/namespaces/default/configmaps/extra")).toBeDefined();
    await world.expectClean("--refresh");
  });

  test("is adopted again after the state is lost", async () => {
    const [head, pods] = [await world.repository.head(), await world.pods()];
    const state = JSON.parse(await world.stack.export());
    await world.stack.import(JSON.stringify({ ...state, deployment: { ...state.deployment, resources: [] } }));
    await world.up();
    expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
    await world.expectClean();
  });

  extended.test("can be taken over by the CLI again", async () => {
    const head = await world.repository.head();
    expectRun(await world.sandbox.flux(cli), true);
    expect(await world.repository.head()).toBe(head);
    await world.expectApp();
  });

  test("keeps the namespace and the Secret that we did not create, when it is destroyed", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.expectApp();
    expect((await world.get(api.namespace())).status.phase).toBe("Active");
    expect(await world.secretValue("identity")).toContain("PRIVATE KEY");
  });
});

describe("a Flux of our own", () => {
  const world = World.shared({
    [`${PATH}/apps.yaml`]: childKustomization("apps"),
    "apps/app.yaml": configMap("child"),
  });

  beforeAll(async () => {
    await world.set({ waitFor: [{ kind: "Kustomization", name: "apps" }] });
    await world.up();
  });

  test("refuses a branch on which it would prune the app", async () => {
    await world.repository.git(["branch", "bare", "main"]);
    const head = await world.repository.commit({ [`${PATH}/shop.yaml`]: null }, { branch: "bare" });
    await world.set({ branch: "bare" });
    expect(await world.upFails()).toMatch(
      /\[prune\] this change would make \S+ prune 2 objects[^]*Deployment\/shop\/shop/,
    );
    expect(await world.repository.head("bare")).toBe(head);
  });

  test("refuses a branch on which a child Kustomization would prune", async () => {
    const head = await world.repository.commit({ "apps/app.yaml": configMap("renamed") }, { branch: "other" });
    await world.set({ branch: "other" });
    expect(await world.upFails()).toMatch(
      /make Kustomization\/flux-system\/apps prune an object\s+ConfigMap\/default\/child/,
    );
    expect(await world.repository.head("other")).toBe(head);
    expect(await world.get("/api/v1/namespaces/default/configmaps/child")).toBeDefined();
  });

  test("moves to a new branch, which starts from the tracked one, and Flux does not move it back", async () => {
    await world.set({ branch: "release/next", interval: "5m" });
    await world.up();
    const head = await world.repository.head("release/next");
    expect((await world.stack.outputs()).revision).toBe(`release/next@sha1:${head}`);
    await world.reconcile();
    expect((await world.get(api.source())).spec).toMatchObject({ ref: { branch: "release/next" }, interval: "5m0s" });
    await world.expectClean();
  });

  test("keeps the old key working while the Git server refuses the new one", async () => {
    const [before, identity] = [await world.repository.deployKeys(), await world.secretValue("identity")];
    const undo = world.git.faults.withholdKeys();
    await world.set({ keyGeneration: 2, timeout: "3s" });
    expect(await world.upFails()).toContain("[key-rejected]");
    undo();
    expect(await world.repository.deployKeys()).toEqual(expect.arrayContaining(before));
    expect(await world.secretValue("identity")).toBe(identity);
  });

  test("then rotates, and only then revokes", async () => {
    await world.set({ timeout: "3m" });
    const output = await world.up();
    const { pushPublicKey, syncPublicKey } = await world.stack.outputs();
    expect((await world.repository.deployKeys()).map(({ key }) => key.trim()).sort()).toEqual(
      [pushPublicKey, syncPublicKey].sort(),
    );
    expect(await world.secretValue("identity.pub")).toBe(`${syncPublicKey}\n`);
    expect(output).toMatch(/flux-sync-gate updated[^]*flux-sync-deploy-key-1 deleting/);
    await world.expectClean();
  });

  extended.test("proposes a change to a protected branch, and carries on once it is merged", async () => {
    await world.repository.protect("release/next");
    await world.set({ interval: "6m" });
    expect(await world.upFails()).toMatch(
      /\[protected-branch\][^]*Not allowed to push to protected branch[^]*git.pushBranch/,
    );

    await world.set({ git: { ...world.args.git, pushBranch: "flux-update" } });
    const run = world.stack.start(["up", "--yes", "--skip-preview"]);
    await run.waitForOutput(/merge branch flux-update \(\w+\) into release\/next/);
    expect((await world.get(api.source())).spec.interval).toBe("5m0s");
    await world.repository.merge("flux-update", "release/next");
    expectRun(await run.done, true);
    await world.expectSynced();
    expect((await world.get(api.source())).spec.interval).toBe("6m0s");
    await world.expectClean();
  });

  test("survives a rename of the component, and `protect` blocks its destroy", async () => {
    const pods = await world.pods();
    await world.set({}, { name: "renamed", options: "{ protect: true }" });
    expect(await world.up()).toContain("flux-teardown deleted");
    expect(await world.pods()).toEqual(pods);
    await world.expectClean();

    expect(expectRun(await world.stack.destroy(), false)).toContain("protect");
    expect(await world.pods()).toEqual(pods);
    await world.cluster.kubectl("delete", "service", "webhook-receiver", "-n", "flux-system");
    expect(await world.up()).toContain("webhook-receiver is missing");
  });
});
