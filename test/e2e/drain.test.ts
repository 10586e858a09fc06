import { waitFor } from "../../sandbox";
import { CHART_FILES, RELEASE_NAMES, RELEASES } from "../support/charts";
import { childKustomization } from "../support/child-kustomization";
import {
  CLAIM_SPEC,
  CLOUD_CONTROLLER,
  expectDeletedInOrder,
  FINALIZER,
  GATEWAY_CRD,
  loadBalancer,
  object,
  recordDeletions,
  runCloudController,
  workload,
  yamlOf,
} from "../support/cloud";
import { api, configMap, expectRun, PATH, World } from "../support/world";

const after = (name: string) => ({ dependsOn: [{ name }] });
const namespace = (name: string) => object("v1", "Namespace", name);
const pruneDisabled = { metadata: { annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } } };
const mounts = (claimName: string) => ({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });

const world = World.shared(
  {
    [`${PATH}/children.yaml`]: [
      childKustomization("infra"),
      childKustomization("data", after("infra")),
      childKustomization("apps", after("data")),
      childKustomization("archive"),
      childKustomization("base"),
      childKustomization("cni", after("base")),
      childKustomization("orphan", { deletionPolicy: "Orphan" }),
      childKustomization("unpruned", { prune: false }),
      childKustomization("paused"),
      childKustomization("remote", { kubeConfig: { secretRef: { name: "remote" } } }),
    ].join("---\n"),
    // Nothing says that the controller in infra serves this Service.
    [`${PATH}/edge.yaml`]: yamlOf(loadBalancer("default/edge"), namespace("shared")),
    [`${PATH}/releases.yaml`]: RELEASES,
    ...CHART_FILES,
    "archive/all.yaml": yamlOf(
      object("v1", "PersistentVolume", "archive", {
        ...pruneDisabled,
        spec: {
          ...{
            accessModes: CLAIM_SPEC.accessModes,
            storageClassName: "cloud",
            capacity: CLAIM_SPEC.resources.requests,
          },
          ...{ persistentVolumeReclaimPolicy: "Delete", claimRef: { namespace: "default", name: "archive" } },
          csi: { driver: "cloud.example.com", volumeHandle: "archive" },
        },
      }),
      object("v1", "PersistentVolumeClaim", "default/archive", { spec: { ...CLAIM_SPEC, volumeName: "archive" } }),
      workload("default/vault", {}, "StatefulSet", {
        volumeClaimTemplates: [{ metadata: { name: "keys" }, spec: CLAIM_SPEC }],
        persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
      }),
    ),
    "infra/all.yaml": yamlOf(CLOUD_CONTROLLER, GATEWAY_CRD, object("v1", "ConfigMap", "default/infra")),
    "data/all.yaml": yamlOf(
      namespace("data"),
      object("v1", "PersistentVolumeClaim", "data/db", { spec: CLAIM_SPEC }),
      workload("data/db", mounts("db")),
      namespace("queue"),
      workload("queue/queue", {}, "StatefulSet", {
        volumeClaimTemplates: [{ metadata: { name: "log" }, spec: CLAIM_SPEC }],
      }),
    ),
    "apps/all.yaml":
      yamlOf(
        loadBalancer("default/web"),
        workload("default/web"),
        object("cloud.example.com/v1", "Gateway", "default/gateway"),
        object("v1", "ConfigMap", "default/precious", pruneDisabled),
      ) + `---\n${childKustomization("nested")}`,
    ...Object.fromEntries(
      ["nested", "base", "cni", "orphan", "unpruned", "paused", "remote"].map((name) => [
        `${name}/all.yaml`,
        configMap(name),
      ]),
    ),
  },
  { cluster: { helmController: true } },
);

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const INNER = "/api/v1/namespaces/default/services/inner";
const releasePath = (name: string) => `/apis/helm.toolkit.fluxcd.io/v2/namespaces/default/helmreleases/${name}`;
const volumePath = (name: string) => `/api/v1/persistentvolumes/${name}`;
const claimPath = (name: string) => `/api/v1/namespaces/default/persistentvolumeclaims/${name}`;
const withVolume = (name: string) => [claimPath(name), volumePath(name)];
const configMaps = (...names: string[]) => names.map((name) => `${CONFIG_MAPS}/${name}`);

