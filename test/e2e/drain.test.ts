import { waitFor } from "../../sandbox";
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

const world = World.shared({
  [`${PATH}/children.yaml`]: [
    childKustomization("infra"),
    childKustomization("data", after("infra")),
    childKustomization("apps", after("data")),
    childKustomization("base"),
    childKustomization("cni", after("base")),
    childKustomization("orphan", { deletionPolicy: "Orphan" }),
    childKustomization("unpruned", { prune: false }),
    childKustomization("paused"),
    childKustomization("remote", { kubeConfig: { secretRef: { name: "remote" } } }),
  ].join("---\n"),
  // Nothing says that the controller in infra serves this Service.
  [`${PATH}/edge.yaml`]: yamlOf(loadBalancer("default/edge"), namespace("shared")),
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
});

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const WEB = "/api/v1/namespaces/default/services/web";
const KEPT = [
  ...["base", "cni", "orphan", "unpruned", "paused", "remote", "precious"].map((name) => `${CONFIG_MAPS}/${name}`),
  "/api/v1/namespaces/shared/configmaps/theirs",
  "/api/v1/namespaces/queue/persistentvolumeclaims/log-queue-0",
];
const DRAINED = [
  ...["infra", "nested"].map((name) => `${CONFIG_MAPS}/${name}`),
  ...["web", "edge", "gateway"].map((name) => `/api/v1/namespaces/default/services/${name}`),
  ...[api.deployment("web", "default"), api.deployment("cloud-controller", "default"), api.deployment("db", "data")],
  ...["/api/v1/persistentvolumes/db", api.namespace("data"), api.crd("gateways.cloud.example.com")],
];
const keep = [
  { kind: "Kustomization", name: "cni" },
  { kind: "Namespace", name: "shop" },
];

const uids = (paths: string[]) => Promise.all(paths.map(async (path) => (await world.get(path))?.metadata.uid));
const allExist = (paths: string[]) =>
  waitFor("Flux to deploy everything", async () => (await uids(paths)).every(Boolean), { seconds: 180 });
const destroyFails = async () => expectRun(await world.stack.destroy(), false);
const setStuck = (stuck: string | null) => world.cluster.patch(WEB, { metadata: { annotations: { stuck } } });

let keptUids: string[];
let stopController: () => Promise<void>;
afterAll(() => stopController?.());

test("switching it on says in the preview that a destroy will delete the workloads", async () => {
  stopController = runCloudController(world.cluster);
  const patch = "- { op: add, path: /spec/template/spec/containers/0/args/-, value: --requeue-dependency=1s }";
  await world.set({
    components: ["source-controller", "kustomize-controller"],
    patches: [{ patch, target: { kind: "Deployment", name: "kustomize-controller" } }],
    destroy: { drain: true, drainTimeout: "25s", keep: [{ kind: "Kustomization", name: "cin" }] },
  });
  expect(await world.preview()).toContain("a destroy will delete the workloads");
  await world.up();

  // The "other cluster" is this one, so that a deletion there would show.
  const value = world.cluster.kubeconfig;
  await world.cluster.apply(object("v1", "Secret", "flux-system/remote", { stringData: { value } }));
  await world.cluster.apply(object("v1", "ConfigMap", "shared/theirs"));
  expectRun(await world.sandbox.flux(["reconcile", "kustomization", "remote"]), true);
  await allExist([...KEPT, ...DRAINED]);
  expectRun(await world.sandbox.flux(["suspend", "kustomization", "paused"]), true);
  keptUids = await uids(KEPT);
});

test("an entry of keep that names nothing is refused before anything is deleted", async () => {
  const before = await uids(DRAINED);
  expect(await destroyFails()).toContain("[drain-refused] destroy.keep names Kustomization/flux-system/cin");
  await world.set({ destroy: { ...world.args.destroy, keep } });
  expect(await world.up()).not.toContain("a destroy will delete the workloads");
  expect(await uids(DRAINED)).toEqual(before);
});

test("a stuck finalizer is named and not cleared, and Flux and the controller stay", async () => {
  await setStuck("true");
  const { apiVersion, kind, metadata } = await world.get(WEB);
  const involvedObject = { apiVersion, kind, name: "web", namespace: "default", uid: metadata.uid };
  const event = { involvedObject, reason: "DeleteFailed", message: "still in use", lastTimestamp: new Date() };
  await world.cluster.create("/api/v1/namespaces/default/events", object("v1", "Event", "default/stuck", event));

  const output = await destroyFails();
  expect(output).toContain("[drain-stuck] Service/default/web has yet to go");
  expect(output).toContain(`Service/default/web; finalizers: ${FINALIZER}; last event: DeleteFailed: still in use`);
  expect((await world.get(WEB)).metadata.finalizers).toEqual([FINALIZER]);
  for (const path of [api.deployment("kustomize-controller"), api.deployment("cloud-controller", "default")])
    expect((await world.get(path)).status.availableReplicas).toBe(1);
});

test("an update brings back what the failed drain has deleted", async () => {
  await setStuck(null);
  await waitFor("the Service to go", async () => !(await world.get(WEB)));
  await world.set({ destroy: { drain: true, keep } });
  expect(await world.up()).toContain("Flux is bringing back");
  await allExist(DRAINED);
  expect((await world.get(api.root("paused"))).spec.suspend).toBe(true);
  await world.expectClean();
});

test("a destroy that is killed carries on, deletes in order, and leaves what is kept", async () => {
  const deletions = await recordDeletions(
    world.cluster,
    ...["services", "configmaps", "pods", "persistentvolumes"].map((plural) => `/api/v1/${plural}`),
    "/apis/apps/v1/deployments",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  );
  const running = world.stack.start(["destroy", "--yes", "--skip-preview"]);
  await running.waitForOutput(/Waiting for the drain: PersistentVolume\/db has yet to go/);
  await running.kill("SIGKILL");
  await running.done;
  await world.stack.unlock();
  const output = await world.destroy();

  const controller = "Deployment/cloud-controller";
  const inOrder = (...ids: string[]) => expectDeletedInOrder(deletions, ...ids);
  inOrder("Service/web", "Deployment/web", "Deployment/db", "PersistentVolume/db", controller, "ConfigMap/infra");
  inOrder("ConfigMap/nested", "Deployment/web");
  inOrder("Service/gateway", "Deployment/web");
  inOrder(
    "Service/edge",
    controller,
    "CustomResourceDefinition/gateways.cloud.example.com",
    "Deployment/kustomize-controller",
  );
  expect((await uids(DRAINED)).filter(Boolean)).toEqual([]);
  expect(await uids(KEPT)).toEqual(keptUids);
  await world.expectApp();
  await world.expectNoFlux();
  expect(await world.repository.deployKeys()).toEqual([]);

  for (const line of [
    "Kustomization/flux-system/cni: destroy.keep names it",
    "Kustomization/flux-system/base: Kustomization/flux-system/cni needs it",
    "Kustomization/flux-system/orphan: it has deletionPolicy: Orphan",
    "Kustomization/flux-system/unpruned: it has prune: false",
    "Kustomization/flux-system/paused: it is suspended",
    "Kustomization/flux-system/remote: it applies to another cluster",
    "ConfigMap/default/precious: it has kustomize.toolkit.fluxcd.io/prune: disabled",
    "Namespace/shared: deleting it would delete ConfigMap/shared/theirs",
    "PersistentVolumeClaim/queue/log-queue-0: it is in no inventory",
  ])
    expect(output).toContain(`Kept ${line}`);
  expect(output).toMatch(/Drained: .*2 Service[^]*Removed: Flux's controllers, Flux's CRDs/);
});
