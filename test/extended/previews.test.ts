import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, expectRun, exportedManifests, operations, World } from "../support/world";

const world = World.shared({}, { cli: "latest", env: { PULUMI_EXPERIMENTAL: "true" } });

async function upByPlan(): Promise<string> {
  const plan = join(mkdtempSync(join(world.stack.dir, "plan-")), "plan.json");
  const preview = await world.preview("--diff", `--save-plan=${plan}`);
  await world.up(`--plan=${plan}`);
  return preview;
}

test("with the cluster, the repository and the keys unknown, every resource is listed and nothing is contacted", async () => {
  const stack = await world.sandbox.program(
    `const { local } = require("@pulumi/command");
     const { FluxBootstrap } = require("@pulumi-gitops/flux-bootstrap");
     const later = new local.Command("later", { create: "true" }).stdout;
     new FluxBootstrap("flux", {
       version: "v2.8.8", path: later, kubeconfig: later, git: { url: later },
       serviceAccountAnnotations: { "source-controller": { "example.com/role": later } },
     });`,
    { cli: "latest" },
  );
  const undo = world.cluster.faults.cutApi();
  const output = expectRun(await stack.preview(), true);
  undo();
  const rows = operations(output);
  expect(rows.filter((row) => row.includes("CustomResourceDefinition"))).toHaveLength(11);
  expect(rows).toEqual(
    expect.arrayContaining([
      "create Secret flux-flux-system",
      "create Command flux-host-keys",
      "create Command flux-sync-gate",
    ]),
  );
  expect(output).not.toContain("warning");
  expect(world.git.connections()).toBe(0);
});

/** The kubeconfig keeps its path, as it does between a laptop and CI, while its user changes. */
let kubeconfig: string;

test("a saved plan works for a first install", async () => {
  kubeconfig = join(world.stack.dir, "kubeconfig");
  writeFileSync(kubeconfig, world.cluster.kubeconfig);
  await world.set({ kubeconfig, version: "v2.8.3", manifests: await exportedManifests(world, "2.8.3") });
  expect(await upByPlan()).not.toContain("openAPIV3Schema");
});

test("a patch upgrade fits a pull request comment", async () => {
  await world.set({ version: "v2.8.8", manifests: undefined });
  const preview = await upByPlan();
  expect(preview).toContain("source-controller:v1.8.5");
  expect(preview.length).toBeLessThan(65_000);
});

test("one changed argument shows as the lines that change", async () => {
  await world.set({ logLevel: "debug" });
  const wide = await world.preview("--diff");
  expect(wide).toContain('"--log-level=info" => "--log-level=debug"');
  expect(wide).toMatch(/Pods that restart: .*source-controller/);
  expect(wide.split("\n").length).toBeLessThan(195);

  await world.set({ logLevel: undefined, interval: "30m" });
  const preview = await upByPlan();
  expect(preview).toContain('"  interval: 1m0s" => "  interval: 30m0s"');
  expect(preview).toContain('interval: "1m0s" => "30m0s"');
  expect(preview).toMatch(/update \S+gotk-sync.yaml\n +@@ [^]*\n +- {2}interval: 1m0s\n +\+ {2}interval: 30m0s\n/);
  expect(preview).not.toMatch(/Pods that restart|To be repaired/);
  expect(preview.split("\n").length).toBeLessThan(165);
  expect(preview).not.toMatch(/[A-Za-z0-9+/]{200}/);
});

test("the summary names the pods that a removed field restarts, and the keys that rotate", async () => {
  await world.set({ resources: { "helm-controller": { requests: { "ephemeral-storage": "1Mi" } } } });
  await world.up();
  await world.set({ resources: undefined, keyGeneration: 2 });
  const preview = await world.preview();
  expect(preview).toContain("Pods that restart: helm-controller\n");
  expect(preview).toContain("Keys that rotate: generation 1, ed25519 => generation 2, ed25519");
  expect(preview).toContain("Secrets that change: flux-system");
  await world.set({ keyGeneration: undefined });
  await world.up();
});

test("a saved plan works for a repair", async () => {
  await world.cluster.kubectl("delete", "service", "webhook-receiver", "-n", "flux-system");
  expect(await upByPlan()).toContain("Service/flux-system/webhook-receiver is missing");
  await world.expectClean("--refresh");
});

test("a preview needs only to read the cluster and the repository, and not even Secrets", async () => {
  const groups = [
    "apps",
    "rbac.authorization.k8s.io",
    "apiextensions.k8s.io",
    "networking.k8s.io",
    "source.toolkit.fluxcd.io",
    "kustomize.toolkit.fluxcd.io",
  ];
  const verbs = ["get", "list"];
  const rules = [
    { apiGroups: groups, resources: ["*"], verbs },
    {
      apiGroups: [""],
      resources: ["namespaces", "services", "serviceaccounts", "configmaps", "resourcequotas"],
      verbs,
    },
  ];
  await world.cluster.apply({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "reader" },
    rules,
  });
  await world.cluster.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=ci");
  writeFileSync(kubeconfig, await world.cluster.kubeconfigFor({ user: "ci" }));
  await world.repository.protect();

  const output = await world.preview("--expect-no-changes");
  expect(output).toMatch(/Drift was not checked in some objects[^]*Secret\/flux-system\/flux-system/);
  expect(output).not.toContain("To be repaired");
  await world.set({ interval: "40m" });
  expect(operations(await world.preview())).toContain("update GitRepository flux-flux-system");
  expect(await world.upFails()).toContain("[missing-rights]");
  expect((await world.get(api.source())).spec.interval).toBe("30m0s");
  await world.set({ interval: "30m" });
  writeFileSync(kubeconfig, world.cluster.kubeconfig);
});

test.each([
  ["the cluster", () => world.cluster.faults.cutApi(), "api-unreachable"],
  ["Git", () => world.git.faults.cut(), "git-unreachable"],
])("when %s cannot be reached, a preview warns, and an update or a drift check fails", async (what, cut, code) => {
  const undo = cut();
  try {
    expect(await world.preview("--expect-no-changes")).toContain(`Drift was not checked in ${what}`);
    await world.set({ requireDriftCheck: true });
    expect(expectRun(await world.stack.preview(), false)).toContain(`[${code}]`);
    await world.set({ requireDriftCheck: undefined, timeout: "2s" });
    expect(await world.upFails()).toContain(`[${code}]`);
    await world.set({ timeout: "3m" });
  } finally {
    undo();
  }
  await world.up();
});
