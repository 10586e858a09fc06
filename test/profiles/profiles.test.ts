import type { Release } from "../../src/flux/release/release";
import { idOf } from "../../src/kube/object";
import { buildFolder, exportedRelease } from "../support/flux-folder";

const components = ["source-controller", "kustomize-controller", "helm-controller", "notification-controller"];
let release: Release;

beforeAll(async () => {
  release = await exportedRelease(components);
});

const build = (args: object) => buildFolder(release, { components, ...args });
const flags = (container: any, name: string) => container.args.filter((arg: string) => arg.startsWith(`--${name}=`));

test.each([
  ["small", 2, { cpu: "1", memory: "512Mi" }, [], {}],
  ["medium", 10, { cpu: "2", memory: "2Gi" }, ["--helm-cache-max-size=10"], {}],
  ["large", 20, { cpu: "4", memory: "4Gi" }, ["--helm-cache-max-size=100"], { medium: "Memory" }],
])("size %s sets concurrency, limits and caches", async (size, concurrent, limits, cache, emptyDir) => {
  const { container, pod } = await build({ size });
  for (const name of ["source", "kustomize", "helm"]) {
    expect(flags(container(name), "concurrent")).toEqual([`--concurrent=${concurrent}`]);
    expect(container(name).resources.limits).toEqual(limits);
    expect(container(name).args).toContain("--enable-leader-election");
  }
  expect(flags(container("source"), "helm-cache-max-size")).toEqual(cache);
  expect(pod("kustomize").volumes).toEqual([{ name: "temp", emptyDir }]);
  expect(flags(container("notification"), "concurrent")).toEqual([]);
});

test("resources win over size, and patches over both, in the shards too", async () => {
  const patch = "- { op: replace, path: /spec/template/spec/containers/0/resources/limits/cpu, value: '7' }";
  const { container } = await build({
    size: "large",
    sharding: { shards: ["blue"] },
    resources: { "helm-controller": { limits: { memory: "9Gi", cpu: "9" } } },
    patches: [{ patch, target: { kind: "Deployment", name: "helm-controller-blue" } }],
  });
  expect(container("helm").resources.limits).toEqual({ cpu: "9", memory: "9Gi" });
  expect(container("helm", "blue").resources.limits).toEqual({ cpu: "7", memory: "9Gi" });
  expect(container("source", "blue").resources.limits).toEqual({ cpu: "4", memory: "4Gi" });
});

test("storage puts a claim in the place of source-controller's emptyDir, and a shard keeps its own", async () => {
  const storage = { size: "10Gi", storageClass: "fast" };
  const { pod, find } = await build({ storage, sharding: { shards: ["blue"] } });
  const data = (shard?: string) => pod("source", shard).volumes.find(({ name }: any) => name === "data");
  expect(data()).toEqual({ name: "data", persistentVolumeClaim: { claimName: "artifacts-10gi-fast" } });
  expect(data("blue")).toEqual({ name: "data", emptyDir: {} });
  expect(find("PersistentVolumeClaim", "artifacts-10gi-fast").spec).toEqual({
    accessModes: ["ReadWriteOnce"],
    storageClassName: "fast",
    resources: { requests: { storage: "10Gi" } },
  });
});

test("each object has exactly one set of controllers that watches it", async () => {
  const { container, find, objects } = await build({
    sharding: { shards: ["blue", "red"] },
    clusterDomain: "k8s.test",
  });
  for (const name of ["source", "kustomize", "helm"]) {
    const selectors = [undefined, "blue", "red"].flatMap((shard) =>
      flags(container(name, shard), "watch-label-selector"),
    );
    expect(selectors.map((flag) => flag.replace("--watch-label-selector=", ""))).toEqual([
      "!sharding.fluxcd.io/key",
      "sharding.fluxcd.io/key=blue",
      "sharding.fluxcd.io/key=red",
    ]);
    const { selector, template } = find("Deployment", `${name}-controller-red`).spec;
    expect([selector.matchLabels.app, template.metadata.labels.app]).toEqual(Array(2).fill(`${name}-controller-red`));
  }
  expect(find("Service", "source-controller-red").spec.selector).toEqual({ app: "source-controller-red" });
  expect(flags(container("source", "red"), "storage-adv-addr")).toEqual([
    "--storage-adv-addr=source-controller-red.$(RUNTIME_NAMESPACE).svc.k8s.test.",
  ]);
  expect(objects.map(idOf)).not.toContain("Deployment/flux-system/notification-controller-red");
});

