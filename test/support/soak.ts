import fc from "fast-check";
import type { Result } from "../../sandbox";
import { api, expectRun, FOLDER, type World } from "./world";

/** The line that a run prints when it reaches each stage, in order. */
export const STAGES = {
  keys: /deploy-key-1 creating/,
  teardown: /flux-teardown (creating|updating)/,
  commit: /flux-commit (creating|updating)/,
  objects: /Deployment \S+ creat(ing|ed)/,
  controllers: /flux-controllers-gate (creating|updating)/,
  sync: /flux-sync-gate (creating|updating)/,
};

export const FAULTS = ["SIGINT", "SIGKILL", "cut the API", "cut Git"] as const;

type Stage = keyof typeof STAGES;
type Fault = (typeof FAULTS)[number];

export interface Round {
  stage: Stage;
  fault: Fault;
  then: "up" | "destroy";
}

export function randomRounds(seed: number, count: number): Round[] {
  const round = fc.record({
    stage: fc.constantFrom(...(Object.keys(STAGES) as Stage[])),
    fault: fc.constantFrom(...FAULTS),
    then: fc.constantFrom("up" as const, "destroy" as const),
  });
  return fc.sample(round, { seed, numRuns: count, unbiased: true });
}

/** Interrupts a bootstrap, and then finishes or destroys it. Starts and ends with a cluster that has no Flux. */
export async function playRound(world: World, { stage, fault, then }: Round): Promise<void> {
  const base = await removeFluxFromGit(world);
  await interrupt(world, stage, fault);
  if (then === "up") {
    await world.up();
    await world.expectClean();
  }
  await destroy(world);

  const beforeCommit = stage === "keys" || stage === "teardown";
  // Only a fault during the commit step may come either before or after the push.
  const pushed = then === "up" || (stage === "commit" ? (await fluxFiles(world)).length > 0 : !beforeCommit);
  expect(await commitsSince(world, base)).toHaveLength(pushed ? 1 : 0);
}

/** Interrupts one run at each stage, each from the state that the last one left, and then finishes and destroys. */
export async function interruptEveryStage(world: World, fault: Fault): Promise<void> {
  const base = await removeFluxFromGit(world);
  for (const stage of Object.keys(STAGES) as Stage[]) await interrupt(world, stage, fault);
  await world.up();
  await world.expectClean();
  await destroy(world);
  expect(await commitsSince(world, base)).toHaveLength(1);
}

/** Starts an `up` and causes the fault when it reaches the stage. Fails unless the run ends because of that fault. */
async function interrupt(world: World, stage: Stage, fault: Fault): Promise<void> {
  const cut = fault === "cut the API" || fault === "cut Git";
  // A cut lasts until the run times out. The controllers need longer than that if they must start first.
  const needsControllers = stage === "sync" || (fault === "cut Git" && stage !== "keys");
  await world.set({ timeout: !cut ? "3m" : needsControllers ? "60s" : "10s" });
  const run = world.stack.start(["up", "--yes", "--skip-preview"]);
  await run.waitForOutput(STAGES[stage]);
  if (cut) {
    await run.done.finally(fault === "cut Git" ? world.git.faults.cut() : world.cluster.faults.cutApi());
  } else {
    await run.kill(fault);
  }
  const result = await run.done;
  await world.stack.unlock();
  await world.set({ timeout: "3m" });
  expectEndedBy(world, fault, result);
}

function expectEndedBy(world: World, fault: Fault, result: Result): void {
  const output = expectRun(result, false);
  if (fault === "SIGKILL") return expect(result.code).toBe(137);
  // Pulumi reports either the step that the cancellation killed, or the cancellation itself.
  if (fault === "SIGINT") return expect(output).toMatch(/signal: (killed|interrupt)|cancell?ed/);
  const { port } = new URL(fault === "cut Git" ? world.repository.sshUrl : world.cluster.server);
  const errors = output.slice(output.indexOf("Diagnostics:"));
  expect(errors).toMatch(new RegExp(`\\b${port}\\b.*(refused|reset|EOF)|ECONN(REFUSED|RESET).*\\b${port}\\b`));
}

/** The app must survive, if Flux got as far as applying it. */
async function destroy(world: World): Promise<void> {
  const hasApp = (await world.get(api.app)) !== undefined;
  if (hasApp) await world.expectApp();
  await world.destroy();
  await world.expectNoFlux();
  await world.namespaceGone();
  if (hasApp) await world.expectApp();
}

async function fluxFiles(world: World): Promise<string[]> {
  return (await world.repository.files()).filter((path) => path.startsWith(`${FOLDER}/`));
}

/** Otherwise only the first round would have anything to push. Returns the new head. */
async function removeFluxFromGit(world: World): Promise<string> {
  return world.repository.commit(Object.fromEntries((await fluxFiles(world)).map((path) => [path, null])));
}

async function commitsSince(world: World, base: string): Promise<string[]> {
  return (await world.repository.git(["log", "--format=%s", `${base}..main`])).split("\n").filter(Boolean);
}
