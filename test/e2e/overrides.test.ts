import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitFor } from "../../sandbox";
import { objectsIn } from "../../src/kube/parse-manifests";
import { childKustomization } from "../support/child-kustomization";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { api, APP, configMap, FOLDER, operations, PATH, TWO_CONTROLLERS, World } from "../support/world";

const registry = sharedRegistry();
const world = World.shared({ "apps/settings.yaml": configMap("settings") });
const KUSTOMIZATION = `${FOLDER}/kustomization.yaml`;

const controller = async () =>
  (await world.get(api.deployment("kustomize-controller"))).spec.template.spec.containers[0];
const annotate = { "kustomize.toolkit.fluxcd.io/ssa": "Ignore", "kustomize.toolkit.fluxcd.io/prune": "Disabled" };

test("takes over from flux-operator, names what it adds, and leaves Flux managing itself", async () => {
  const flags = ["--export", `--components=${TWO_CONTROLLERS.components.join()}`, "--network-policy=false"];
  const { stdout } = await world.sandbox.flux(["install", ...flags], { version: "2.8.8" });
  const metadata = { name: "flux-system", namespace: "flux-system" };
  const { username, token } = world.git;
  const sync = [
    {
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "GitRepository",
      metadata,
      spec: {
        url: world.repository.httpUrl,
        interval: "1m",
        ref: { name: "refs/heads/main" },
        secretRef: { name: "login" },
      },
    },
    JSON.parse(childKustomization("flux-system", { path: PATH })),
  ];
  const applyAsOperator = async (objects: any[]) => {
    const labels = { "app.kubernetes.io/managed-by": "flux-operator" };
    const items = objects.map((one) => ({
      ...one,
      metadata: {
        ...one.metadata,
        labels: { ...one.metadata.labels, ...labels },
        annotations: { ...one.metadata.annotations, ...annotate },
      },
    }));
    const file = join(world.stack.dir, "operator.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await world.cluster.kubectl("apply", "--server-side", "--field-manager=flux-operator", "-f", file);
  };
  await applyAsOperator(objectsIn(stdout));
  await world.cluster.kubectl("wait", "crds", "--all", "--for=condition=Established");
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { ...metadata, name: "login" },
    stringData: { username, password: token },
  });
  await applyAsOperator(sync);
  await waitFor("the app", () => world.get(api.app));
  await world.expectApp();

  await world.set({ ...TWO_CONTROLLERS, allow: ["foreign-manager"] });
  expect(await world.preview()).toMatch(/Objects that are added:[^]*NetworkPolicy\/flux-system\/allow-egress/);
  await world.up();
  const kinds = "crds,deployments,clusterroles,gitrepositories,kustomizations";
  expect(
    await world.cluster.kubectl("get", kinds, "-A", "-o", "jsonpath={..metadata.annotations}{..metadata.labels}"),
  ).not.toMatch(/flux-operator|"Ignore"/);
  await world.set({ allow: undefined });
});

test("a new timeout changes only the teardown, which stores it", async () => {
  await world.set({ timeout: "4m" });
  const output = await world.preview();
  expect(operations(output)).toEqual(["update Command flux-teardown"]);
  expect(output).not.toContain("did not read Git");
});

test("a patch in Git that overrides an argument is named with it, and one that does not is kept", async () => {
  const container = { name: "manager", resources: { limits: { memory: "2Gi" } } };
  const patch = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "kustomize-controller", namespace: "flux-system" },
    spec: { template: { spec: { containers: [container] } } },
  };
  const debug = [{ op: "add", path: "/spec/template/spec/containers/0/args/-", value: "--log-level=debug" }];
  const flag = { patch: JSON.stringify(debug), target: { name: "kustomize-controller", kind: "Deployment" } };
  const head = await world.repository.commit({
    [`${FOLDER}/memory.yaml`]: JSON.stringify(patch),
    [KUSTOMIZATION]: `${await world.repository.read(KUSTOMIZATION)}patches:\n- path: memory.yaml\n- ${JSON.stringify(flag)}\n`,
  });
  await world.set({ size: "large", logLevel: "error" });
  const output = await world.upFails();
  expect(output).toMatch(
    /\[overlay-conflict\][^]*patches\[\d\] \(memory.yaml\) in \S+ overrides size: \S+kustomize-controller \S+limits.memory/,
  );
  expect(output).toMatch(/overrides logLevel: \S+kustomize-controller \S+\[--log-level\]/);
  expect(await world.repository.head()).toBe(head);

  await world.set({ size: undefined, logLevel: undefined, resources: { "*": { limits: { cpu: "2" } } } });
  await world.up();
  expect((await controller()).resources.limits).toEqual({ cpu: "2", memory: "2Gi" });
});

test("a patch in the sync path's kustomization is honoured", async () => {
  const root = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name: "flux-system", namespace: "flux-system" },
    spec: { interval: "30m0s" },
  };
  const app = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "shop", namespace: "shop", labels: { a: "b" } },
  };
  await world.repository.commit({
    [`${PATH}/apps.yaml`]: childKustomization("apps"),
    [`${PATH}/patch.yaml`]: `${JSON.stringify(root)}\n---\n${JSON.stringify(app)}\n`,
    [`${PATH}/kustomization.yaml`]: "resources: [flux-system, shop.yaml, apps.yaml]\npatches:\n- path: patch.yaml\n",
  });
  await world.up();
  expect((await world.get(api.root())).spec.interval).toBe("30m0s");
  await world.expectClean();
});

test("a move to an artifact is refused while a child would lose its deploy key, or a controller its patch", async () => {
  const files = { [`${PATH}/shop.yaml`]: APP, "apps/settings.yaml": configMap("settings") };
  await registry.push("fleet:v1", { ...files, [`${PATH}/apps.yaml`]: childKustomization("apps") });
  await world.set({ git: undefined, github: undefined, oci: { ...ociAccess(registry, "basic"), tag: "v1" } });
  const output = await world.upFails();
  expect(output).toMatch(/\[source-in-use\].*\s+Kustomization\/flux-system\/apps/);
  expect(output).toMatch(/\[patches-in-git\].*\s+Deployment\/flux-system\/kustomize-controller/);
  expect(await world.repository.deployKeys()).toHaveLength(2);

  const sourceRef = { kind: "OCIRepository", name: "flux-system" };
  await registry.push("fleet:v1", { ...files, [`${PATH}/apps.yaml`]: childKustomization("apps", { sourceRef }) });
  await world.set({ allow: ["patches-in-git"] });
  expect(await world.preview()).toContain("Pods that restart: kustomize-controller");
});
