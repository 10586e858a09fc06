import { setTimeout as sleep } from "node:timers/promises";
import type { Undo } from "../../sandbox/host/fault";
import { expectRun, World } from "../support/world";

const world = World.shared();

test("one up outlasts a cluster on which everything is late, and names each cause while it waits", async () => {
  const { faults, nodeName } = world.cluster;
  const taint = (suffix = "") => world.cluster.kubectl("taint", "node", nodeName, `joining=true:NoSchedule${suffix}`);
  await taint();
  const [cni, registry, proxy, dns] = [
    faults.withholdCni(),
    faults.refuseRegistry(),
    faults.stopKubeProxy(),
    faults.stopDns(),
  ];
  await world.set({ timeout: "12m" });
  const run = world.stack.start(["up", "--yes", "--skip-preview"]);

  /** Ends a fault once the run has named it and `seconds` more have passed. */
  async function outlast(cause: RegExp, seconds: number, undo: Undo | (() => Promise<unknown>)): Promise<void> {
    await run.waitForOutput(cause);
    await sleep(seconds * 1000);
    await undo();
  }
  await outlast(/every node waits for a network plugin/, 10, cni);
  await outlast(/waits for a network plugin[^]*no node takes Pod.*untolerated taint/, 0, () => taint("-"));
  await outlast(/the image of Pod\S+ cannot be pulled/, 45, registry);
  await outlast(/cannot reach the API server/, 10, proxy);
  await outlast(/cannot look up Service/, 60, dns);

  expectRun(await run.done, true);
  await world.expectSynced();
}, 900_000);
