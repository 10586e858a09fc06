import { waitFor } from "../../sandbox";
import { api, expectRun, PATH, World } from "../support/world";

const world = World.shared();

test("with a revoked token in the kubeconfig, destroy fails with the remedy, even with forgetUnreachable", async () => {
  await world.cluster.kubectl("create", "serviceaccount", "ci");
  await world.cluster.kubectl(
    "create",
    "clusterrolebinding",
    "ci",
    "--clusterrole=cluster-admin",
    "--serviceaccount=default:ci",
  );
  const kubeconfig = await world.cluster.kubeconfigFor({ serviceAccount: "ci", namespace: "default" });
  await world.set({
    kubeconfig,
    components: ["source-controller", "kustomize-controller"],
    rootResources: ["shop.yaml"],
    destroy: { keepNamespace: true, deleteGitFiles: true, forgetUnreachable: true },
  });
  await world.up();
  await world.cluster.kubectl("delete", "serviceaccount", "ci");
  await waitFor(
    "the token to stop working",
    async () =>
      !(await world.sandbox.flux(["get", "sources", "git", `--token=${/token: (\S+)/.exec(kubeconfig)![1]}`])).ok,
  );
  expect(expectRun(await world.stack.destroy(), false)).toMatch(/\[unauthorized\][^]*run `pulumi up` first/);
});

test("after that up, destroy keeps the namespace and deletes our files, and only those", async () => {
  await world.set({ kubeconfig: world.cluster.kubeconfigPath });
  await world.up();
  await world.destroy();
  await world.expectNoFlux();
  await world.expectApp();
  expect((await world.get(api.namespace())).status.phase).toBe("Active");
  expect(
    await world.cluster.kubectl("get", "secrets,resourcequotas,configmaps", "-n", "flux-system", "-o", "name"),
  ).toBe("configmap/kube-root-ca.crt\n");
  expect(await world.repository.files()).toEqual([`${PATH}/shop.yaml`]);
});

test("a namespace that we made stays while it holds somebody's workload", async () => {
  await world.set({ destroy: undefined });
  await world.up();
  await world.cluster.kubectl(
    "create",
    "deployment",
    "dashboard",
    "--image=example.com/dashboard",
    "-n",
    "flux-system",
  );
  expect(await world.destroy()).toContain(
    "Keeping namespace flux-system, which also holds Deployment/flux-system/dashboard",
  );
  expect((await world.get(api.deployment("dashboard", "flux-system"))).metadata.deletionTimestamp).toBeUndefined();
});

test("somebody's Secret is never overwritten, can be used as it is, and outlives a destroy", async () => {
  const before = world.args;
  const { git } = await world.viaKey();
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "mine", namespace: "flux-system" },
    stringData: { identity: git.ssh.privateKey, known_hosts: world.git.knownHosts },
  });
  const { data } = await world.get(api.secret("mine"));
  await world.set({ ...(await world.viaKey()), secretName: "mine" });
  expect(await world.upFails()).toContain("[foreign-secret] Secret/flux-system/mine exists with other contents");

  await world.set({ sync: { existingSecret: true } });
  await world.up();
  await world.destroy();
  expect(await world.cluster.kubectl("get", "secrets", "-n", "flux-system", "-o", "name")).toBe("secret/mine\n");
  expect((await world.get(api.secret("mine"))).data).toEqual(data);

  world.args = before;
  for (const { id } of await world.repository.deployKeys()) await world.repository.removeDeployKey(id);
});

test("retainOnDelete leaves Flux running, does not drain, and revokes only the push key", async () => {
  await world.set({ destroy: { drain: true } }, { options: "{ retainOnDelete: true }" });
  await world.up();
  const pods = await world.pods();
  await world.destroy();
  expect(await world.pods()).toEqual(pods);
  await world.expectApp();
  expect((await world.repository.deployKeys()).map(({ readOnly }) => readOnly)).toEqual([true]);
});
