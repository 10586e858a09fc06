import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startCluster, waitFor } from "../../sandbox";
import { api, APP, expectRun, FOLDER, PATH, programWith, World } from "../support/world";

const world = World.shared({ "README.md": "Fleet\n" });

test("an install in Terraform's ordering, with other names, is adopted with no commit and no restart", async () => {
  const { git } = await world.viaKey();
  const flux = async (...args: string[]) => (await world.sandbox.flux([...args, "--export"])).stdout;
  const sorted = "--components=helm-controller,kustomize-controller,notification-controller,source-controller";
  const components = await flux("install", sorted, "--toleration-keys=a,b");
  const sync =
    (await flux("create", "source", "git", "acme", `--url=${git.url}`, "--branch=main", "--secret-ref=flux-system")) +
    (await flux("create", "kustomization", "acme", "--source=acme", `--path=./${PATH}`, "--prune", "--interval=10m"));
  const kustomization = "resources:\n- gotk-components.yaml\n- gotk-sync.yaml\n";
  const head = await world.repository.commit({
    [`${FOLDER}/gotk-components.yaml`]: components,
    [`${FOLDER}/gotk-sync.yaml`]: sync,
    [`${FOLDER}/kustomization.yaml`]: kustomization,
  });
  const apply = (text: string) => {
    writeFileSync(join(world.stack.dir, "apply.yaml"), text);
    return world.cluster.kubectl(
      "apply",
      "--server-side",
      "--field-manager=flux",
      "-f",
      join(world.stack.dir, "apply.yaml"),
    );
  };
  await apply(components);
  // A leftover that would override any other credential.
  const stringData = { identity: git.ssh.privateKey, known_hosts: world.git.knownHosts, bearerToken: "old" };
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "flux-system", namespace: "flux-system" },
    stringData,
  });
  await world.cluster.kubectl("wait", "deployments", "--all", "-n", "flux-system", "--for=condition=Available");
  await apply(sync);
  await waitFor("the first sync", async () => (await world.get(api.root("acme"))).status.lastAppliedRevision);
  const pods = await world.pods();

  await world.set({ github: undefined, git, tolerationKeys: ["b", "a"] });
  expect(await world.upFails()).toMatch(/\[sync-name\][^]*Set sync.kustomizationName to "acme"/);

  const manager = (value: string) =>
    world.cluster.kubectl(
      "label",
      "deployment",
      "source-controller",
      "-n",
      "flux-system",
      `app.kubernetes.io/managed-by${value}`,
    );
  await manager("=Helm");
  await world.set({ sync: { name: "acme" } });
  expect(await world.upFails()).toMatch(/\[foreign-manager\][^]*source-controller is managed by Helm/);

  await world.set({ allow: ["foreign-manager"] });
  await world.up();
  expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
  expect(await world.secretValue("bearerToken")).toBeUndefined();
  await world.set({ allow: undefined });
  await world.expectClean();
});

test.each([
  [
    "a new namespace",
    { namespace: "gitops", sync: undefined },
    /\[other-namespace\] Flux already runs in namespace flux-system/,
  ],
  ["rootResources that leave the app out", { rootResources: [] }, /\[prune\][^]*Deployment\/shop\/shop/],
  [
    "an ignore rule that hides the app",
    { sync: { name: "acme", ignore: ["shop.yaml"] } },
    /\[prune\][^]*Deployment\/shop\/shop/,
  ],
  [
    "a patch that deletes one of our objects",
    { patches: [{ patch: "apiVersion: v1\nkind: Service\nmetadata: {name: source-controller}\n$patch: delete" }] },
    /\[overlay-conflict\]/,
  ],
  [
    "a change that git.push: false cannot make",
    { interval: "7m", git: { push: false } },
    /\[files-differ\][^]*gotk-sync.yaml/,
  ],
])("%s is refused before anything is written", async (_name, change: any, error) => {
  const [head, before] = [await world.repository.head(), world.args];
  await world.set({ ...change, git: { ...before.git, ...change.git } });
  const output = await world.upFails().finally(() => (world.args = before));
  expect(output).toMatch(error);
  expect(await world.repository.head()).toBe(head);
});

