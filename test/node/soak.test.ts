import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { waitFor } from "../../sandbox";
import type { Undo } from "../../sandbox/host/fault";
import { extended } from "../support/extended";
import { STAGES } from "../support/soak";
import { expectRun, World } from "../support/world";

// `npm run test:node-soak` plays many more rounds. SOAK_SEED picks others.
const seed = Number(process.env.SOAK_SEED ?? 1);
const count = Number(process.env.SOAK_ROUNDS ?? 2);
const world = World.shared();
const UP = ["up", "--yes", "--skip-preview"];

/** Each round changes an argument, so that the run commits. These changes also replace the controllers' pods. */
const newPods = (round: number) => ({ tolerationKeys: [`round-${round}`] });
const samePods = (round: number) => ({ interval: `${round + 2}m` });

/** The run must name `cause`, which shows that the fault struck. The fault ends `seconds` later. */
const lasting =
  (start: () => Undo, cause: RegExp, change: (round: number) => object) =>
  async (round: number, seconds: number): Promise<void> => {
    await world.set(change(round));
    const undo = start();
    const run = world.stack.start(UP);
    await run
      .waitForOutput(cause)
      .then(() => sleep(seconds * 1000))
      .finally(undo);
    expectRun(await run.done, true);
  };

const killedAt = (stage: RegExp) => async (round: number) => {
  await world.set(newPods(round));
  const run = world.stack.start(UP);
  await run.waitForOutput(stage);
  await run.kill("SIGKILL");
  expect((await run.done).code).toBe(137);
  await world.stack.unlock();
};

const FAULTS: Record<string, (round: number, seconds: number) => Promise<void>> = {
  "pulumi is killed at the commit": killedAt(STAGES.commit),
  "pulumi is killed at the Deployments": killedAt(/Deployment \S+ updating/),
  "pulumi is killed at the controllers gate": killedAt(STAGES.controllers),
  "pulumi is killed at the sync gate": killedAt(STAGES.sync),
  "the registry refuses connections": lasting(
    () => world.cluster.faults.refuseRegistry(),
    /cannot be pulled/,
    (round) => ({ registry: `mirror-${round}.example.com/fluxcd` }),
  ),
  "cluster DNS is down": lasting(() => world.cluster.faults.stopDns(), /cannot look up Service/, samePods),
  "Services refuse connections": lasting(() => world.cluster.faults.refuseServices(), /cannot reach Service/, samePods),
  "the Git server is down": lasting(() => world.git.faults.cut(), /the connection to \S+ failed/, samePods),
  "the API server is cut off": lasting(() => world.cluster.faults.cutApi(), /the API server \S+ /, samePods),
  async "a leader is killed and leaves its lease"(round) {
    await world.set(samePods(round));
    const killed = await world.cluster.faults.killPod("source-controller");
    const lease = "/apis/coordination.k8s.io/v1/namespaces/flux-system/leases/source-controller-leader-election";
    expect((await world.get(lease)).spec.holderIdentity).toContain(killed);
  },
  async "a controller is killed for memory"(round) {
    await world.set(samePods(round));
    const undo = world.cluster.faults.outOfMemory("kustomize-controller");
    const pods = () => world.cluster.kubectl("get", "pods", "-n", "flux-system", "-o", "json");
    const kills = async () => (await pods()).match(/"reason": "OOMKilled",\s+"startedAt": "[^"]+"/g)?.join();
    const earlier = await kills();
    await waitFor("the kernel to kill the pod", async () => (await kills()) !== earlier).finally(undo);
  },
};

const rounds = fc
  .sample(fc.record({ fault: fc.constantFrom(...Object.keys(FAULTS)), seconds: fc.integer({ min: 0, max: 10 }) }), {
    seed,
    numRuns: count,
    unbiased: true,
  })
  .map((entry, index) => ({ ...entry, round: index + 1 }));

beforeAll(async () => {
  await world.set({ components: ["source-controller", "kustomize-controller"], timeout: "5m" });
  await world.up();
});

// `World.up` also checks that the workload has kept its UID.
extended.test.each(rounds)(
  `seed ${seed}, round $round: $fault, and a plain up converges`,
  async ({ fault, round, seconds }) => {
    await FAULTS[fault]!(round, seconds);
    await world.up();
  },
);
