import { buildEntries } from "../../src/before-flux/build";
import { buildDeclared } from "../../src/before-flux/declared";
import { ChartLoader } from "../../src/before-flux/helm/chart";
import { helmControllerIn } from "../../src/before-flux/helm/controller";
import type { TemplateRequest } from "../../src/before-flux/helm/release";
import { Repositories } from "../../src/before-flux/helm/repositories";
import { likelyEntries } from "../../src/before-flux/suggest";
import { unreadableTree } from "../../src/flux/build/file-tree";
import { variablesIn } from "../../src/flux/model/variables";
import { KINDS } from "../../src/kube/live";
import { idOf } from "../../src/kube/object";
import { parseManifests } from "../../src/kube/parse-manifests";
import { describe as describeProblem } from "../../src/lib/failure";
import { runStep } from "../../src/lib/step";
import { child, configMap, type Files, flux, kustomize, memoryTree } from "../prune/fleet";
import { configOf } from "../support/arguments";
import { packageChart, startChartRepository } from "../support/chart-repository";
import { GATEWAY_CRD, object, workload, yamlOf } from "../support/cloud";

// What is handed to Helm, and what is refused. test/node/before-flux.test.ts has the real Helm and the real controllers.

const OURS = { kind: "GitRepository", name: "flux-system" };
const CIPHERTEXT = "ENC[AES256_GCM,data:abcd,iv:efgh,tag:ijkl,type:str]";
const CHART = { "chart/Chart.yaml": "name: cni\nversion: 1.0.0\n", "chart/values.yaml": "a: 1\n" };
const NAMESPACE = object("v1", "Namespace", "flux-system");
const SERVED = [KINDS.configMap, KINDS.secret, KINDS.deployment].map((kind) => ({ ...kind, namespaced: true }));

const cni = (spec: object = {}) =>
  flux("helmRelease", "cni", { chart: { spec: { chart: "./chart", sourceRef: OURS } }, ...spec });
const fromSource = (kind: string, more: object = {}) =>
  cni({ chart: { spec: { chart: "cni", sourceRef: { kind, name: "other" }, ...more } } });
const secret = (name: string, stringData: object, more = {}) =>
  object("v1", "Secret", `flux-system/${name}`, { stringData, ...more });
const encrypted = (name: string, key: string) => secret(name, { [key]: CIPHERTEXT }, { sops: { mac: CIPHERTEXT } });
const substituting = (...names: string[]) =>
  child("infra", { postBuild: { substituteFrom: names.map((name) => ({ kind: "Secret", name })) } });

/** Helm's stand-in gives the chart's `objects.yaml` as it is. */
async function build(files: Files, { kind = "HelmRelease", live = [] as any[], helm = "v1.6.3" } = {}) {
  const controller = workload("flux-system/helm-controller", {
    containers: [{ image: `ghcr.io/fluxcd/helm-controller:${helm}` }],
  });
  const config = configOf({ beforeFlux: [{ kind, name: "cni" }] });
  const tree = memoryTree({ ...CHART, ...files });
  const fluxObjects: any[] = [
    NAMESPACE,
    flux("gitRepository", "flux-system", { url: "ours" }),
    child("flux-system", { path: "root" }),
  ];
  const find = async (ref: any) => live.find((one) => idOf(one) === idOf(ref));
  const declared = await buildDeclared(config, fluxObjects, {
    openCheckout: async ({ kind, spec }) =>
      spec.url === "ours" ? tree : unreadableTree(spec, `its ${kind} is another`),
    kustomize,
    variables: async (ref) => ((await find(ref)) ? variablesIn(await find(ref)) : "missing"),
  });
  const requests: TemplateRequest[] = [];
  const [secrets, onDisk]: [string[], string[]] = [[], []];
  const entries = await runStep({ timeoutSeconds: 5, secrets: () => secrets, log() {}, report() {} }, (step) =>
    buildEntries(config.beforeFlux, {
      origins: { declared, own: [], secrets, live: find },
      fluxObjects,
      kinds: [...SERVED, { ...KINDS.crd, namespaced: false }],
      hasRelease: async () => false,
      helmTools: (inputs) => ({
        charts: new ChartLoader(
          inputs,
          new Repositories(inputs, step, { attempts: 1 }),
          helmControllerIn([controller as any]),
        ),
        kustomize(files, folder) {
          onDisk.push(...Object.values(files).map(String));
          return kustomize(files, folder);
        },
        async template(request) {
          requests.push(request);
          return { objects: parseManifests(String(request.files["objects.yaml"] ?? ""), "the chart") };
        },
      }),
    }),
  ).catch((error) => describeProblem(error.problem));
  const [entry, error] = typeof entries === "string" ? [undefined, entries] : [entries[0]!];
  return {
    entry,
    error,
    request: requests[0]!,
    declared,
    secrets,
    onDisk,
    ids: entry?.objects.map(({ manifest }) => idOf(manifest)),
  };
}

