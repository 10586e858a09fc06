import { api, sharedRelease, World } from "../support/world";

// The upgrade that migrates stored API versions is in test/e2e/flux-upgrade.test.ts.
const newer = sharedRelease("v2.9.4");

(newer ? describe : describe.skip)("to the next minor release", () => {
  const world = World.shared();

  test("2.8.8 upgrades to 2.9.4", async () => {
    await world.up();
    await world.set({ version: "v2.9.4", manifests: newer });
    const preview = await world.preview("--diff");
    expect(preview).toContain("Flux: v2.8.8 => v2.9.4");
    expect(preview.length).toBeLessThanOrEqual(30_000);
    await world.up();
    const { labels } = (await world.get(api.deployment("source-controller"))).metadata;
    expect(labels["app.kubernetes.io/version"]).toBe("v2.9.4");
    await world.expectClean();
  });
});
