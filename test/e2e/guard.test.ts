import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Files, waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
import { object, yamlOf } from "../support/cloud";
import { expectNoGuard, killUpdate, POLICY, PROOF_PASSES } from "../support/guard";
import { api, APP, configMap, expectRun, PATH, World } from "../support/world";

// All of this runs under multi-tenancy and with a shard.

const COMPONENTS = ["source-controller", "kustomize-controller", "helm-controller"];
const RBAC = "rbac.authorization.k8s.io";
const SHARD = { "sharding.fluxcd.io/key": "blue" };
const SECRET_VALUE = "marker-name";
const substituteFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "cluster-variables" }));

function child(name: string, spec: object = {}, labels?: object): Files {
  const manifest = JSON.parse(childKustomization(name, { serviceAccountName: "kustomize-controller", ...spec }));
  return { [`${PATH}/${name}.yaml`]: yamlOf({ ...manifest, metadata: { ...manifest.metadata, labels } }) };
}

const configMaps = (folder: string, ...names: string[]): Files =>
  Object.fromEntries(names.map((name) => [`${folder}/${name}.yaml`, configMap(name)]));

const job = (image: string) =>
  yamlOf(
    object("batch/v1", "Job", "default/migrate", {
      spec: { suspend: true, template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image }] } } },
    }),
  );

function release(name: string, spec: object = {}) {
  const chart = { spec: { chart: `./charts/${name}`, sourceRef: { kind: "GitRepository", name: "flux-system" } } };
  return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `flux-system/${name}`, {
    spec: { interval: "1h", serviceAccountName: "helm-controller", chart, ...spec },
  });
}

const chart = (name: string, version: string, ...names: string[]): Files => ({
  [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
  [`charts/${name}/templates/all.yaml`]: names.map((one) => configMap(one)).join("---\n"),
});

const FLEET: Files = {
  ...configMaps("by-hand", "by-hand"),
  ...configMaps(PATH, "of-root"),
  [`${PATH}/account.yaml`]: yamlOf(
    object("v1", "ServiceAccount", "flux-system/tenant"),
    object(`${RBAC}/v1`, "RoleBinding", "default/tenant", {
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "edit" },
      subjects: [{ kind: "ServiceAccount", name: "tenant", namespace: "flux-system" }],
    }),
  ),
  ...child("tenant", { serviceAccountName: "tenant" }),
  ...configMaps("tenant", "of-tenant", "tenant-stays"),
  ...child("sharded", { sourceRef: { kind: "GitRepository", name: "blue" } }, SHARD),
  ...configMaps("sharded", "of-shard", "shard-stays"),
  ...child("named", { postBuild: { substituteFrom } }),
  "named/cache.yaml": configMap("cache-${N}"),
  "named/region.yaml": configMap("region-${REGION}"),
  "named/secret.yaml": configMap("of-${HIDDEN}"),
  ...child("apps", { force: true }),
  ...configMaps("apps", "web", "travels", "obsolete"),
  "apps/job.yaml": job("example.com/migrate:1"),
  ...configMaps("later", "web"),
  ...child("releases", { postBuild: { substituteFrom } }),
  "releases/all.yaml": yamlOf(release("blog", { targetNamespace: "${TARGET}" }), release("wiki")),
  ...chart("blog", "1.0.0", "of-blog"),
  ...chart("wiki", "1.0.0", "of-wiki", "wiki-stays"),
};

const world = World.shared({}, { cluster: { helmController: true } });

function sourceOfShard(branch: string): Files {
  const spec = { interval: "1h", url: world.repository.sshUrl, ref: { branch }, secretRef: { name: "flux-system" } };
  const source = object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system/blue", {
    metadata: { labels: SHARD },
    spec,
  });
  return { [`${PATH}/blue.yaml`]: yamlOf(source) };
}

/** The UID of each ConfigMap that Flux has deployed, by name. */
async function workloads(): Promise<Record<string, string>> {
  const items = await world.cluster.list("/api/v1/namespaces/default/configmaps");
  return Object.fromEntries(items.map(({ metadata }) => [metadata.name, metadata.uid!]));
}

const allReady = () =>
  waitFor(
    "every Kustomization and HelmRelease to be Ready",
    async () => {
      const { items } = JSON.parse(
        await world.cluster.kubectl("get", "kustomizations,helmreleases", "-A", "-o", "json"),
      );
      return items.every(({ metadata, status }: any) =>
        status.conditions.some(
          (c: any) => c.type === "Ready" && c.status === "True" && c.observedGeneration === metadata.generation,
        ),
      );
    },
    { pauseMs: 1000 },
  );

const withValues = (values: object) => ({
  variables: { ...world.args.variables, values: { ...world.args.variables.values, ...values } },
});