/** What stays, and the lines that say so. */
const KEPT: [what: string, paths: string[], lines: string[]][] = [
  [
    "what keep names, with its dependencies",
    configMaps("cni", "base", "dns"),
    [
      "Kustomization/flux-system/cni: destroy.keep names it",
      "Kustomization/flux-system/base: Kustomization/flux-system/cni needs it",
      "HelmRelease/default/dns: destroy.keep names it",
    ],
  ],
  [
    "what Flux would not prune",
    configMaps("orphan", "unpruned", "paused", "remote", "precious"),
    [
      "Kustomization/flux-system/orphan: it has deletionPolicy: Orphan",
      "Kustomization/flux-system/unpruned: it has prune: false",
      "Kustomization/flux-system/paused: it is suspended",
      "Kustomization/flux-system/remote: it applies to another cluster",
      "ConfigMap/default/precious: it has kustomize.toolkit.fluxcd.io/prune: disabled",
    ],
  ],
  [
    "what is in no inventory",
    ["/api/v1/namespaces/shared/configmaps/theirs", "/api/v1/namespaces/queue/persistentvolumeclaims/log-queue-0"],
    [
      "Namespace/shared: deleting it would delete ConfigMap/shared/theirs",
      "PersistentVolumeClaim/queue/log-queue-0: it is in no inventory",
    ],
  ],
  [
    "what a chart gives a resource policy, whatever its value",
    configMaps("backup", "lenient-0", "lenient-1"),
    ["backup", "lenient-0", "lenient-1"].map((name) => `ConfigMap/default/${name}: it has helm.sh/resource-policy`),
  ],
  [
    "a chart's claim that was annotated by hand",
    withVolume("ledger"),
    ["HelmRelease/default/ledger: its chart holds PersistentVolumeClaim/default/ledger"],
  ],
  [
    "a release without an inventory that has objects in a kept namespace",
    ["/apis/batch/v1/namespaces/shop/cronjobs/report", "/api/v1/namespaces/shop/secrets/report"],
    ["HelmRelease/default/report: its chart holds"],
  ],
  [
    "the class of a claim that an uninstall has left",
    [...withVolume("uploads"), "/apis/storage.k8s.io/v1/storageclasses/fast"],
    ["StorageClass/fast: PersistentVolumeClaim/default/uploads needs it"],
  ],
  [
    "the claim of a volume that may not be pruned",
    withVolume("archive"),
    ["PersistentVolumeClaim/default/archive: PersistentVolume/archive needs it"],
  ],
  [
    "the StatefulSet that would take along a volume that was annotated by hand",
    withVolume("keys-vault-0"),
    ["StatefulSet/default/vault: PersistentVolume/keys-vault-0 needs it"],
  ],
];
const KEPT_PATHS = KEPT.flatMap(([, paths]) => paths);
const DRAINED = [
  ...configMaps("infra", "nested", "umbrella", "cache"),
  ...[...withVolume("cache"), api.deployment("blog", "default")],
  ...["web", "edge", "gateway", "ingress", "inner"].map((name) => `/api/v1/namespaces/default/services/${name}`),
  ...[api.deployment("web", "default"), api.deployment("cloud-controller", "default"), api.deployment("db", "data")],
  ...["/api/v1/persistentvolumes/db", api.namespace("data"), api.crd("gateways.cloud.example.com")],
];
const keep = [
  { kind: "Kustomization", name: "cni" },
  { kind: "HelmRelease", name: "dns", namespace: "default" },
  { kind: "Namespace", name: "shop" },
];

const uids = (paths: string[]) => Promise.all(paths.map(async (path) => (await world.get(path))?.metadata.uid));
const isInstalled = async (name: string) =>
  (await world.get(releasePath(name)))?.status?.history?.[0].status === "deployed";
const allDeployed = () =>
  waitFor(
    "Flux to deploy everything",
    async () =>
      (await uids([...KEPT_PATHS, ...DRAINED])).every(Boolean) &&
      (await Promise.all(RELEASE_NAMES.map(isInstalled))).every(Boolean),
    { seconds: 240 },
  );
const destroyFails = async () => expectRun(await world.stack.destroy(), false);
const setStuck = (stuck: string | null) => world.cluster.patch(INNER, { metadata: { annotations: { stuck } } });

let keptUids: Map<string, string>;
let summary: string;
let stopController: () => Promise<void>;
afterAll(() => stopController?.());

test("switching it on says in the preview that a destroy will delete the workloads", async () => {
  stopController = runCloudController(world.cluster);
  const patch = "- { op: add, path: /spec/template/spec/containers/0/args/-, value: --requeue-dependency=1s }";
  await world.set({
    components: ["source-controller", "kustomize-controller", "helm-controller"],
    patches: [{ patch, target: { kind: "Deployment", name: "(kustomize|helm)-controller" } }],
    destroy: { drain: true, drainTimeout: "10s", keep: [{ kind: "Kustomization", name: "cin" }] },
  });
  expect(await world.preview()).toContain("a destroy will delete the workloads");
  await world.up();

  // The "other cluster" is this one, so that a deletion there would show.
  const value = world.cluster.kubeconfig;
  await world.cluster.apply(object("v1", "Secret", "flux-system/remote", { stringData: { value } }));
  await world.cluster.apply(object("v1", "ConfigMap", "shared/theirs"));
  expectRun(await world.sandbox.flux(["reconcile", "kustomization", "remote"]), true);
  await allDeployed();
  expectRun(await world.sandbox.flux(["suspend", "kustomization", "paused"]), true);
  await world.cluster.patch(claimPath("ledger"), { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } });
  await world.cluster.patch(volumePath("keys-vault-0"), pruneDisabled);
  keptUids = new Map((await uids(KEPT_PATHS)).map((uid, index) => [KEPT_PATHS[index]!, uid]));
});