test.each<[string, Files, RegExp, string?]>([
  [
    "another namespace",
    { "root/a.yaml": { ...cni(), metadata: { name: "cni", namespace: "kube-system" } } },
    /entry-missing.*\n.*name: "cni", namespace: "kube-system"/,
  ],
  [
    "a parent that does not build",
    { "root/a.yaml": child("infra"), "infra/a.yaml": "a: [" },
    /entry-missing[^]*infra could not be read in full/,
  ],
  [
    "a parent that applies to another cluster",
    { "root/a.yaml": child("infra", { kubeConfig: { secretRef: { name: "far" } } }), "infra/a.yaml": cni() },
    /entry-missing/,
  ],
  [
    "two definitions",
    { "root/a.yaml": [cni(), child("infra")], "infra/a.yaml": cni({ values: { a: 2 } }) },
    /entry-invalid.* is ambiguous[^]*Applied by Kustomization\/flux-system\/infra/,
  ],
  ["a suspended entry", { "root/a.yaml": cni({ suspend: true }) }, /entry-invalid.* has spec.suspend/],
  [
    "encrypted valuesFrom",
    {
      "root/a.yaml": [
        cni({ valuesFrom: [{ kind: "Secret", name: "v", optional: true }] }),
        encrypted("v", "values.yaml"),
      ],
    },
    /entry-unreadable.* Secret\/flux-system\/v that only Flux can decrypt[^]*variables.secrets/,
  ],
  [
    "an encrypted variable",
    { "root/a.yaml": [substituting("v"), encrypted("v", "token")], "infra/a.yaml": cni({ values: { a: "${token}" } }) },
    /entry-unreadable.* only Flux can decrypt/,
  ],
  ["encrypted values", { "root/a.yaml": { ...cni({ values: { a: CIPHERTEXT } }), sops: {} } }, /entry-unreadable/],
  [
    "an encrypted Secret that a pod needs",
    {
      "root/a.yaml": [cni(), encrypted("v", "token")],
      "chart/objects.yaml": workload("flux-system/a", { volumes: [{ secret: { secretName: "v" } }] }),
    },
    /entry-unreadable.* Secret\/flux-system\/v/,
  ],
  [
    "missing variables",
    { "root/a.yaml": substituting("v"), "infra/a.yaml": cni({ values: { a: "${token}" } }) },
    /entry-input-missing.* needs Secret\/flux-system\/v,/,
  ],
  [
    "missing valuesFrom",
    { "root/a.yaml": cni({ valuesFrom: [{ kind: "Secret", name: "v" }] }) },
    /entry-input-missing/,
  ],
  [
    "values that are no YAML",
    {
      "root/a.yaml": [
        cni({ valuesFrom: [{ kind: "Secret", name: "v" }] }),
        secret("v", { "values.yaml": "a: [hunter2" }),
      ],
    },
    /^(?![^]*hunter2)\[entry-invalid.* the key values.yaml of the Secret v, which is not valid YAML/,
  ],
  [
    "a missing namespace",
    { "root/a.yaml": cni(), "chart/objects.yaml": configMap("a", {}, "net") },
    /entry-input-missing.* Namespace\/net/,
  ],
  [
    "a missing chart",
    { "root/a.yaml": fromSource("GitRepository", { sourceRef: OURS }) },
    /entry-invalid.* no chart at cni/,
  ],
  [
    "a missing source",
    { "root/a.yaml": fromSource("HelmRepository") },
    /entry-input-missing.* HelmRepository\/flux-system\/other/,
  ],
  [
    "a chart in a Bucket",
    { "root/a.yaml": [fromSource("Bucket"), flux("bucket", "other", {})] },
    /entry-unreadable[^]*Take the chart from/,
  ],
  [
    "a signed chart",
    { "root/a.yaml": fromSource("HelmRepository", { verify: { provider: "cosign" } }) },
    /entry-unreadable.* only Flux can verify/,
  ],
  [
    "a signed artifact",
    {
      "root/a.yaml": [
        cni({ chart: undefined, chartRef: { kind: "OCIRepository", name: "other" } }),
        flux("ociRepository", "other", { url: "oci://registry.test/cni", verify: { provider: "cosign" } }),
      ],
    },
    /entry-unreadable.* only Flux can verify/,
  ],
  [
    "a Kustomization of a HelmRelease",
    { "root/a.yaml": child("cni"), "cni/a.yaml": cni() },
    /entry-invalid.* need a running Flux\n.*kind: "HelmRelease", name: "cni"/,
    "Kustomization",
  ],
  [
    "a Kustomization with a remote base",
    { "root/a.yaml": child("cni"), "cni/kustomization.yaml": "resources: [https://git.test/a/b//crds]" },
    /entry-unreadable.* remote base[^]*Copy those manifests/,
    "Kustomization",
  ],
])("refuses %s", async (...[, files, expected, kind]) => {
  expect((await build(files, { kind })).error).toMatch(expected);
});

test("an encrypted Secret does not matter while the entry uses none of its variables", async () => {
  const { request } = await build({
    "root/a.yaml": [substituting("plain", "v"), secret("plain", { host: "api" }), encrypted("v", "token")],
    "infra/a.yaml": cni({ values: { a: "${host}" } }),
  });
  expect(request.values).toEqual({ a: "api" });
});

test("the cluster's copy stands in for an encrypted Secret, and its values are redacted", async () => {
  const { request, secrets } = await build(
    { "root/a.yaml": [cni({ valuesFrom: [{ kind: "Secret", name: "v" }] }), encrypted("v", "values.yaml")] },
    { live: [secret("v", { "values.yaml": "key: { inner: hunter2 }" })] },
  );
  expect(request.values).toEqual({ key: { inner: "hunter2" } });
  expect(secrets).toContain("hunter2");
});

test("the cluster's copy also stands in for an encrypted variable, which is redacted", async () => {
  const { request, secrets } = await build(
    { "root/a.yaml": [substituting("v"), encrypted("v", "token")], "infra/a.yaml": cni({ values: { a: "${token}" } }) },
    { live: [secret("v", { token: "hunter2" })] },
  );
  expect(request.values).toEqual({ a: "hunter2" });
  expect(secrets).toContain("hunter2");
});

test("a post-renderer gets no secret variable, whether that is in an object or in a patch", async () => {
  const patch = "- op: add\n  path: /data/added\n  value: x-${token}\n";
  const { entry, onDisk } = await build(
    {
      "root/a.yaml": substituting("v"),
      "infra/a.yaml": cni({ postRenderers: [{ kustomize: { patches: [{ patch, target: { kind: "ConfigMap" } }] } }] }),
      "chart/objects.yaml": configMap("a", { url: "https://hunter2@host" }, "flux-system"),
    },
    { live: [secret("v", { token: "hunter2" })] },
  );
  expect(entry!.objects[0]!.manifest.data).toEqual({ url: "https://hunter2@host", added: "x-hunter2" });
  expect(onDisk.join()).not.toContain("hunter2");
});

test("a post-renderer gets no value of a Secret, and the Secret keeps its values", async () => {
  const patch = JSON.stringify([{ op: "add", path: "/stringData/added", value: "yes" }]);
  const { entry, onDisk } = await build({
    "root/a.yaml": cni({ postRenderers: [{ kustomize: { patches: [{ patch, target: { kind: "Secret" } }] } }] }),
    "chart/objects.yaml": secret("key", { key: "hunter2" }),
  });
  expect(entry!.objects[0]!.manifest.stringData).toEqual({ key: "hunter2", added: "yes" });
  expect(onDisk.join()).toContain("Secret");
  expect(onDisk.join()).not.toContain("hunter2");
});

test("a Kustomization comes with its CRDs and namespaces, and without what Flux skips or has to reconcile", async () => {
  const skipped = { metadata: { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "Ignore" } } };
  const { ids } = await build(
    {
      "root/a.yaml": [child("cni"), GATEWAY_CRD, object("v1", "Namespace", "net"), object("v1", "Namespace", "other")],
      "cni/a.yaml": [
        object("cloud.example.com/v1", "Gateway", "net/a"),
        object("v1", "ConfigMap", "net/b", skipped),
        cni(),
      ],
    },
    { kind: "Kustomization" },
  );
  expect(ids).toEqual(["CustomResourceDefinition/gateways.cloud.example.com", "Namespace/net", "Gateway/net/a"]);
});