test("a root kustomization that omits Flux's folder is refused, and rootResources adds it beside what is there", async () => {
  // If Flux fetched this commit, it would prune itself.
  await world.set({ interval: "1h" });
  await world.up();
  await world.repository.commit(
    { [`${PATH}/kustomization.yaml`]: "resources:\n  - shop.yaml # the shop\n" },
    { branch: "main" },
  );
  await world.set({ patches: [{ patch: '[{"op": "remove", "path": "/spec"}]', target: { kind: "StatefulSet" } }] });
  expect(await world.upFails()).toContain(`[root-omits-flux] ${PATH}/kustomization.yaml does not list flux-system`);
  await world.set({ rootResources: [] });
  expect(await world.up()).toContain('patches[0] changes nothing: no object matches its target {"kind":"StatefulSet"}');
  expect(await world.repository.read(`${PATH}/kustomization.yaml`)).toMatch(
    / {2}- flux-system\n.*END.*\n {2}- shop.yaml # the shop\n/,
  );
});

test("the path changes once the workloads are there", async () => {
  await world.repository.commit({ "clusters/eu/shop.yaml": APP });
  const pods = await world.pods();
  await world.set({
    path: "clusters/eu",
    allow: ["path-change"],
    rootResources: undefined,
    patches: undefined,
    tolerationKeys: ["a", "b"],
  });
  await world.up();
  expect((await world.get(api.root("acme"))).spec).toMatchObject({ path: "./clusters/eu" });
  expect(await world.pods()).toEqual(pods);
  await world.set({ allow: undefined });
  await world.expectClean();
});

test("a new URL is refused while it lacks the app, and accepted when it has it", async () => {
  const moved = await world.git.createRepository("moved");
  await world.set(await world.viaKey({}, moved));
  expect(await world.upFails()).toMatch(/\[prune\][^]*Deployment\/shop\/shop/);
  await moved.commit({ "clusters/eu/shop.yaml": APP });
  world.repository = moved;
  await world.up();
  expect((await world.get(api.source("acme"))).status.artifact.revision).toBe(`main@sha1:${await moved.head()}`);
  await world.expectClean();
});

test("a changed host key setting reaches the cluster", async () => {
  const knownHosts = world.git.knownHosts.split("\n").find((line) => line.includes("ssh-rsa"))!;
  await world.set({ git: { ...world.args.git, ssh: { ...world.args.git.ssh, knownHosts } } });
  await world.up();
  expect(await world.secretValue("known_hosts")).toBe(knownHosts);
});

test("replacing the teardown tears nothing down", async () => {
  const pods = await world.pods();
  const { urn } = JSON.parse(await world.stack.export()).deployment.resources.find((r: any) =>
    r.urn.endsWith("flux-teardown"),
  );
  await world.up(`--replace=${urn}`);
  expect(await world.pods()).toEqual(pods);
  await world.expectClean();
});

test("pointed at another cluster, it warns and leaves the first running; two clusters share one program", async () => {
  const second = await startCluster({ node: true });
  try {
    const pods = await world.pods();
    const first = world.args;
    writeFileSync(first.kubeconfig, second.kubeconfig);
    const refusal = await world.upFails().finally(() => writeFileSync(first.kubeconfig, world.cluster.kubeconfig));
    expect(refusal).toContain(`[other-cluster] the kubeconfig now leads to ${second.server}`);
    expect(await second.get(api.namespace())).toBeUndefined();

    await world.set({ kubeconfig: second.kubeconfigPath });
    expect(expectRun(await world.stack.up(), true)).toContain(
      `If ${world.cluster.server} is another cluster, Flux keeps running there`,
    );
    expect(await second.get(api.app)).toBeDefined();
    expect(await world.pods()).toEqual(pods);

    const other = { ...first, path: "clusters/us", allow: ["path-change"], interval: "2m" };
    await world.repository.commit({ "clusters/us/shop.yaml": APP });
    const before = `new FluxBootstrap("us", ${JSON.stringify(other)});`;
    await world.set({ interval: "2m" }, { before });
    const commits = (await world.repository.log()).length;
    expectRun(await world.stack.up(), true);
    expect(await world.repository.log()).toHaveLength(commits + 2);
    await world.expectApp();
    await world.expectClean();

    await world.stack.setSource(programWith({ ...world.args, kubeconfig: first.kubeconfig }, { before }));
    expect(expectRun(await world.stack.preview(), false)).toContain("[same-cluster]");
  } finally {
    await second.stop();
  }
});

test("destroy names the variable that forgets a vanished cluster, and with it still removes the other Flux", async () => {
  expect(expectRun(await world.stack.destroy(), false)).toContain(
    "FLUX_BOOTSTRAP_FORGET_UNREACHABLE=true pulumi destroy",
  );
  expectRun(
    await world.stack.run(["destroy", "--yes", "--skip-preview"], {
      env: { FLUX_BOOTSTRAP_FORGET_UNREACHABLE: "true" },
    }),
    true,
  );
  await world.expectNoFlux();
  await world.expectApp();
});