test("a shard gets the lockdown and the feature gates of its controller", async () => {
  const featureGates = { "helm-controller": { OOMWatch: true, CacheSecretsAndConfigMaps: false } };
  const { container } = await build({ sharding: { shards: ["blue"] }, multitenancy: {}, featureGates });
  expect(container("kustomize", "blue").args).toContain("--no-cross-namespace-refs=true");
  for (const shard of [undefined, "blue"]) {
    expect(flags(container("helm", shard), "feature-gates").join()).toMatch(
      /^--feature-gates=(OOMWatch=true,?|CacheSecretsAndConfigMaps=false,?){2}$/,
    );
    expect(flags(container("kustomize", shard), "feature-gates")).toEqual([]);
  }
});

test("on OpenShift, source-controller keeps the group that lets it write to its claim", async () => {
  const { pod } = await build({ platform: "openshift", storage: { size: "1Gi" } });
  expect([pod("source").securityContext, pod("kustomize").securityContext]).toEqual([{ fsGroup: 1337 }, undefined]);
});

test("on OpenShift, every controller may use the nonroot constraint and fits it", async () => {
  const { pod, container, find } = await build({ platform: "openshift", namespace: "gitops" });
  for (const name of ["source", "kustomize", "helm", "notification"]) {
    expect(pod(name).securityContext).toBeUndefined();
    expect(container(name).securityContext).toMatchObject({ runAsUser: 65534, readOnlyRootFilesystem: true });
    expect(container(name).securityContext.seccompProfile).toBeUndefined();
  }
  expect(Object.keys(find("Namespace", "gitops").metadata.labels).join()).not.toContain("pod-security");
  expect(find("ClusterRole", "flux-scc-gitops").rules[0]).toMatchObject({ resourceNames: ["nonroot"], verbs: ["use"] });
  const { subjects } = find("ClusterRoleBinding", "flux-scc-gitops");
  expect(subjects.map(({ name, namespace }: any) => `${namespace}/${name}`).sort()).toEqual(
    components.map((name) => `gitops/${name}`).sort(),
  );
});

test("common metadata and the priority class reach every object and pod, but no selector", async () => {
  const metadata = { labels: { team: "1" }, annotations: { "example.com/owner": "true" } };
  const { objects } = await build({
    commonLabels: metadata.labels,
    commonAnnotations: metadata.annotations,
    priorityClassName: "gitops",
    storage: { size: "1Gi" },
    sharding: { shards: ["blue"] },
  });
  const deployments: any[] = objects.filter(({ kind }) => kind === "Deployment");
  expect(deployments).toHaveLength(7);
  for (const object of objects) expect(object).toMatchObject({ metadata });
  for (const { spec } of deployments) {
    expect(spec.template).toMatchObject({ metadata, spec: { priorityClassName: "gitops" } });
    expect(Object.keys(spec.selector.matchLabels)).toEqual(["app"]);
  }
});

test("a shard gets what patches give its controller, but for a claim and for what a patch sets on the shard", async () => {
  const flags = (name: string, ...values: string[]) => ({
    target: { kind: "Deployment", name },
    patch: JSON.stringify(
      values.map((value) => ({ op: "add", path: "/spec/template/spec/containers/0/args/-", value })),
    ),
  });
  const pod = (name: string, spec: object) => ({
    target: { kind: "Deployment", name },
    patch: JSON.stringify({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "any" },
      spec: { template: { spec } },
    }),
  });
  const container = (changes: object) => ({ containers: [{ name: "manager", ...changes }] });
  const patches = [
    flags("(kustomize-controller|helm-controller)", "--no-cross-namespace-refs=true", "--concurrent=9"),
    flags("kustomize-controller-blue", "--concurrent=3"),
    pod("kustomize-controller", {
      securityContext: null,
      volumes: [{ name: "ca", secret: { secretName: "ca" } }],
      ...container({
        env: [
          { name: "A", value: "b" },
          { name: "GOMEMLIMIT", $patch: "delete" },
        ],
        volumeMounts: [{ name: "ca", mountPath: "/ca" }],
        resources: { limits: { memory: "3Gi", cpu: "3" } },
      }),
    }),
    pod("kustomize-controller-blue", container({ resources: { limits: { cpu: "2" } } })),
  ];
  const built = await buildFolder(release, { sharding: { shards: ["blue"] }, storage: { size: "1Gi" }, patches });

  const { args, resources, ...shard } = built.container("kustomize", "blue");
  expect(built.container("kustomize")).toMatchObject(shard);
  expect(args.slice(-3)).toEqual([
    "--watch-label-selector=sharding.fluxcd.io/key=blue",
    "--concurrent=3",
    "--no-cross-namespace-refs=true",
  ]);
  expect(resources.limits).toEqual({ cpu: "2", memory: "3Gi" });
  expect({ ...built.pod("kustomize", "blue"), containers: [] }).toEqual({ ...built.pod("kustomize"), containers: [] });
  expect(built.container("helm", "blue").args).toContain("--concurrent=9");
  expect(JSON.stringify(built.pod("source", "blue"))).not.toContain("persistentVolumeClaim");
});
