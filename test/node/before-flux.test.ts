import { startOciRegistry, waitFor } from "../../sandbox";
import { CHART_LAYER, packageChart, pushChart, startChartRepository } from "../support/chart-repository";
import { GATEWAY_CRD, object, yamlOf } from "../support/cloud";
import { api, expectRun, PATH, World } from "../support/world";

const SOURCE = "source.toolkit.fluxcd.io/v1";
const OURS = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
const COMPONENTS = ["source-controller", "kustomize-controller", "helm-controller"];
const IDLE_POD = {
  hostNetwork: true,
  tolerations: [{ operator: "Exists" }],
  containers: [{ name: "plugin", image: "example.com/idle:1", args: ["pause"] }],
};

/** All that Helm gives a template goes into the pod, so the pod restarts unless helm-controller renders the same. */
const DAEMON_SET = `
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Values.name }}
  labels: {{ toJson .Values.labels }}
spec:
  selector:
    matchLabels: { app: {{ .Values.app | default .Values.name }} }
  template:
    metadata:
      labels: { app: {{ .Values.app | default .Values.name }} }
      annotations:
        release: {{ .Release.Namespace }}/{{ .Release.Name }}
        chart: {{ .Chart.Name }}-{{ .Chart.Version }}
        values: {{ omit .Values "labels" | toJson | sha256sum }}
        settings: {{ toJson .Values.settings | quote }}
        kubernetes: {{ .Capabilities.KubeVersion.Version }}
        gateways: "{{ .Capabilities.APIVersions.Has "cloud.example.com/v1/Gateway" }}"
        pools: "{{ .Capabilities.APIVersions.Has "pools.example.com/v1" }}"
        {{- if .Values.random }}
        random: {{ randAlpha 8 }}
        {{- end }}
    spec: {{ toJson .Values.pod }}
`;

const chart = (name: string, version: string, more: Record<string, string> = {}, metadata = {}) => ({
  "Chart.yaml": JSON.stringify({ apiVersion: "v2", name, version, ...metadata }),
  "values.yaml": JSON.stringify({ name, labels: {}, unset: null, settings: { from: "chart" }, pod: IDLE_POD }),
  "templates/daemonset.yaml": DAEMON_SET,
  ...more,
});
const under = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const release = (id: string, spec: object) =>
  object("helm.toolkit.fluxcd.io/v2", "HelmRelease", id, { spec: { interval: "1h", ...spec } });
const kustomization = (name: string, spec: object = {}) =>
  object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `flux-system/${name}`, {
    spec: { interval: "1h", prune: true, path: `./${name}`, sourceRef: OURS, ...spec },
  });
const entry = (id: string, kind = "HelmRelease") => ({ kind, name: id.split("/")[1], namespace: id.split("/")[0] });

async function removeNetwork({ cluster }: World): Promise<void> {
  cluster.faults.withholdCni();
  await waitFor("the node to lose its network", async () =>
    (await cluster.kubectl("get", "nodes", "-o", "jsonpath={..taints}")).includes("NoSchedule"),
  );
}

const daemonSet = (world: World, id: string) =>
  world.get(`/apis/apps/v1/namespaces/${id.replace("/", "/daemonsets/")}`);

async function podOf(world: World, app: string): Promise<string | undefined> {
  const { items } = await world.get(`/api/v1/pods?labelSelector=app=${app}`);
  return items.find(({ metadata }: any) => !metadata.deletionTimestamp)?.metadata.uid;
}

const managersOf = ({ metadata }: any) =>
  metadata.managedFields.flatMap(({ manager, subresource }: any) => (subresource ? [] : manager));

