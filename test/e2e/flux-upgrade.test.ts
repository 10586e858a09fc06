import { object, yamlOf } from "../support/cloud";
import { api, PATH, sharedRelease, World } from "../support/world";

const world = World.shared();
const older = sharedRelease("v2.7.5");

(older ? describe : describe.skip)("from the previous minor release", () => {
  const gitRepositories = api.crd("gitrepositories.source.toolkit.fluxcd.io");

  test("2.7.5 installs", async () => {
    await world.set({ version: "v2.7.5", manifests: older });
    await world.up();
  });

  test("an upgrade is refused while Git holds an API version that it removes", async () => {
    const path = `${PATH}/charts.yaml`;
    const spec = { url: "https://charts.example.com", suspend: true };
    const charts = object("source.toolkit.fluxcd.io/v1beta2", "HelmRepository", "default/charts", { spec });
    await world.repository.commit({ [path]: yamlOf(charts) });
    await world.reconcile();
    await world.set({ version: "v2.8.8", manifests: undefined });
    expect(await world.upFails()).toMatch(
      /\[removed-api\][^]*HelmRepository\/default\/charts.*charts.yaml[^]*flux migrate/,
    );
    await world.repository.commit({ [path]: null });
    await world.reconcile();
  });

  test("2.8.8 drops API versions, which are migrated first", async () => {
    // A cluster that has run older releases still lists their stored versions.
    const status = JSON.stringify({ status: { storedVersions: ["v1beta2", "v1"] } });
    await world.cluster.kubectl(
      "patch",
      "crd",
      "gitrepositories.source.toolkit.fluxcd.io",
      "--subresource=status",
      "--type=merge",
      "-p",
      status,
    );
    const old = {
      kind: "GitRepository",
      metadata: { name: "old", namespace: "default" },
      spec: { interval: "1h", url: world.repository.httpUrl, suspend: true },
    };
    await world.cluster.apply({ ...old, apiVersion: "source.toolkit.fluxcd.io/v1beta2" });
    const { uid } = (await world.get(gitRepositories)).metadata;

    await world.set({ version: "v2.8.8", manifests: undefined });
    const preview = await world.preview("--diff");
    for (const text of [
      "Flux: v2.7.5 => v2.8.8",
      "GitRepository source.toolkit.fluxcd.io/v1beta2; objects that use it: 2",
      "Bucket source.toolkit.fluxcd.io/v1beta2; objects that use it: 0",
      "Pruning: Flux would prune no workload",
    ])
      expect(preview).toContain(text);
    expect(preview).toMatch(/~ image\s*: ".*source-controller:v1\.7\.\d+" => ".*source-controller:v1\.8\.5"/);
    expect(preview).toMatch(/Pods that restart: .*kustomize-controller/);
    expect(preview).not.toContain("To be repaired");
    // A pull request comment holds 65,536 characters.
    expect(preview.length).toBeLessThanOrEqual(30_000);

    expect(await world.up()).toContain("Migrating gitrepositories.source.toolkit.fluxcd.io away from v1beta2");
    expect(await world.get(gitRepositories)).toMatchObject({ metadata: { uid }, status: { storedVersions: ["v1"] } });
    const migrated = await world.get("/apis/source.toolkit.fluxcd.io/v1/namespaces/default/gitrepositories/old");
    expect(new Set(migrated.metadata.managedFields.map((entry: any) => entry.apiVersion))).toEqual(
      new Set(["source.toolkit.fluxcd.io/v1"]),
    );
    await world.expectClean("--refresh");
  });

  test("going back a minor release needs consent", async () => {
    await world.set({ version: "v2.7.5", manifests: older });
    expect(await world.upFails()).toMatch(/\[downgrade\] the cluster runs Flux v2.8.8[^]*add "downgrade" to allow/);
  });
});

describe("with fewer controllers", () => {
  beforeAll(async () => {
    await world.set({ version: "v2.8.8", manifests: undefined, componentsExtra: ["image-reflector-controller"] });
    await world.up();
  });

  test("dropping a controller that is in use needs consent, and keeps its CRD and its objects", async () => {
    const spec = { interval: "1h", chartRef: { kind: "OCIRepository", name: "chart" } };
    const metadata = { name: "shop", namespace: "shop", finalizers: ["finalizers.fluxcd.io"] };
    await world.cluster.apply({ apiVersion: "helm.toolkit.fluxcd.io/v2", kind: "HelmRelease", metadata, spec });
    await world.set({
      components: ["source-controller", "kustomize-controller", "notification-controller"],
      componentsExtra: undefined,
    });
    const output = await world.upFails();
    expect(output).toMatch(/\[component-removal\] helm-controller is in use[^]*HelmRelease\/shop\/shop/);
    expect(output).not.toContain("image-reflector-controller is");

    await world.set({ allow: ["component-removal"] });
    await world.up();
    expect(await world.get(api.deployment("helm-controller"))).toBeUndefined();
    expect(
      (await world.get("/apis/helm.toolkit.fluxcd.io/v2/namespaces/shop/helmreleases/shop")).metadata.deletionTimestamp,
    ).toBeUndefined();
    await world.expectClean();
  });

  test("destroy finds the CRDs that left the program, and is not blocked by finalizers", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.expectApp();
  });
});
