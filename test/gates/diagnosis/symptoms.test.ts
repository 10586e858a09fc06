import { diagnose } from "../../../src/gates/diagnosis/diagnose";
import { readCurrentReplicaSets } from "../../../src/gates/diagnosis/pods";
import { recentRestarts } from "../../../src/gates/diagnosis/symptoms";

const NOW = Date.parse("2026-01-01T12:00:00Z");
const runningFor = (seconds: number) => ({ running: { startedAt: new Date(NOW - seconds * 1000).toISOString() } });

async function restartsOf(restartCount: number, state: object, deletionTimestamp?: string) {
  const lastState = { terminated: { reason: "OOMKilled", exitCode: 137 } };
  const containerStatuses = [{ name: "manager", ready: true, restartCount, state, lastState }];
  const metadata = {
    name: "helm-controller-1",
    namespace: "flux-system",
    deletionTimestamp,
    ownerReferences: [{ uid: "set" }],
  };
  const lists: any = {
    ReplicaSet: [{ metadata: { uid: "set", ownerReferences: [{ uid: "deployment" }] } }],
    Pod: [{ apiVersion: "v1", kind: "Pod", metadata, status: { containerStatuses } }],
  };
  const cluster: any = { list: async ({ kind }: any) => lists[kind] };
  const [{ pods }] = await readCurrentReplicaSets(cluster, "flux-system", [{ metadata: { uid: "deployment" } } as any]);
  return recentRestarts(pods, NOW);
}

test.each<[string, number, object, number]>([
  ["has just started for the first time", 0, runningFor(1), 0],
  ["has just been restarted", 1, runningFor(1), 1],
  ["has run for 14 s since its restart", 4, runningFor(14), 1],
  ["has run for 15 s since its restart", 4, runningFor(15), 0],
  ["has crashed again before its Deployment says so", 2, { waiting: { reason: "CrashLoopBackOff" } }, 1],
  ["runs on a node whose clock is an hour ahead", 1, runningFor(-3600), 0],
])("a container that %s", async (_, restartCount, state, symptoms) => {
  expect(await restartsOf(restartCount, state)).toHaveLength(symptoms);
});

test("a pod that is being deleted does not count, since it may never go if its node is down", async () => {
  expect(await restartsOf(2, { waiting: { reason: "CrashLoopBackOff" } }, "2026-01-01T11:00:00Z")).toEqual([]);
});

test("a gate waits for a restarted container to stay up, and says why the container was restarted", async () => {
  const context = { namespace: "flux-system", clusterDomain: "cluster.local", components: [], endpoints: {} };
  expect(diagnose(await restartsOf(3, runningFor(1)), [], context).problem).toMatchObject({
    cause:
      "Pod/flux-system/helm-controller-1 has restarted its container manager (OOMKilled), which has yet to stay up for 15s",
    retryForSeconds: Infinity,
  });
});
