import { spawnSync } from "node:child_process";
import { waitFor } from "../../sandbox";
import {
  CLAIM_SPEC,
  CLOUD_CONTROLLER,
  expectDeletedInOrder,
  loadBalancer,
  object,
  recordDeletions,
  runCloudController,
  workload,
  yamlOf,
} from "../support/cloud";
import { api, expectRun, PATH, World } from "../support/world";

const hasHelmController = spawnSync("helm-controller", ["--help"]).error === undefined;

const chart = (name: string, ...objects: object[]) => ({
  [`charts/${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  [`charts/${name}/templates/all.yaml`]: yamlOf(...objects),
});

function release(name: string, spec: object = {}) {
  const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
  const noWait = { disableWait: true };
  return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `default/${name}`, {
    spec: {
      interval: "1h",
      chart: { spec: { chart: `./charts/${name}`, sourceRef } },
      install: noWait,
      upgrade: noWait,
      uninstall: noWait,
      ...spec,
    },
  });
}

const after = (name: string) => ({ dependsOn: [{ name }] });
const settings = (name: string, metadata: object = {}) => object("v1", "ConfigMap", `default/${name}`, { metadata });
const configMapPath = (name: string) => `/api/v1/namespaces/default/configmaps/${name}`;
const releasePath = (name: string) => `/apis/helm.toolkit.fluxcd.io/v2/namespaces/default/helmreleases/${name}`;

(hasHelmController ? describe : describe.skip)("with the helm-controller on PATH", () => {
  const world = World.shared({
    [`${PATH}/releases.yaml`]: yamlOf(
      ...["cloud", "ingress", "cni", "umbrella"].map((name) => release(name)),
      release("db", after("cloud")),
      release("web", after("db")),
    ),
    ...chart("cloud", CLOUD_CONTROLLER),
    ...chart("ingress", loadBalancer("default/ingress")),
    ...chart("db", object("v1", "PersistentVolumeClaim", "default/db", { spec: CLAIM_SPEC }), settings("db")),
    ...chart(
      "web",
      workload("default/web"),
      settings("backup", { annotations: { "helm.sh/resource-policy": "keep" } }),
    ),
    ...chart("cni", settings("cni")),
    ...chart("umbrella", release("nested"), settings("umbrella")),
    ...chart("nested", loadBalancer("default/nested")),
  });
  const INGRESS = "/api/v1/namespaces/default/services/ingress";
  const NESTED = "/api/v1/namespaces/default/services/nested";
  const deployed = () =>
    waitFor(
      "the releases",
      async () => {
        const objects = await Promise.all(
          [INGRESS, NESTED, api.deployment("web", "default")].map((path) => world.get(path)),
        );
        return objects[0]?.metadata.finalizers && objects[1]?.metadata.finalizers && objects[2];
      },
      { seconds: 180 },
    );
  let stopController: () => Promise<void>;
  afterAll(() => stopController?.());

  test("a release that is gone proves nothing, and an update installs the releases again", async () => {
    stopController = runCloudController(world.cluster);
    const patch = "- { op: add, path: /spec/template/spec/containers/0/args/-, value: --requeue-dependency=1s }";
    const keep = [{ kind: "HelmRelease", name: "cni", namespace: "default" }];
    await world.set({
      patches: [{ patch, target: { kind: "Deployment", name: "helm-controller" } }],
      destroy: { drain: true, drainTimeout: "40s", keep },
    });
    await world.up();
    await deployed();
    await world.cluster.patch(NESTED, { metadata: { annotations: { stuck: "true" } } });

    for (let run = 0; run < 2; run++)
      expect(expectRun(await world.stack.destroy(), false)).toContain("[drain-stuck] Service/default/nested has");
    expect(await world.get(releasePath("nested"))).toBeUndefined();

    await world.cluster.patch(NESTED, { metadata: { annotations: { stuck: null } } });
    await waitFor("the Service to go", async () => !(await world.get(NESTED)));
    await world.set({ destroy: { drain: true, keep } });
    expectRun(await world.stack.up(), true);
    await deployed();
  });

  test("releases are uninstalled in order, also without an inventory, and a kept one stays", async () => {
    const kept = () =>
      Promise.all(["cni", "backup"].map(async (name) => (await world.get(configMapPath(name))).metadata.uid));
    const before = await kept();
    // A HelmRelease has no inventory before Flux 2.8.
    await world.cluster.patch(`${releasePath("ingress")}/status`, { status: { inventory: null } });
    const collections = ["services", "configmaps", "persistentvolumes"].map((plural) => `/api/v1/${plural}`);
    const deletions = await recordDeletions(world.cluster, ...collections, "/apis/apps/v1/deployments");
    const output = await world.destroy();

    const controller = "Deployment/cloud-controller";
    expectDeletedInOrder(deletions, "Deployment/web", "ConfigMap/db", "PersistentVolume/db", controller);
    expectDeletedInOrder(deletions, "Service/ingress", controller, "Deployment/helm-controller");
    expectDeletedInOrder(deletions, "Service/nested", "ConfigMap/umbrella");
    expect(await kept()).toEqual(before);
    expect(output).toContain("Kept ConfigMap/default/backup: it has helm.sh/resource-policy: keep");
    const storage = ["-n", "default", "-l", "owner=helm", "-o", "jsonpath={.items[*].metadata.labels.name}"];
    expect(await world.cluster.kubectl("get", "secrets", ...storage)).toBe("cni");
  });
});
