import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "../../sandbox";
import { api, TWO_CONTROLLERS, World } from "../support/world";

const world = World.shared({}, { env: { PULUMI_EXPERIMENTAL: "true" } });
/** The kubeconfig keeps its path, as it does between a laptop and CI, while its user changes. */
let kubeconfig: string;

test("a narrow terminal shows each key to register whole, while the run waits", async () => {
  kubeconfig = join(world.stack.dir, "kubeconfig");
  writeFileSync(kubeconfig, world.cluster.kubeconfig);
  const variables = { secrets: { PASSWORD: "hunter2" } };
  await world.set({
    ...TWO_CONTROLLERS,
    kubeconfig,
    variables,
    github: undefined,
    git: { url: world.repository.sshUrl },
  });
  const screen = await world.stack.startInTerminal(["up", "--yes", "--skip-preview"], { columns: 72, rows: 24 });
  const shown = (pattern: RegExp) =>
    waitFor(String(pattern), async () => pattern.exec(await screen())?.[0], { seconds: 180 });

  await world.repository.addDeployKey(await shown(/(?<=with write access:\n)ssh-ed25519 \S{68}$/m));
  const syncKey = await shown(/(?<=Add this key as a deploy key:\n)ssh-ed25519 \S{68}$/m);
  await world.repository.addDeployKey(syncKey, { readOnly: true });
  await shown(/^Duration/m);
  await world.expectSynced();
});

test("a user who may not read Secrets previews no change, and saves a plan that an administrator applies", async () => {
  const groups = ["apps", "rbac.authorization.k8s.io", "apiextensions.k8s.io", "networking.k8s.io"];
  const verbs = ["get", "list"];
  await world.cluster.apply({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "reader" },
    rules: [
      { apiGroups: [...groups, "source.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"], resources: ["*"], verbs },
      {
        apiGroups: [""],
        resources: ["namespaces", "services", "serviceaccounts", "configmaps", "resourcequotas"],
        verbs,
      },
    ],
  });
  await world.cluster.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--user=ci");
  writeFileSync(kubeconfig, await world.cluster.kubeconfigFor({ user: "ci" }));
  expect(await world.preview("--expect-no-changes")).toMatch(/Drift was not checked in some objects[^]*Secret\//);

  const plan = join(world.stack.dir, "plan.json");
  await world.set({ interval: "40m" });
  await world.preview(`--save-plan=${plan}`);
  writeFileSync(kubeconfig, world.cluster.kubeconfig);
  await world.up(`--plan=${plan}`);
  expect((await world.get(api.source())).spec.interval).toBe("40m0s");
});

test("a program that changes its own environment still reads in that of the providers", async () => {
  await world.set({}, { before: 'process.env.PATH = "";' });
  await world.expectClean();
});

test("a diff does not show the teardown's code", async () => {
  const [urn] = /urn:pulumi:[^"]*::flux-teardown/.exec(await world.stack.export())!;
  const output = await world.up("--diff", `--replace=${urn}`);
  expect(output).toContain("flux-teardown");
  expect(output).not.toMatch(/[\w+/]{1000}/);
});
