import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Files, waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
import { serve } from "../support/servers";
import { api, configMap, expectRun, PATH, World } from "../support/world";

const fixture = (name: string) => readFileSync(join(__dirname, "..", "fixtures", name), "utf8");
const yaml = (...objects: object[]) => objects.map((object) => `${JSON.stringify(object)}\n`).join("---\n");
const object = (kind: string, name: string, namespace?: string, more = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace },
  ...more,
});

const child = (name: string, spec?: object): Files => ({ [`${PATH}/${name}.yaml`]: childKustomization(name, spec) });

const component = (content: object) =>
  yaml({ apiVersion: "kustomize.config.k8s.io/v1alpha1", kind: "Component", ...content });
const CLAIM = { spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } } };
const OPTED_OUT = {
  metadata: { name: "kept", namespace: "default", annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } },
};
const SECRET_VALUE = "marker-domain";

const world = World.shared({
  [`${PATH}/variables.yaml`]: yaml(object("ConfigMap", "variables", "flux-system", { data: { env: "prod" } })),
  ...child("named", {
    postBuild: {
      substituteFrom: [
        { kind: "ConfigMap", name: "variables" },
        { kind: "Secret", name: "private", optional: true },
      ],
    },
  }),
  "named/claim.yaml": yaml(object("PersistentVolumeClaim", "data-${env}", "default", CLAIM)),
  "named/domain.yaml": yaml(object("ConfigMap", "domain", "default", { data: { domain: "x${domain:=}" } })),
  ...child("composed", { components: ["../part"] }),
  "composed/kustomization.yaml": yaml({ resources: ["one.yaml", "../shared.yaml"] }),
  "composed/one.yaml": configMap("one"),
  "shared.yaml": configMap("shared"),
  "part/kustomization.yaml": component({ resources: ["two.yaml"] }),
  "part/two.yaml": configMap("two"),
  ...child("generated", {
    targetNamespace: "default",
    decryption: { provider: "sops", secretRef: { name: "sops-age" } },
  }),
  "generated/kustomization.yaml": yaml({
    resources: ["plain.yaml"],
    secretGenerator: [{ name: "database", envs: ["database.env"] }],
    configMapGenerator: [{ name: "logo", files: ["logo.bin"] }],
  }),
  "generated/plain.yaml": configMap("plain"),
  "generated/database.env": fixture("encrypted.env"),
  "generated/logo.bin": Buffer.from([0xff, 0x00, 0xfe, 0x80]),
  ...child("moved", { targetNamespace: "default" }),
  "moved/all.yaml": yaml(object("ConfigMap", "moving"), object("ConfigMap", "kept", "default", OPTED_OUT)),
  ...child("short"),
  "short/first.yaml": configMap("first"),
  "short/second.yaml": configMap("second"),
  "shorter/first.yaml": configMap("first"),
  ...child("tenant"),
  "tenant/all.yaml": yaml(object("Namespace", "tenant"), object("ServiceAccount", "app", "tenant")),
});

let remote: Awaited<ReturnType<typeof serve>>;
const remoteBase = (version: string) => ({
  "remote/kustomization.yaml": yaml({ resources: ["local.yaml", `${remote.url}/${version}.yaml`] }),
});

/** Every object that a child may hold, as the refusal prints it. */
async function workloads(): Promise<string[]> {
  const kinds = "configmaps,secrets,serviceaccounts,persistentvolumeclaims,namespaces,kustomizations";
  const { items } = JSON.parse(await world.cluster.kubectl("get", kinds, "-A", "-o", "json"));
  return items
    .filter(({ metadata }: any) => !metadata.deletionTimestamp && !/^(default|kube-root-ca\.crt)$/.test(metadata.name))
    .map(({ kind, metadata }: any) => [kind, metadata.namespace, metadata.name].filter(Boolean).join("/"));
}

async function childrenSettled(): Promise<void> {
  const head = await world.repository.head(world.args.branch);
  await waitFor("every child to apply the head", async () => {
    const { items } = await world.get(api.root(""));
    return items.every(
      ({ metadata, status }: any) =>
        status.lastAppliedRevision?.endsWith(head) && status.observedGeneration === metadata.generation,
    );
  });
}

/** The refusals or warnings of a run, without Pulumi's indent and the remedies. */
const verdictsIn = (output: string) =>
  [...new Set(output.slice(output.indexOf("Diagnostics:")).match(/\[prune\][^]*?(?=\s+Next:)/g))]
    .map((text) => text.replace(/\n\s+/g, "\n"))
    .sort();

beforeAll(async () => {
  remote = await serve((_, response) => response.end(configMap("from-remote")));
  await world.repository.commit({ ...child("remote"), ...remoteBase("v1"), "remote/local.yaml": configMap("local") });
  await world.set({
    ...(await world.viaKey()),
    components: ["source-controller", "kustomize-controller"],
    decryption: { ageKey: fixture("encrypted.agekey") },
  });
  await world.up();
  await world.cluster.apply(object("Secret", "private", "flux-system", { stringData: { domain: SECRET_VALUE } }));
  await childrenSettled();
  await world.cluster.kubectl("create", "configmap", "by-hand", "-n", "tenant");
});
afterAll(() => remote?.stop());

