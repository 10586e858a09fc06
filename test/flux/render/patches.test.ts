import { parse } from "yaml";
import type { Release } from "../../../src/flux/release/release";
import { idOf } from "../../../src/kube/object";
import { AGE_KEY } from "../../support/arguments";
import { buildFolder, exportedRelease } from "../../support/flux-folder";
import { deployment, yamlOf } from "../../support/releases";

const FOLDER = "clusters/prod/flux-system";
const components = ["source-controller", "kustomize-controller", "helm-controller"];
let release: Release;

beforeAll(async () => {
  release = await exportedRelease(components);
});

const build = (args: object, edit?: Parameters<typeof buildFolder>[2]) =>
  buildFolder(release, { components, ...args }, edit);

test("scheduling reaches every controller, on top of Flux's own", async () => {
  const toleration = { key: "spot", value: "true", effect: "NoExecute", tolerationSeconds: 0 };
  const { pod } = await build({
    tolerationKeys: ["infra"],
    tolerations: [toleration],
    nodeSelector: { pool: "1", gpu: "no" },
  });
  for (const name of ["source", "kustomize", "helm"]) {
    expect(pod(name).tolerations).toEqual([{ key: "infra", operator: "Exists" }, toleration]);
    expect(pod(name).nodeSelector).toEqual({ "kubernetes.io/os": "linux", pool: "1", gpu: "no" });
  }
});

test("a controller's own resources and annotations win over those for all", async () => {
  const { container, find } = await build({
    resources: {
      "helm-controller": { limits: { memory: "4Gi" } },
      "*": { limits: { memory: "2Gi" }, requests: { cpu: "1" } },
    },
    serviceAccountAnnotations: {
      "helm-controller": { role: "helm" },
      "*": { role: "all", account: "012345", use: "true" },
    },
  });
  expect(container("helm").resources).toEqual({
    limits: { cpu: "1000m", memory: "4Gi" },
    requests: { cpu: "1", memory: "64Mi" },
  });
  expect(container("source").resources.limits.memory).toBe("2Gi");
  expect(find("ServiceAccount", "helm-controller").metadata.annotations).toEqual({
    role: "helm",
    account: "012345",
    use: "true",
  });
  expect(find("ServiceAccount", "source-controller").metadata.annotations.role).toBe("all");
});

test("the proxy's variables join the others, and spare the cluster", async () => {
  const proxy = { httpProxy: "http://a:3128", httpsProxy: "http://b:3128", noProxy: ["10.0.0.0/8"] };
  const { container } = await build({ proxy, clusterDomain: "k8s.test" });
  expect(container("source").env).toEqual(
    expect.arrayContaining([
      { name: "HTTP_PROXY", value: "http://a:3128" },
      { name: "HTTPS_PROXY", value: "http://b:3128" },
      { name: "NO_PROXY", value: ".k8s.test.,.k8s.test,.svc,$(KUBERNETES_SERVICE_HOST),10.0.0.0/8" },
      expect.objectContaining({ name: "RUNTIME_NAMESPACE" }),
    ]),
  );
});

test("the lockdown gives each controller only the flags that it has", async () => {
  const { container, find } = await build({ multitenancy: { defaultServiceAccount: "tenant" } });
  const flags = (name: string) => container(name).args.filter((flag: string) => /^--(no-|default-)/.test(flag));
  const [crossNamespace, account] = ["--no-cross-namespace-refs=true", "--default-service-account=tenant"];
  expect(["source", "kustomize", "helm"].map(flags)).toEqual([
    [],
    [crossNamespace, "--no-remote-bases=true", account],
    [crossNamespace, account],
  ]);
  expect(find("Kustomization").spec.serviceAccountName).toBe("kustomize-controller");
});