test.each([
  [{}, false],
  [{ remediation: { retries: -1 } }, true],
  [{ remediation: { remediateLastFailure: true } }, true],
  [{ remediation: { retries: 3 }, disableWait: true }, false],
  [{ remediation: { retries: 3 }, strategy: { name: "RetryOnFailure" } }, false],
])("with the install %j, mustBeReady is %s", async (install, expected) => {
  expect((await build({ "root/a.yaml": cni({ install }) })).entry!.mustBeReady).toBe(expected);
});

test.each([
  ["a byte-order mark and CRLF", Buffer.from("\ufeffa: 2\r\nb: on\r\n")],
  ["UTF-16", Buffer.from("\ufeffa: 2\nb: on\n", "utf16le")],
])("a values file with %s reads like a clean one", async (_, bytes) => {
  const valuesFiles = ["./chart/values.yaml", "prod.yaml", "absent.yaml"];
  const chart = { spec: { chart: "chart", sourceRef: OURS, valuesFiles, ignoreMissingValuesFiles: true } };
  const { request } = await build({ "root/a.yaml": cni({ chart }), "prod.yaml": bytes });
  expect(JSON.parse(String(request.files["values.yaml"]))).toEqual({ a: 2, b: true });
});

test.each([
  ["v1.5.4", { a: null, b: { c: null }, d: [{ e: null }] }],
  ["v1.5.5", { b: {}, d: [{ e: null }] }],
])("a chart's null defaults are as helm-controller %s has them", async (helm, expected) => {
  const values = { a: null, b: { c: null }, d: [{ e: null }] };
  const { request } = await build({ "root/a.yaml": cni(), "chart/values.yaml": values }, { helm });
  expect(JSON.parse(String(request.files["values.yaml"]))).toEqual(expected);
});

