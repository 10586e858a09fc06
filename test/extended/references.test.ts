import { GIT_REFERENCES, ociReferences } from "../support/references";
import { sharedRegistry } from "../support/release-sources";
import { api, World } from "../support/world";

// That each refuses a release which drops a workload is tested in test/e2e/releases.test.ts.
const registry = sharedRegistry();

describe.each([...GIT_REFERENCES, ...ociReferences(registry)])("%s", (_, release) => {
  const world = World.shared();

  async function apply(version: string): Promise<void> {
    const revision = await release(world, version, true);
    await world.up();
    expect([await world.applied(), (await world.stack.outputs()).revision]).toEqual([revision, revision]);
    expect((await world.get("/api/v1/namespaces/default/configmaps/release")).data.version).toBe(`v${version}`);
    await world.expectClean();
  }

  test("bootstraps, and previews clean", () => apply("1.0.0"));

  test("moves to a newer release", () => apply("1.1.0"));

  test("repairs a deleted source", async () => {
    const [source, applied] = [world.args.oci ? api.ociSource : api.source(), await world.applied()];
    const { kind, metadata } = await world.get(source);
    await world.cluster.kubectl("delete", "-n", "flux-system", `${kind}/flux-system`);
    await world.up();
    expect((await world.get(source)).metadata.uid).not.toBe(metadata.uid);
    expect(await world.applied()).toBe(applied);
  });

  test("is destroyed, and leaves the workload", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.namespaceGone();
    await world.expectApp();
  });
});