async function branchOff(branch: string, files: Files): Promise<{ branch: string }> {
  await world.repository.git(["branch", branch, world.args.branch]);
  await world.repository.commit(files, { branch });
  return { branch };
}

async function upWithoutLoss(earlier?: Record<string, string>): Promise<string> {
  const before = earlier ?? (await workloads());
  const output = await world.up();
  expect(output).toMatch(/Raised the guard[^]*Lifted the guard|Lifted the guard[^]*Raised the guard/);
  await expectNoGuard(world);
  await allReady();
  expect(await workloads()).toMatchObject(before);
  return output;
}

describe("a Flux that was installed by hand, and has no root", () => {
  beforeAll(async () => {
    const { git } = await world.viaKey();
    await world.repository.commit({ "by-hand/other.yaml": configMap("other") });
    await world.repository.git(["branch", "prod", "main"]);
    await world.repository.commit({ ...FLEET, ...sourceOfShard("prod") }, { branch: "prod" });
    const file = join(world.stack.dir, "flux.yaml");
    writeFileSync(file, (await world.sandbox.flux(["install", "--export", `--components=${COMPONENTS}`])).stdout);
    await world.cluster.kubectl("apply", "--server-side", "--field-manager=flux", "-f", file);
    await world.cluster.kubectl("wait", "crds", "--all", "--for=condition=Established");
    const stringData = { identity: git.ssh.privateKey, known_hosts: world.git.knownHosts };
    await world.cluster.apply(object("v1", "Secret", "flux-system/flux-system", { stringData }), "flux");
    const spec = { interval: "1h", url: git.url, ref: { branch: "prod" }, secretRef: { name: "flux-system" } };
    await world.cluster.apply(
      object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system/flux-system", { spec }),
      "flux",
    );
    await world.cluster.apply(
      JSON.parse(childKustomization("by-hand", { serviceAccountName: "kustomize-controller" })),
    );
    await allReady();
    await world.set({
      github: undefined,
      git,
      components: COMPONENTS,
      interval: "1h",
      multitenancy: {},
      sharding: { shards: ["blue"] },
      variables: {
        values: { N: "a", REGION: "eu", TARGET: "default" },
        secrets: { HIDDEN: SECRET_VALUE },
        root: false,
      },
    });
  });

  test("is not moved to a branch that lacks a workload", async () => {
    expect(await world.upFails()).toMatch(
      /\[prune\].*Kustomization\/flux-system\/by-hand.*\s+ConfigMap\/default\/by-hand/,
    );
    expect((await world.get(api.source())).spec.ref.branch).toBe("prod");
    await expectNoGuard(world);
  });

  test("is adopted under the guard", async () => {
    await world.set({ branch: "prod" });
    await upWithoutLoss();
  });
});

test("a new variable that meets a revision that Flux has not left deletes nothing", async () => {
  await world.repository.commit({ "named/cache.yaml": configMap("cache-a") }, { branch: "prod" });
  await world.set(withValues({ N: "b" }));
  const before = await workloads();
  // The run has Flux fetch soon after it has changed the variable, so the meeting has to be arranged.
  const meeting = waitFor(
    "the new value",
    async () => {
      return (await world.get(`${api.namespace()}/configmaps/cluster-variables`)).data.N === "b";
    },
    { pauseMs: 20 },
  ).then(() =>
    world.cluster.patch(api.root("named"), { metadata: { annotations: { "reconcile.fluxcd.io/requestedAt": "now" } } }),
  );
  await Promise.all([upWithoutLoss(), meeting]);
  expect(await workloads()).toEqual(before);
});

test("one run moves a child's folder, moves an object to another child and runs a Job again", async () => {
  const jobUid = async () => (await world.get("/apis/batch/v1/namespaces/default/jobs/migrate")).metadata.uid;
  const formerJob = await jobUid();
  // On the former branch, the new folder lacks most of the child's objects.
  const branch = await branchOff("moved", {
    ...Object.fromEntries(["web", "travels", "obsolete", "job"].map((name) => [`apps/${name}.yaml`, null])),
    ...configMaps("later", "obsolete"),
    "later/job.yaml": job("example.com/migrate:2"),
    ...configMaps("tenant", "travels"),
    ...child("apps", { force: true, path: "./later" }),
  });
  await world.set(branch);
  await upWithoutLoss();
  const { metadata } = await world.get("/api/v1/namespaces/default/configmaps/travels");
  expect(metadata.labels["kustomize.toolkit.fluxcd.io/name"]).toBe("tenant");
  expect(await jobUid()).not.toBe(formerJob);
});

