import { CLAIM_SPEC, loadBalancer, object, workload, yamlOf } from "./cloud";

const POLICY = "helm.sh/resource-policy";

const settings = (name: string, metadata: object = {}) => object("v1", "ConfigMap", `default/${name}`, { metadata });
const claim = (name: string, storageClassName = "cloud", metadata: object = {}) =>
  object("v1", "PersistentVolumeClaim", `default/${name}`, { metadata, spec: { ...CLAIM_SPEC, storageClassName } });
const jobSpec = { template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "example.com/a" }] } } };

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

const CHARTS: Record<string, object[]> = {
  ingress: [loadBalancer("default/ingress")],
  cache: [claim("cache"), settings("cache")],
  blog: [
    workload("default/blog"),
    settings("backup", { annotations: { [POLICY]: "keep" } }),
    claim("uploads", "fast", { annotations: { [POLICY]: "keep" } }),
  ],
  dns: [settings("dns")],
  umbrella: [release("inner"), settings("umbrella")],
  inner: [loadBalancer("default/inner")],
  ledger: [claim("ledger")],
  lenient: ["Keep", "delete"].map((value, index) => settings(`lenient-${index}`, { annotations: { [POLICY]: value } })),
  report: [
    object("batch/v1", "CronJob", "shop/report", { spec: { schedule: "0 0 31 2 *", jobTemplate: { spec: jobSpec } } }),
    object("v1", "Secret", "shop/report"),
  ],
  // A StorageClass has no namespace, but many templates give it one.
  classes: [object("storage.k8s.io/v1", "StorageClass", "default/fast", { provisioner: "cloud.example.com" })],
};

export const RELEASE_NAMES = Object.keys(CHARTS);

/** The HelmReleases of the charts, apart from the one that the umbrella chart holds. */
export const RELEASES = yamlOf(
  ...RELEASE_NAMES.filter((name) => name !== "inner").map((name) =>
    release(name, name === "blog" ? { dependsOn: [{ name: "cache" }] } : {}),
  ),
);

export const CHART_FILES = Object.fromEntries(
  Object.entries(CHARTS).flatMap(([name, objects]) => [
    [`charts/${name}/Chart.yaml`, `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`],
    [`charts/${name}/templates/all.yaml`, yamlOf(...objects)],
  ]),
);
