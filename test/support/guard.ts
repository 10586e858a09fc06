import type { World } from "./world";

export const POLICY = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/flux-bootstrap-flux-system";

/** Source for the start of a program, in which the prune proof then passes every change. */
export const PROOF_PASSES = `
  const dist = require("path").dirname(require.resolve("@pulumi-gitops/flux-bootstrap"));
  require(dist + "/prune/proof").provePruning = async () => ({ hasChanges: true, findings: [], parents: {}, moved: [] });
`;

export async function expectNoGuard(world: World): Promise<void> {
  const binding = POLICY.replace("policies", "policybindings");
  const record = "/api/v1/namespaces/flux-system/secrets/flux-bootstrap-guard";
  expect(await Promise.all([POLICY, binding, record].map((path) => world.get(path)))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
}

/** Starts an update, and kills it once it has printed `at`. */
export async function killUpdate(world: World, at: RegExp): Promise<void> {
  const run = world.stack.start(["up", "--yes", "--skip-preview"]);
  await run.waitForOutput(at);
  await run.kill("SIGKILL");
  await run.done;
  await world.stack.unlock();
}