describe("a change that deletes in every way", () => {
  let [good, bad]: object[] = [];
  let before: Record<string, string>;

  beforeAll(async () => {
    [good, before] = [world.args, await workloads()];
    const files = [`${PATH}/of-root`, "tenant/of-tenant", "sharded/of-shard"].map((path) => [`${path}.yaml`, null]);
    const branch = await branchOff("harmful", {
      ...Object.fromEntries(files),
      ...sourceOfShard("harmful"),
      ...chart("wiki", "1.0.1", "wiki-stays"),
    });
    bad = { ...branch, variables: { ...withValues({ TARGET: "shop" }).variables, secrets: { HIDDEN: "second-name" } } };
  });

  test("is refused by the proof, which names the release that would be uninstalled", async () => {
    await world.set(bad!);
    const output = expectRun(await world.stack.preview(), false);
    expect(output).toContain("ConfigMap/default/of-[secret]");
    expect(output).not.toContain(SECRET_VALUE);
    expect(output).toContain(
      "HelmRelease/flux-system/blog, whose Helm release would be uninstalled, because its targetNamespace changes",
    );
  });

  test("loses nothing when the proof passes it, and fails with what Flux tried", async () => {
    await world.set(bad!, { before: PROOF_PASSES });
    const output = await world.upFails();
    expect(await workloads()).toMatchObject(before);
    const error = output.slice(output.indexOf("[prune] Flux tried to delete"));
    for (const id of ["ConfigMap/default/of-root", "ConfigMap/default/of-tenant", "ConfigMap/default/of-shard"])
      expect(error).toContain(id);
    expect(error).toContain("HelmRelease/flux-system/blog, whose Helm release would be uninstalled");
    expect(error).toContain("HelmRelease/flux-system/wiki, whose Helm release would lose objects");
    expect(error).toMatch(/The guard stays.*restore the former arguments.*allowPrune/);
    expect(output + JSON.stringify(await world.get(POLICY))).not.toMatch(/marker-name|second-name/);
  });

  test("is undone by the former arguments, and each run names the guard until then", async () => {
    await world.set(good!);
    expect(await world.preview()).toContain("An update that did not finish has left the guard");
    await upWithoutLoss(before);
    expect(await workloads()).toEqual(before);
    await world.expectClean();
  });
});

describe("after a change of path has failed", () => {
  let good: object;

  beforeAll(async () => {
    good = world.args;
    const copies = Object.entries({
      ...FLEET,
      ...sourceOfShard("prod"),
      ...child("apps", { force: true, path: "./later" }),
      [`${PATH}/shop.yaml`]: APP,
    })
      .filter(([path]) => path.startsWith(PATH))
      .map(([path, text]) => [path.replace(PATH, "clusters/eu"), text]);
    await world.repository.commit(Object.fromEntries(copies), { branch: world.args.branch });
    const undo = world.cluster.faults.unpullableImage("mirror.example.com");
    await world.set({
      path: "clusters/eu",
      allow: ["path-change"],
      registry: "mirror.example.com/fluxcd",
      timeout: "15s",
    });
    expect(await world.upFails().finally(undo)).toMatch(/(?=[^]*\[image-pull\])[^]*it stays suspended until/);
    world.args = good;
  });

  test("a variable that renames an object is still refused", async () => {
    await world.set(withValues({ REGION: "us" }));
    expect(await world.upFails().finally(() => (world.args = good))).toMatch(
      /\[prune\].*\s+ConfigMap\/default\/region-eu/,
    );
  });

  test("what somebody else removes from Git is only delayed", async () => {
    await world.repository.commit({ "later/obsolete.yaml": null }, { branch: world.args.branch });
    const { obsolete, ...rest } = await workloads();
    expect(obsolete).toBeDefined();
    await world.set({});
    await world.up();
    await expectNoGuard(world);
    await waitFor("Flux to prune it", async () => !(await workloads()).obsolete);
    expect(await workloads()).toEqual(rest);
  });
});

test("a run whose push is refused has changed nothing, and lifts its guard", async () => {
  const good = world.args;
  const branch = await branchOff("protected", { "README.md": "Fleet\n" });
  await world.repository.protect("protected");
  await world.set(branch);
  expect(await world.upFails().finally(() => (world.args = good))).toMatch(
    /\[protected-branch\][^]*the guard is lifted/,
  );
  await expectNoGuard(world);
});

test("a killed run loses nothing and leaves the guard, which a destroy lifts before it drains", async () => {
  const before = await workloads();
  await world.set(
    { destroy: { drain: true }, ...(await branchOff("killed", { "tenant/of-tenant.yaml": null })) },
    { before: PROOF_PASSES },
  );
  await killUpdate(world, /Waiting for Flux to sync/);
  await waitFor("Flux to be denied", async () =>
    JSON.stringify((await world.get(api.root("tenant"))).status).includes("guards this object"),
  );
  expect(await workloads()).toEqual(before);

  await world.destroy();
  await expectNoGuard(world);
  expect(await workloads()).not.toHaveProperty("of-blog");
  await world.expectNoFlux();
});