test("an entry of keep that names nothing is refused before anything is deleted", async () => {
  const before = await uids(DRAINED);
  expect(await destroyFails()).toContain("[drain-refused] destroy.keep names Kustomization/flux-system/cin");
  await world.set({ destroy: { ...world.args.destroy, keep } });
  expect(await world.up()).not.toContain("a destroy will delete the workloads");
  expect(await uids(DRAINED)).toEqual(before);
});

test("a stuck finalizer is named and not cleared, also once its release is gone, and Flux and the controller stay", async () => {
  await setStuck("true");
  const { apiVersion, kind, metadata } = await world.get(INNER);
  const involvedObject = { apiVersion, kind, name: "inner", namespace: "default", uid: metadata.uid };
  const event = { involvedObject, reason: "DeleteFailed", message: "still in use", lastTimestamp: new Date() };
  await world.cluster.create("/api/v1/namespaces/default/events", object("v1", "Event", "default/stuck", event));

  // Each destroy carries on where the short timeout has stopped the one before.
  const isGone = async () => (await destroyFails(), !(await world.get(releasePath("inner"))));
  await waitFor("the release to go", isGone, { seconds: 400 });
  const output = await destroyFails();
  expect(output).toContain("[drain-stuck]");
  expect(output).toContain(`Service/default/inner; finalizers: ${FINALIZER}; last event: DeleteFailed: still in use`);
  expect((await world.get(INNER)).metadata.finalizers).toEqual([FINALIZER]);
  for (const path of [api.deployment("kustomize-controller"), api.deployment("cloud-controller", "default")])
    expect((await world.get(path)).status.availableReplicas).toBe(1);
});

test("an update brings back what the failed drain has deleted", async () => {
  await setStuck(null);
  await waitFor("the Service to go", async () => !(await world.get(INNER)));
  await world.set({ destroy: { drain: true, keep } });
  expect(await world.up()).toContain("Flux is bringing back");
  await allDeployed();
  expect((await world.get(api.root("paused"))).spec.suspend).toBe(true);
  await world.expectClean();
});

test("a destroy that is killed carries on, and deletes in order", async () => {
  // A HelmRelease has no inventory before Flux 2.8.
  for (const name of ["ingress", "report"])
    await world.cluster.patch(`${releasePath(name)}/status`, { status: { inventory: null } });
  const deletions = await recordDeletions(
    world.cluster,
    ...["services", "configmaps", "pods", "persistentvolumes"].map((plural) => `/api/v1/${plural}`),
    "/apis/apps/v1/deployments",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  );
  const running = world.stack.start(["destroy", "--yes", "--skip-preview"]);
  await running.waitForOutput(/Waiting for the drain: .*PersistentVolume\/.* yet to go/);
  await running.kill("SIGKILL");
  await running.done;
  await world.stack.unlock();
  summary = await world.destroy();

  const controller = "Deployment/cloud-controller";
  const inOrder = (...ids: string[]) => expectDeletedInOrder(deletions, ...ids);
  inOrder("Service/web", "Deployment/web", "Deployment/db", "PersistentVolume/db", controller, "ConfigMap/infra");
  inOrder("ConfigMap/nested", "Deployment/web");
  inOrder("Service/gateway", "Deployment/web");
  inOrder("Deployment/blog", "ConfigMap/cache", "PersistentVolume/cache", controller);
  inOrder("Service/ingress", controller, "Deployment/helm-controller");
  inOrder("Service/inner", "ConfigMap/umbrella");
  inOrder(
    "Service/edge",
    controller,
    "CustomResourceDefinition/gateways.cloud.example.com",
    "Deployment/kustomize-controller",
  );
  expect((await uids(DRAINED)).filter(Boolean)).toEqual([]);
  await world.expectApp();
  await world.expectNoFlux();
  expect(await world.repository.deployKeys()).toEqual([]);
  expect(summary).toMatch(/Drained: .*Service[^]*Removed: Flux's controllers, Flux's CRDs/);
  const storage = ["-n", "default", "-l", "owner=helm", "-o", "jsonpath={.items[*].metadata.labels.name}"];
  const installed = new Set((await world.cluster.kubectl("get", "secrets", ...storage)).split(" "));
  expect([...installed]).toEqual(["classes", "dns", "ledger", "report"]);
});

test.each(KEPT)("it has kept %s", async (_, paths, lines) => {
  for (const path of paths) {
    const { uid, deletionTimestamp } = (await world.get(path))?.metadata ?? {};
    expect({ path, uid, deletionTimestamp }).toEqual({ path, uid: keptUids.get(path) });
  }
  for (const line of lines) expect(summary).toContain(`Kept ${line}`);
});