describe("a cluster without a network, and a chart from each kind of source", () => {
  const world = World.shared({}, { cluster: { helmController: true } });
  const [PASSWORD, TOKEN] = ["marker-chart-password", "marker-cloud-token"];
  const DAEMON_SETS = [
    "kube-system/cni",
    "kube-system/local",
    "kube-system/remote",
    "dns/dns",
    "cloud/cloud",
    "kube-system/proxy",
  ];
  const outputs: string[] = [];
  let repository: Awaited<ReturnType<typeof startChartRepository>>;
  let registry: Awaited<ReturnType<typeof startOciRegistry>>;
  let pods: (string | undefined)[];
  const currentPods = () => Promise.all(DAEMON_SETS.map((id) => podOf(world, id.split("/")[1]!)));
  const cni = (labels: object) =>
    release("flux-system/cni", {
      targetNamespace: "kube-system",
      chart: {
        spec: { chart: "./charts/cni", sourceRef: OURS, valuesFiles: ["charts/cni/values.yaml", "charts/prod.yaml"] },
      },
      valuesFrom: [
        { kind: "ConfigMap", name: "cni-values" },
        { kind: "ConfigMap", name: "absent", optional: true },
        { kind: "ConfigMap", name: "stack-vars", valuesKey: "port", targetPath: "settings.ports[1]" },
      ],
      values: { labels, settings: { host: "${api_host}", ports: [1, 2] } },
      commonMetadata: { labels: { team: "platform" } },
      postRenderers: [
        {
          kustomize: {
            images: [{ name: "example.com/network-plugin", newTag: "2" }],
            patches: [{ patch: yamlOf(object("apps/v1", "DaemonSet", "cni", { spec: { minReadySeconds: 1 } })) }],
          },
        },
      ],
    });

  beforeAll(async () => {
    [repository, registry] = await Promise.all([startChartRepository(PASSWORD), startOciRegistry()]);
    for (const version of ["1.2.0", "1.10.1", "2.0.0"])
      repository.publish("dns", version, await packageChart("dns", chart("dns", version)));
    repository.publish("remote", "3.0.0", await packageChart("remote", chart("remote", "3.0.0")));
    const pools = JSON.stringify(GATEWAY_CRD).replaceAll("cloud.example", "pools.example");
    const cloudFiles = {
      "crds/pools.yaml": pools,
      "templates/pool.yaml": yamlOf(object("pools.example.com/v1", "Gateway", "pool")),
      "templates/hook.yaml": yamlOf(
        object("v1", "ConfigMap", "hook", { metadata: { annotations: { "helm.sh/hook": "post-install" } } }),
      ),
    };
    await pushChart(registry, chart("cloud", "0.5.0", cloudFiles));
    await pushChart(registry, chart("proxy", "4.0.0"));

    const dependencies = [
      { name: "local", version: "1.0.0", repository: "file://../local" },
      { name: "remote", version: "3.x", repository: repository.url },
    ];
    const login = { secretRef: { name: "registry" }, certSecretRef: { name: "registry-ca" } };
    const auths = { [registry.hosts.bearer]: { auth: btoa(`${registry.username}:${registry.password}`) } };
    const cloudPod = {
      ...IDLE_POD,
      containers: [{ ...IDLE_POD.containers[0], envFrom: [{ secretRef: { name: "cloud-token" } }] }],
    };
    const fromRepository = (name: string, chart: string, version: string) => ({
      spec: { chart, version, sourceRef: { kind: "HelmRepository", name, namespace: "flux-system" } },
    });
    await world.repository.commit({
      [`${PATH}/tree.yaml`]: yamlOf(
        object("v1", "Namespace", "cloud", {
          metadata: { labels: { "pod-security.kubernetes.io/enforce": "privileged" } },
        }),
        kustomization("gateway-crds", { commonMetadata: { labels: { team: "platform" } } }),
        kustomization("infra", {
          postBuild: { substituteFrom: ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "stack-vars" })) },
          patches: [
            {
              target: { kind: "HelmRelease" },
              patch: yamlOf(object("v2", "HelmRelease", "any", { spec: { values: { settings: { patched: true } } } })),
            },
          ],
        }),
      ),
      "gateway-crds/all.yaml": yamlOf(GATEWAY_CRD, object("cloud.example.com/v1", "Gateway", "cloud/public")),
      "infra/cni.yaml": yamlOf(cni({ stage: "first" })),
      "infra/others.yaml": yamlOf(
        object("v1", "ConfigMap", "flux-system/cni-values", {
          data: { "values.yaml": JSON.stringify({ pod: world.cluster.networkPluginPod }) },
        }),
        object("v1", "Secret", "flux-system/charts", {
          stringData: { username: "robot", password: "${chart_password}" },
        }),
        object("v1", "Secret", "flux-system/registry", {
          type: "kubernetes.io/dockerconfigjson",
          data: { ".dockerconfigjson": btoa(JSON.stringify({ auths })) },
        }),
        object("v1", "Secret", "flux-system/registry-ca", { data: { "ca.crt": btoa(registry.caCertificate) } }),
        object("v1", "Secret", "cloud/cloud-token", { stringData: { TOKEN: "${cloud_token}" } }),
        object(SOURCE, "HelmRepository", "flux-system/http", {
          spec: { url: repository.url, secretRef: { name: "charts" } },
        }),
        object(SOURCE, "HelmRepository", "flux-system/oci", {
          spec: { type: "oci", url: `oci://${registry.hosts.bearer}/charts`, ...login },
        }),
        object(SOURCE, "OCIRepository", "flux-system/proxy", {
          spec: {
            interval: "1h",
            url: `oci://${registry.hosts.open}/charts/proxy`,
            insecure: true,
            ref: { semver: "4.x" },
            layerSelector: { mediaType: CHART_LAYER, operation: "copy" },
          },
        }),
        release("flux-system/dns", {
          targetNamespace: "dns",
          chart: fromRepository("http", "dns", "^1.0.0"),
          install: { createNamespace: true, serverSideApply: false },
        }),
        release("cloud/cloud", { chart: fromRepository("oci", "cloud", "0.x"), values: { pod: cloudPod } }),
        release("kube-system/proxy", {
          chartRef: { kind: "OCIRepository", name: "proxy", namespace: "flux-system" },
          install: { disableTakeOwnership: true, remediation: { retries: 3 } },
        }),
      ),
      ...under("charts/cni", chart("cni", "1.0.0", {}, { dependencies })),
      ...under("charts/local", chart("local", "1.0.0")),
      "charts/prod.yaml": "settings:\n  from: prod\n",
    });
    const { git } = await world.viaKey();
    await world.set({
      components: COMPONENTS,
      variables: {
        name: "stack-vars",
        values: { api_host: "api.example.com", port: "6443" },
        secrets: { chart_password: PASSWORD, cloud_token: TOKEN },
      },
      beforeFlux: [
        { kind: "Kustomization", name: "gateway-crds" },
        ...["cloud/cloud", "flux-system/cni", "flux-system/dns", "kube-system/proxy"].map((id) => entry(id)),
      ],
      destroy: { drain: true },
      timeout: "90s",
      github: undefined,
      // With the host key, the first preview reads Git.
      git: { ...git, ssh: { ...git.ssh, knownHosts: world.git.knownHosts } },
    });
    await removeNetwork(world);
  });
  afterAll(async () => {
    repository?.stop();
    await registry?.stop();
  });

  test("the preview lists the entries and writes nothing", async () => {
    outputs.push(await world.preview());
    expect(outputs[0]).toMatch(/HelmRelease\/flux-system\/dns, with 2 objects\s+the chart is dns 1\.10\.1/);
    expect(outputs[0]).toContain("its hooks run only when Flux adopts it: ConfigMap/cloud/hook");
    expect(outputs[0]).not.toContain("may restart");
    expect(await world.get(api.namespace("cloud"))).toBeUndefined();
  });

  test("one up ends with Flux synced, and Flux has adopted each entry with its first pod", async () => {
    const run = world.stack.start(["up", "--yes", "--skip-preview"]);
    await run.waitForOutput(/objects of HelmRelease\/kube-system\/proxy/);
    pods = await waitFor("the pods", async () =>
      (await currentPods()).includes(undefined) ? undefined : currentPods(),
    );
    expect(await world.get(api.root())).toBeUndefined();
    outputs.push(expectRun(await run.done, true));
    await world.expectSynced();

    const ready = 'jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}';
    expect(await world.cluster.kubectl("get", "helmreleases", "-A", "-o", ready)).toBe("True True True True");
    expect(await currentPods()).toEqual(pods);
    for (const id of DAEMON_SETS) {
      const live = await daemonSet(world, id);
      expect([id, live.metadata.generation, ...new Set(managersOf(live))]).toEqual([id, 1, "helm-controller"]);
      expect(live.metadata.labels).toHaveProperty(["helm.toolkit.fluxcd.io/name"]);
    }
    const { spec } = await daemonSet(world, "kube-system/cni");
    expect(spec.minReadySeconds).toBe(1);
    expect(spec.template.spec.containers[0].image).toBe("example.com/network-plugin:2");
    expect(spec.template.metadata.annotations).toMatchObject({
      release: "kube-system/kube-system-cni",
      chart: "cni-1.0.0+1",
      gateways: "true",
    });
    expect(JSON.parse(spec.template.metadata.annotations.settings)).toEqual({
      from: "prod",
      host: "api.example.com",
      ports: [1, 6443],
      patched: true,
    });
    for (const path of [
      api.crd("gateways.cloud.example.com"),
      api.namespace("cloud"),
      "/api/v1/namespaces/cloud/secrets/cloud-token",
    ])
      expect(managersOf(await world.get(path))).toEqual(["kustomize-controller"]);
    expect(
      await world.cluster.kubectl(
        "get",
        "all,crds,namespaces,secrets",
        "-A",
        "-l",
        "flux-bootstrap/before-flux",
        "-o",
        "name",
      ),
    ).toBe("");
  });

  test("the next preview is clean, and fetches no chart", async () => {
    const before = repository.requests.length;
    await world.expectClean();
    expect(repository.requests).toHaveLength(before);
  });

  test("a later change in Git takes full effect, and neither a refresh nor a shorter list undoes it", async () => {
    await world.repository.commit({ "infra/cni.yaml": yamlOf(cni({ later: "yes" })) });
    await world.reconcile();
    await waitFor("the upgrade", async () => (await daemonSet(world, "kube-system/cni")).metadata.labels.later);
    await world.set({ beforeFlux: world.args.beforeFlux.filter(({ name }: any) => name !== "cni") });
    outputs.push(await world.up("--refresh"));
    const { labels } = (await daemonSet(world, "kube-system/cni")).metadata;
    expect(labels).toMatchObject({ later: "yes", team: "platform" });
    expect(labels).not.toHaveProperty("stage");
    expect(await currentPods()).toEqual(pods);
  });

  test("a drain keeps the entries, also the one that has left the list", async () => {
    outputs.push(await world.stack.export(), await world.destroy());
    expect(outputs.at(-1)).toContain("HelmRelease/flux-system/cni: beforeFlux has named it");
    expect(await world.get(api.app)).toBeUndefined();
    expect(await currentPods()).toEqual(pods);
    expect(await world.get("/apis/cloud.example.com/v1/namespaces/cloud/gateways/public")).toBeDefined();
    expect(await world.get("/api/v1/namespaces/cloud/secrets/cloud-token")).toBeDefined();
  });

  test("a new bootstrap would leave the releases that are still there", async () => {
    const before = repository.requests.length;
    expect(await world.preview()).toMatch(/dns, with 0 objects\s+its Helm release exists/);
    expect(repository.requests).toHaveLength(before);
  });

  test("no secret shows in the output or in plain state", () => {
    for (const secret of [PASSWORD, TOKEN, registry.password]) expect(outputs.join("\n")).not.toContain(secret);
  });
});

