import { waitFor } from "../../sandbox";
import { api, expectRun, World } from "../support/world";

// Each cause is put to a real cluster, named, and then cured. The last test shows that the next `up` carries on.
const world = World.shared();
const kubectl = (...args: string[]) => world.cluster.kubectl("-n", "flux-system", ...args);

test("a terminating namespace", async () => {
  await world.cluster.kubectl("create", "namespace", "flux-system");
  const metadata = { name: "stuck", namespace: "flux-system", finalizers: ["example.com/never"] };
  await world.cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata });
  await kubectl("delete", "namespace", "flux-system", "--wait=false");
  await world.set({ timeout: "8s" });
  expect(await world.upFails()).toMatch(/\[namespace-terminating\][^]*example.com\/never/);
  await kubectl("patch", "configmap", "stuck", "--type=merge", "-p", '{"metadata": {"finalizers": null}}');
  await world.namespaceGone();
});

test("a quota", async () => {
  await world.cluster.kubectl("create", "namespace", "flux-system");
  await kubectl("create", "quota", "tight", "--hard=pods=0");
  await world.set({ timeout: "3m" });
  expect(await world.upFails()).toMatch(
    /\[quota\] a ResourceQuota keeps Deployment\S+ from creating its pod[^]*exceeded quota: tight/,
  );
  await kubectl("delete", "quota", "tight");
});

test("pod security", async () => {
  // Flux removes what kubectl's own field managers have set.
  const label = "pod-security.kubernetes.io/enforce=restricted";
  await kubectl("label", "--field-manager=security", "namespace", "flux-system", label);
  const patch =
    "kind: Deployment\napiVersion: apps/v1\nmetadata: {name: helm-controller}\nspec: {template: {spec: {hostNetwork: true}}}";
  await world.set({ patches: [{ patch }] });
  expect(await world.upFails()).toMatch(
    /\[pod-security\][^]*violates PodSecurity "restricted:latest": host namespaces/,
  );
});

test("an admission policy", async () => {
  const group = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "no-debug" } };
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
  const validations = [
    { expression: "!object.spec.containers[0].args.exists(a, a == '--log-level=debug')", message: "too chatty" },
  ];
  await world.cluster.apply({
    ...group,
    kind: "ValidatingAdmissionPolicy",
    spec: { matchConstraints: { resourceRules }, validations },
  });
  await world.cluster.apply({
    ...group,
    kind: "ValidatingAdmissionPolicyBinding",
    spec: { policyName: "no-debug", validationActions: ["Deny"] },
  });
  await world.set({ patches: undefined, logLevel: "debug" });
  expect(await world.upFails()).toMatch(/\[admission-refused\][^]*too chatty/);
  await kubectl("delete", "validatingadmissionpolicybinding", "no-debug");
});

test("an image that cannot be pulled, with network policies turned off after the failed first runs", async () => {
  const undo = world.cluster.faults.unpullableImage("mirror.example.com");
  await world.set({ logLevel: undefined, registry: "mirror.example.com/fluxcd", networkPolicy: false });
  expect(await world.upFails()).toMatch(
    /\[image-pull\] the image of Pod\S+ cannot be pulled[^]*mirror.example.com\/fluxcd/,
  );
  expect(await kubectl("get", "networkpolicies", "-o", "name")).toBe("");
  undo();
});

test("out of memory, although the pod is ready for a moment after each start", async () => {
  const undo = world.cluster.faults.outOfMemory("helm-controller");
  await world.set({ logLevel: "error" });
  expect(await world.upFails().finally(undo)).toMatch(/\[out-of-memory\][^]*OOMKilled/);
});

test("a crash loop, whose backoff the next up ends", async () => {
  const undo = world.cluster.faults.crashLoop("helm-controller");
  await world.set({ logLevel: "debug" });
  expect(await world.upFails()).toMatch(/\[crash-loop\] the container of Pod\/flux-system\/helm-controller[^]* log: /);
  const newest = ["-l", "app=helm-controller", "--sort-by=.metadata.creationTimestamp", "-o", "jsonpath={.items[-1]}"];
  await waitFor("a backoff that outlasts the start of a run", async () =>
    /back-off (1m20s|2m40s)/.test(await kubectl("get", "pods", ...newest)),
  );
  undo();
  expect(await world.up()).toMatch(/Restarted Pod\/flux-system\/helm-controller\S+ to end its backoff/);
  await world.expectClean();
});

test("a node that joins late is waited for, with the reason in the progress line", async () => {
  await world.set({
    nodeSelector: { pool: "infra" },
    tolerations: [{ key: "dedicated", value: "infra", effect: "NoSchedule" }],
  });
  const run = world.stack.start(["up", "--yes", "--skip-preview"]);
  await run.waitForOutput(/Waiting for the controllers: no node takes Pod\S+ .*node affinity\/selector/);
  await world.cluster.kubectl("label", "node", world.cluster.nodeName, "pool=infra");
  expectRun(await run.done, true);
});

test("a selector that Flux itself has applied, and that keeps it from running, can be taken back", async () => {
  await world.cluster.kubectl("label", "node", world.cluster.nodeName, "pool-");
  await kubectl("delete", "pods", "--all");
  await waitFor(
    "the controllers to be down",
    async () => !(await world.get(api.deployment("source-controller"))).status.availableReplicas,
  );
  await world.set({ nodeSelector: undefined });
  await world.up();
  await world.expectClean();
});