describe("a HelmRepository", () => {
  let [repository, mirror]: Awaited<ReturnType<typeof startChartRepository>>[] = [];
  beforeAll(async () => {
    [repository, mirror] = await Promise.all([startChartRepository("hunter2"), startChartRepository()]);
    const archive = await packageChart("cni", { "Chart.yaml": "name: cni\nversion: 1.0.0\n" });
    mirror!.publish("cni", "1.0.0", archive);
    repository!.publish("cni", "1.0.0", archive, `${mirror!.url}/`);
    repository!.publish("cni", "2.0.0", Buffer.from("<html>"));
  });
  afterAll(() => [repository, mirror].forEach((server) => server?.stop()));

  const fetch = (version: string, password: string, spec = {}) =>
    build({
      "root/a.yaml": [
        fromSource("HelmRepository", { version }),
        flux("helmRepository", "other", { url: repository!.url, secretRef: { name: "login" }, ...spec }),
        secret("login", { username: "robot", password }),
      ],
    });

  test.each([false, true])("gives its login to another host only with passCredentials: %s", async (passCredentials) => {
    expect((await fetch("1.x", "hunter2", { passCredentials })).entry!.notes).toEqual(["the chart is cni 1.0.0"]);
    expect(mirror!.requests.at(-1)!.authorization !== undefined).toBe(passCredentials);
  });

  test.each([
    ["1.x", "wrong-password", /refused our login with HTTP 401/],
    ["3.x", "hunter2", /no chart cni of the version 3.x\n.*1\.0\.0, 2\.0\.0/],
    ["2.x", "hunter2", /not a gzipped tar/],
  ])("explains why %s with %s gives no chart", async (version, password, expected) => {
    const { error } = await fetch(version, password);
    expect(error).toMatch(/^\[chart-unavailable\] HelmRelease\/flux-system\/cni .* HelmRepository\/flux-system\/other/);
    expect(error).toMatch(expected);
    expect(error).not.toContain(password);
  });
});

test("the likely entries are the network plugin, the cloud controller and DNS, in that order", async () => {
  const named = (name: string, chart: string) => flux("helmRelease", name, { chart: { spec: { chart } } });
  const { declared } = await build({
    "root/a.yaml": yamlOf(
      named("dns", "coredns"),
      named("shop", "shop"),
      named("hcloud-ccm", "x"),
      child("cilium"),
      child("flannel"),
    ),
    "cilium/a.yaml": named("network", "cilium"),
    "flannel/a.yaml": workload("kube-system/flannel", {}, "DaemonSet"),
  });
  expect(likelyEntries(declared).map(({ name }) => name)).toEqual(["flannel", "network", "hcloud-ccm", "dns"]);
});
