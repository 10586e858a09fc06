import { waitFor } from "../../sandbox";
import { api, expectRun, World } from "../support/world";

const world = World.shared();
const UP = ["up", "--yes", "--skip-preview"];
const patchOf = (name: string, ...operations: object[]) => ({
  target: { kind: "Deployment", name },
  patch: JSON.stringify(operations),
});

// The kubelet evicts a pod whose emptyDir is over its limit, unless the pod has a critical priority.
const EVICTABLE = patchOf(
  "kustomize-controller",
  { op: "add", path: "/spec/template/spec/volumes/0/emptyDir/sizeLimit", value: "1Mi" },
  { op: "remove", path: "/spec/template/spec/priorityClassName" },
);
const TWO_SOURCE_CONTROLLERS = patchOf("source-controller", { op: "replace", path: "/spec/replicas", value: 2 });

const leaseHolder = async (controller: string): Promise<string> =>
  (await world.get(`/apis/coordination.k8s.io/v1/namespaces/flux-system/leases/${controller}-leader-election`)).spec
    .holderIdentity;

test("two replicas of source-controller bootstrap, although only the leader is ever ready", async () => {
  const components = ["source-controller", "kustomize-controller"];
  await world.set({ components, patches: [EVICTABLE, TWO_SOURCE_CONTROLLERS], timeout: "5m" });
  await world.up();
  expect((await world.get(api.deployment("source-controller"))).status).toMatchObject({
    replicas: 2,
    readyReplicas: 1,
  });
  await world.expectClean();
});

test("an evicted pod beside its successor is not a failure", async () => {
  const evicted = await world.cluster.faults.evictPod("kustomize-controller");
  await world.set({ interval: "2m" });
  await world.up();
  const events = `/api/v1/namespaces/flux-system/events?fieldSelector=involvedObject.name=${evicted},reason=Evicted`;
  expect((await world.get(events)).items).not.toEqual([]);
  expect((await world.get(`/api/v1/namespaces/flux-system/pods/${evicted}`)).status.phase).toMatch(/Failed|Succeeded/);
});

test("the run waits out the lease that a killed pod has left", async () => {
  const killed = await world.cluster.faults.killPod("kustomize-controller");
  expect(await leaseHolder("kustomize-controller")).toContain(killed);
  await world.set({ interval: "3m" });
  await world.up();
  expect(await leaseHolder("kustomize-controller")).not.toContain(killed);
});

test("a pod that was killed for memory once is not a failure", async () => {
  const undo = world.cluster.faults.outOfMemory("kustomize-controller");
  const podStates = () => world.cluster.kubectl("get", "pods", "-n", "flux-system", "-o", "json");
  await waitFor("the kernel to kill the pod", async () => (await podStates()).includes("OOMKilled")).finally(undo);
  await world.set({ interval: "4m" });
  await world.up();
});

test("a pod whose packets to the API server are dropped is named, and waited for", async () => {
  const undo = world.cluster.faults.dropApiPackets();
  await world.set({ logLevel: "debug", patches: undefined });
  const run = world.stack.start(UP);
  await run.waitForOutput(/Pod\S+ cannot reach the API server/).finally(undo);
  expectRun(await run.done, true);
  await world.expectSynced();
});

test("a pod that Services with ready endpoints refuse is restarted once", async () => {
  world.cluster.faults.refusedPod();
  await world.set({ interval: "5m" });
  expect(await world.up()).toMatch(/Restarted Pod\/flux-system\/kustomize-controller-\S+ \(1 of at most/);
});

test("an image tag that does not exist ends the run before its timeout", async () => {
  world.cluster.faults.unpullableImage("mirror.example.com");
  await world.set({ registry: "mirror.example.com/fluxcd", timeout: "1h" });
  const output = await world.upFails();
  expect(output).toMatch(/\[image-pull\][^]*not found/);
});