describe("a first run that goes wrong", () => {
  const world = World.shared({}, { cluster: { helmController: true } });
  const EXTRA = "/api/v1/namespaces/kube-system/configmaps/extra";
  const LOGIN = "/api/v1/namespaces/kube-system/secrets/login";
  const commit = ({ pod, ...values }: any, token: string) =>
    world.repository.commit({
      [`${PATH}/cilium.yaml`]: yamlOf(
        object("v1", "Secret", "kube-system/login", { stringData: { token } }),
        release("kube-system/cilium", {
          chart: { spec: { chart: "./charts/cni", sourceRef: OURS } },
          values: {
            ...values,
            pod: { ...pod, containers: [{ ...pod.containers[0], envFrom: [{ secretRef: { name: "login" } }] }] },
          },
        }),
      ),
    });

  beforeAll(async () => {
    const extra = `{{ if .Values.extra }}\n${yamlOf(object("v1", "ConfigMap", "extra"))}{{ end }}`;
    const service = yamlOf(
      object("v1", "Service", "cni", { spec: { clusterIP: "{{ .Values.address }}", ports: [{ port: 53 }] } }),
    );
    const late = `{{ if .Values.extra }}\n${yamlOf(object("cloud.example.com/v1", "Gateway", "late"))}{{ end }}`;
    const theirs = yamlOf(object("v1", "ConfigMap", "theirs", { data: { from: "chart" } }));
    await world.repository.commit(
      under(
        "charts/cni",
        chart("cni", "1.0.0", {
          "templates/extra.yaml": extra,
          "templates/theirs.yaml": theirs,
          "templates/service.yaml": service,
          "templates/late.yaml": late,
        }),
      ),
    );
    await world.cluster.apply(object("v1", "ConfigMap", "kube-system/theirs", { data: { from: "somebody" } }));
    const pod = { ...IDLE_POD, containers: [{ name: "plugin", image: "example.com/misspelt:1" }] };
    await commit({ extra: true, address: "198.51.100.20", app: "old-selector", random: true, pod }, "wrong");
    world.cluster.faults.unpullableImage("misspelt");
    await world.set({ components: COMPONENTS, timeout: "10s", ...(await world.viaKey()) });
    await removeNetwork(world);
  });

  test("a name that Git lacks is refused before any write, with the near ones", async () => {
    await world.set({ beforeFlux: [{ kind: "HelmRelease", name: "cillium" }] });
    expect(await world.upFails()).toMatch(
      /\[entry-missing\] .*\s+The source has { kind: "HelmRelease", name: "cilium", namespace: "kube-system" }/,
    );
    expect(await world.get(api.namespace())).toBeUndefined();
  });

  test("without the argument, the error names it and the likely HelmRelease", async () => {
    await world.set({ beforeFlux: undefined });
    const output = await world.upFails();
    expect(output).toContain("[no-network] Flux's pods cannot start, because every node waits for a network plugin");
    expect(output).toMatch(
      /Next: .* add to beforeFlux: { kind: "HelmRelease", name: "cilium", namespace: "kube-system" }/,
    );
  });

  test("a pod of the entry that cannot start is diagnosed, and what is somebody else's stays as it is", async () => {
    await world.set({ beforeFlux: [entry("kube-system/cilium")] });
    const output = await world.upFails();
    expect(output).toMatch(
      /\[image-pull\] HelmRelease\/kube-system\/cilium in beforeFlux does not run: the image of Pod\/kube-system\/cni-/,
    );
    expect(output).toContain("DaemonSet/kube-system/cni may restart once when Flux adopts it");
    expect((await world.get("/api/v1/namespaces/kube-system/configmaps/theirs")).data).toEqual({ from: "somebody" });
    expect(await world.get(EXTRA)).toBeDefined();
  });

  test("an object without a CRD holds nothing up, and is applied once an operator has registered its kind", async () => {
    await world.set({ timeout: "3m" });
    const run = world.stack.start(["up", "--yes", "--skip-preview"]);
    await run.waitForOutput(/Waiting for the controllers/);
    await world.cluster.apply(GATEWAY_CRD);
    await waitFor("the object", () => world.get("/apis/cloud.example.com/v1/namespaces/kube-system/gateways/late"));
    await run.kill("SIGKILL");
    await run.done;
    await world.stack.unlock();
  });

  test("nothing is deleted while Helm is installing the release", async () => {
    const labels = { owner: "helm", name: "cilium", status: "pending-install" };
    await world.cluster.apply(object("v1", "Secret", "kube-system/release", { metadata: { labels } }));
    await world.set({ timeout: "3s" });
    const { uid } = (await daemonSet(world, "kube-system/cni")).metadata;
    const output = await world.upFails();
    await world.cluster.delete("/api/v1/namespaces/kube-system/secrets/release");
    expect(output).toContain("its Helm release exists");
    expect(await daemonSet(world, "kube-system/cni")).toMatchObject({ metadata: { uid } });
  });

  test("a fix in Git is enough, although runs are killed on the way", async () => {
    await commit({ pod: world.cluster.networkPluginPod, address: "198.51.100.10" }, "right");
    const { uid } = (await world.get(LOGIN)).metadata;
    await world.set({ timeout: "3m" });
    for (const stage of [
      /Installing HelmRelease/,
      /The controllers that sync are available/,
      /Kustomization flux-flux-system created/,
    ]) {
      const run = world.stack.start(["up", "--yes", "--skip-preview"]);
      await run.waitForOutput(stage);
      await run.kill("SIGKILL");
      await run.done;
      await world.stack.unlock();
    }
    const pod = await podOf(world, "cni");
    await world.up();
    expect(await podOf(world, "cni")).toBe(pod ?? "a pod");
    expect((await daemonSet(world, "kube-system/cni")).metadata.labels).toHaveProperty(["helm.toolkit.fluxcd.io/name"]);
    expect(await world.get(EXTRA)).toBeUndefined();
    expect(await world.get(LOGIN)).toMatchObject({ metadata: { uid }, data: { token: btoa("right") } });
    await world.expectClean();
  });
});