test("a branch at the same commit passes, together with a higher memory limit", async () => {
  await world.repository.git(["branch", "same", "main"]);
  await world.set({ branch: "same", resources: { "*": { limits: { memory: "2Gi" } } } });
  expect(await world.preview()).not.toMatch(/\[prune\]|was not checked/);
  await world.set({ resources: undefined });
});

test("harmless edits to every child pass, and Flux deletes nothing", async () => {
  const edit = (name: string) => `${configMap(name)}data: { edited: "yes" }\n`;
  const edits = {
    "named/more.yaml": configMap("more"),
    "shared.yaml": edit("shared"),
    "generated/plain.yaml": edit("plain"),
    "remote/local.yaml": edit("local"),
    "moved/all.yaml": yaml(object("ConfigMap", "moving")),
  };
  await world.repository.commit(edits, { branch: "harmless" });
  const before = await workloads();
  await world.set({ branch: "harmless", allowPrune: ["Deployment/shop/gone"] });
  const output = await world.up();
  expect(output).toContain("allowPrune has Deployment/shop/gone, which matches nothing");
  expect(output + (await world.stack.export())).not.toContain(SECRET_VALUE);
  await childrenSettled();
  expect(await workloads()).toEqual(expect.arrayContaining(before));
});

test("a mirror that lacks the last commit is refused before any write", async () => {
  const mirror = await world.git.createRepository("mirror", { files: { "README.md": "" } });
  await mirror.git(["fetch", world.repository.directory, "main:refs/heads/harmless"]);
  const head = await world.repository.head("harmless");
  const http = { password: world.git.token, caCertificate: world.git.caCertificate };
  await world.set({ sync: { url: mirror.httpsUrl, http }, allowPrune: undefined });
  const output = await world.upFails().finally(() => world.set({ sync: undefined }));
  expect(verdictsIn(output)).toEqual([
    expect.stringMatching(/flux-system\/named prune an object\nConfigMap\/default\/more\n/),
  ]);
  expect(await world.repository.head("harmless")).toBe(head);
});

describe("a branch that deletes objects in many ways", () => {
  let refusal: string;
  let head: string;

  beforeAll(async () => {
    await world.repository.git(["branch", "harmful", "harmless"]);
    const patch = yaml({ ...object("ConfigMap", "one", "default"), $patch: "delete" });
    const changes = {
      [`${PATH}/variables.yaml`]: yaml(object("ConfigMap", "variables", "flux-system", { data: { env: "eu" } })),
      "part/kustomization.yaml": component({ resources: ["two.yaml"], patches: [{ patch }] }),
      ...child("moved", { targetNamespace: "shop" }),
      ...child("short", { path: "./shorter" }),
      [`${PATH}/tenant.yaml`]: null,
      ...remoteBase("v2"),
    };
    head = await world.repository.commit(changes, { branch: "harmful" });
    await world.set({ branch: "harmful" });
  });

  test("is refused by a preview with each object, its holder, what goes with it and the cause", async () => {
    refusal = expectRun(await world.stack.preview(), false);
    const would = (name: string, ...lines: string[]) =>
      [`[prune] this change would make Kustomization/flux-system/${name} prune an object`, ...lines].join("\n");
    expect(verdictsIn(refusal)).toEqual([
      would("composed", "ConfigMap/default/one", "Cause: part/kustomization.yaml differs"),
      expect.stringMatching(
        /flux-system\/flux-system prune an object\nKustomization\/flux-system\/tenant, and with it:\n[^]*Namespace\/tenant, and with it:\nConfigMap\/tenant\/by-hand\n[^]*Cause: clusters\/prod\/tenant.yaml is no longer/,
      ),
      would("moved", "ConfigMap/default/moving", "Cause: its spec.targetNamespace changes"),
      would("named", "PersistentVolumeClaim/default/data-prod", "Cause: its variables in ConfigMap variables change"),
      would("short", "ConfigMap/default/second", "Cause: its spec.path changes"),
    ]);
  });

  test("is refused by an update in the same words, before any write", async () => {
    expect(verdictsIn(await world.upFails())).toEqual(verdictsIn(refusal));
    expect(await world.repository.head("harmful")).toBe(head);
    expect((await world.get(api.source())).spec.ref.branch).toBe("harmless");
  });

  test("goes ahead with the entries that the refusal gives, and Flux deletes what was listed", async () => {
    const allowPrune = [...refusal.matchAll(/set allowPrune: (\[.*\])/g)].flatMap(([, list]) => JSON.parse(list!));
    const before = await workloads();
    await world.set({ allowPrune });
    const output = await world.up();
    expect(output).not.toContain("matches nothing");
    expect(output).toMatch(/try them under the guard.*\s+Kustomization\/flux-system\/remote: .* lists a remote base/);
    await childrenSettled();
    await waitFor("the tenant's namespace to go", async () => !(await world.get(api.namespace("tenant"))));

    const after = await workloads();
    const listed = verdictsIn(refusal).flatMap((text) => text.match(/^[A-Z]\w+\/[^\s,]+/gm) ?? []);
    expect(before.filter((id) => !after.includes(id)).sort()).toEqual([...new Set(listed)].sort());
  });
});