test("the source and the root get their settings under any name", async () => {
  const sync = {
    name: "fleet",
    kustomizationName: "root",
    ignore: ["/*", "!/clusters"],
    proxy: "socks5://proxy:1080",
    rootInterval: "1h",
    retryInterval: "30s",
  };
  const { find } = await build({ sync, decryption: { ageKey: AGE_KEY } });
  expect(find("GitRepository", "fleet").spec).toMatchObject({
    ignore: "/*\n!/clusters\n",
    proxySecretRef: { name: "flux-system-proxy" },
  });
  expect(find("Kustomization", "root").spec).toMatchObject({
    interval: "1h0m0s",
    retryInterval: "30s",
    decryption: { provider: "sops", secretRef: { name: "sops-age" } },
  });
});

test("empty settings change nothing", async () => {
  const { plain, objects } = await build({
    nodeSelector: {},
    tolerations: [],
    resources: { "*": { limits: {} } },
    serviceAccountAnnotations: { "*": {} },
  });
  expect(objects).toEqual(plain);
});

const replicas = (name: string) => `
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: ${name}
    spec:
      replicas: 2
  `;
const addFlag = "- op: add\r\n  path: /spec/template/spec/containers/0/args/-\r\n  value: --concurrent=9\r\n";

test("the user's patches apply, and those that match nothing are named", async () => {
  const { find, container, objects, unmatched } = await build({
    patches: [
      { patch: replicas("helm-controller") },
      { patch: replicas("absent-controller") },
      { patch: addFlag, target: { group: "apps", version: "v1", kind: "Deployment", name: "(helm|kustomize)-.*" } },
      { patch: addFlag, target: { kind: "Deployment", labelSelector: "app=absent" } },
    ],
  });
  expect(components.map((name) => find("Deployment", name).spec.replicas)).toEqual([1, 1, 2]);
  expect(["source", "kustomize", "helm"].map((name) => container(name).args.includes("--concurrent=9"))).toEqual([
    false,
    true,
    true,
  ]);
  expect(unmatched).toEqual([1, 3]);
  expect(JSON.stringify(objects)).not.toContain("matched-");
});

test("a hand-written kustomization shapes our objects, and its own resources are left to Flux", async () => {
  const path = `${FOLDER}/kustomization.yaml`;
  const { plain, objects, prerequisites, container } = await build({}, (files) => ({
    ...files,
    [`${FOLDER}/extra.yaml`]: yamlOf(deployment("extra")),
    [path]: `${files[path]}- extra.yaml\n- https://127.0.0.1:1/remote.yaml\ncomponents: [https://127.0.0.1:1/remote]\nimages:\n- {name: ghcr.io/fluxcd/helm-controller, newTag: mine}\n`,
  }));
  expect(container("helm").image).toBe("ghcr.io/fluxcd/helm-controller:mine");
  expect(objects).toHaveLength(plain.length);
  expect(prerequisites).toEqual([]);
});

test.each([
  ["GitRepository", "/spec/ref/branch", "follows the branch other; set branch or sync.ref instead"],
  ["GitRepository", "/spec/url", "gets another spec.url; set sync.url instead"],
  ["Kustomization", "/spec/path", "gets another spec.path; set path instead"],
  ["Kustomization", "/metadata/name", "is renamed or deleted"],
])("a patch to the %s's %s is a conflict", async (kind, path, evidence) => {
  const patches = [{ patch: JSON.stringify([{ op: "replace", path, value: "other" }]), target: { kind } }];
  await expect(build({ patches })).rejects.toMatchObject({
    problem: { code: "overlay-conflict", evidence: [`${kind}/flux-system/flux-system ${evidence}`] },
  });
});

test("a tag in gotk-sync.yaml is a conflict that names the argument", async () => {
  const path = `${FOLDER}/gotk-sync.yaml`;
  const edit = (files: Record<string, string>) => ({
    ...files,
    [path]: files[path].replace("ref:", "ref:\n    tag: v1"),
  });
  await expect(build({}, edit)).rejects.toThrow(
    /\[overlay-conflict\][^]*follows the tag v1; set branch or sync.ref instead/,
  );
});

test("the root's own patches and images reach our objects, and may be meant for others", async () => {
  const spec = {
    patches: ["helm-controller", "elsewhere"].map((name) => ({ patch: JSON.stringify(parse(replicas(name))) })),
    images: [{ name: "ghcr.io/fluxcd/helm-controller", newTag: "mine" }],
  };
  const root = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name: "flux-system" },
  };
  const { find, container } = await build({ patches: [{ patch: JSON.stringify({ ...root, spec }) }] });
  expect(find("Deployment", "helm-controller").spec.replicas).toBe(2);
  expect(container("helm").image).toBe("ghcr.io/fluxcd/helm-controller:mine");
});

describe("a patch that deletes", () => {
  const deleting = (target: object) => ({
    patches: [{ patch: "{apiVersion: v1, kind: Any, metadata: {name: any}, $patch: delete}", target }],
  });

  test.each([
    [{ kind: "ClusterRole", name: "flux-(view|edit)-.*" }, 2],
    [{ kind: "NetworkPolicy" }, 3],
    [{ kind: "ResourceQuota" }, 1],
    [{ labelSelector: "app.kubernetes.io/component=helm-controller" }, 2],
  ])("%j is honoured", async (target, count) => {
    const { plain, objects, unmatched } = await build(deleting(target));
    expect([plain.length - objects.length, unmatched]).toEqual([count, []]);
  });

  test.each([
    ["Namespace", "flux-system"],
    ["Service", "source-controller"],
    ["Deployment", "kustomize-controller"],
    ["ServiceAccount", "helm-controller"],
    ["ClusterRole", "crd-controller-flux-system"],
    ["ClusterRoleBinding", "cluster-reconciler-flux-system"],
    ["GitRepository", "flux-system"],
  ])("%s %s is a conflict", async (kind, name) => {
    await expect(build(deleting({ kind, name }))).rejects.toThrow(
      new RegExp(`${kind}/.*${name} is renamed or deleted`),
    );
  });
});

test("the prerequisites are what the controllers and the root refer to, and nothing else", async () => {
  const object = (apiVersion: string, kind: string, name: string, body: object = {}, namespace = "flux-system") => ({
    apiVersion,
    kind,
    metadata: { name, namespace: /^(Cluster|Priority|Storage)/.test(kind) ? undefined : namespace },
    ...body,
  });
  const rbac = "rbac.authorization.k8s.io/v1";
  const binding = (name: string, namespace: string) =>
    object(rbac, "ClusterRoleBinding", name, {
      roleRef: { kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name: "source-controller", namespace }],
    });
  const needed = [
    object("scheduling.k8s.io/v1", "PriorityClass", "urgent"),
    object("storage.k8s.io/v1", "StorageClass", "default-disk"),
    object(rbac, "ClusterRole", "non-root"),
    binding("non-root", "flux-system"),
    object("v1", "LimitRange", "defaults"),
    object("v1", "ConfigMap", "settings"),
    object("v1", "Secret", "trusted-keys"),
    object("v1", "PersistentVolumeClaim", "cache"),
  ];
  const others = [
    object("v1", "ConfigMap", "settings", {}, "shop"),
    object("v1", "Secret", "chat-token"),
    object("example.com/v1", "Secret", "cache"),
    object(rbac, "ClusterRole", "tenant"),
    binding("tenant", "shop"),
    object("apps/v1", "Deployment", "dashboard"),
  ];
  const pod = {
    priorityClassName: "urgent",
    volumes: [{ name: "disk", persistentVolumeClaim: { claimName: "cache" } }],
    containers: [{ name: "manager", envFrom: [{ configMapRef: { name: "settings" } }] }],
  };
  const patches = [
    object("apps/v1", "Deployment", "source-controller", { spec: { template: { spec: pod } } }),
    object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", {
      spec: { verify: { secretRef: { name: "trusted-keys" } } },
    }),
  ].map((patch) => ({ patch: JSON.stringify(patch) }));
  const path = `${FOLDER}/kustomization.yaml`;
  const { prerequisites } = await build({ patches }, (files) => ({
    ...files,
    [`${FOLDER}/extra.yaml`]: yamlOf(...others, ...needed),
    [path]: files[path].replace("resources:\n", "resources:\n- extra.yaml\n"),
  }));
  expect(prerequisites.map(idOf)).toEqual(needed.map(idOf));
});
