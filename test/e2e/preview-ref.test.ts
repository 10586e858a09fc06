import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { parse } from "yaml";
import { type Files } from "../../sandbox";
import { CHECKOUT } from "../support/consumer";
import { configMap, expectRun, PATH, TWO_CONTROLLERS, World } from "../support/world";

const SECRET = "hunter2-of-the-stack";
const OTHER_SECRET = "swordfish-of-the-cluster";
const json = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join("\n---\n");
const from = (kind: string, name: string) => ({ kind, name });
const child = (name: string, spec: object = {}) =>
  json({
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name, namespace: "flux-system" },
    spec: { interval: "1h", prune: true, path: name, sourceRef: from("GitRepository", "flux-system"), ...spec },
  });
const STACK = {
  postBuild: { substituteFrom: [from("ConfigMap", "cluster-variables"), from("Secret", "cluster-variables")] },
};
const claim = (name: string, annotations = {}) =>
  json({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name, annotations },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });

const PASSED_ON = "tuna-of-the-parent";
const LEAF = {
  path: "${folder}",
  postBuild: { substitute: { passed: "${passed}" } },
  patches: [
    { target: { name: "settings" }, patch: json([{ op: "add", path: "/data", value: { passed: "${passed}" } }]) },
  ],
};
const leafKustomization = (literal: string, more = {}) => ({
  resources: ["settings.yaml"],
  configMapGenerator: [{ name: "generated", namespace: "default", literals: [literal] }],
  ...more,
});

const world = World.shared(
  {
    [`${PATH}/apps.yaml`]: child("apps", STACK),
    [`${PATH}/tenant.yaml`]: child("tenant"),
    "apps/banner.yaml": configMap("banner-${region}"),
    [`${PATH}/parent.yaml`]: [
      json({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "passed", namespace: "flux-system" },
        stringData: { passed: PASSED_ON, folder: "leaf" },
      }),
      child("parent", { postBuild: { substituteFrom: [from("Secret", "passed")] } }),
    ].join("\n---\n"),
    "parent/leaf.yaml": child("leaf", LEAF),
    "leaf/kustomization.yaml": json(leafKustomization("a=1")),
    "leaf/settings.yaml": configMap("settings"),
    "apps/old.yaml": configMap("old"),
    "apps/db.yaml": json({
      apiVersion: "helm.toolkit.fluxcd.io/v2",
      kind: "HelmRelease",
      metadata: { name: "db", namespace: "flux-system" },
      spec: {
        interval: "1h",
        targetNamespace: "default",
        install: { disableWait: true },
        chart: { spec: { chart: "./chart", sourceRef: from("GitRepository", "flux-system") } },
      },
    }),
    "chart/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    "chart/templates/data.yaml": claim("db-data"),
    "chart/templates/backup.yaml": claim("db-backup", { "helm.sh/resource-policy": "keep" }),
    "tenant/all.yaml": `${json({ apiVersion: "v1", kind: "Namespace", metadata: { name: "tenant" } })}\n---\n${configMap("web", "tenant")}`,
  },
  { cluster: { helmController: true } },
);
let reportFile: string;
let readOnly: string;
let branches = 0;

async function request(files: Files, message = "Change") {
  const branch = `request-${++branches}`;
  await world.repository.commit(files, { branch, message });
  return branch;
}

async function preview(previewRef: string, ok: boolean, env: object = { KUBECONFIG: readOnly }) {
  await world.set({ previewRef });
  const output = expectRun(await world.stack.run(["preview", "--expect-no-changes"], { env: { ...env } }), ok);
  return { output, markdown: readFileSync(reportFile, "utf8") };
}

beforeAll(async () => {
  reportFile = join(world.stack.dir, "report.md");
  await world.set({
    ...(await world.viaKey()),
    components: [...TWO_CONTROLLERS.components, "helm-controller"],
    kubeconfig: undefined,
    context: "sandbox",
    interval: "1h",
    variables: { values: { region: "eu" }, secrets: { password: SECRET }, root: false },
    waitFor: [from("Kustomization", "tenant"), from("Kustomization", "leaf"), from("HelmRelease", "db")],
    previewRef: "no-such-branch",
    previewReportFile: "report.md",
  });
});

test("an update ignores previewRef", async () => {
  await world.up();
  expect(existsSync(reportFile)).toBe(false);

  const data = JSON.parse(claim("data"));
  await world.cluster.apply({ ...data, metadata: { name: "data", namespace: "tenant" } });
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "other", namespace: "flux-system" },
    stringData: { other: OTHER_SECRET },
  } as any);
  const [, role] = /```yaml\n([^]*?)```/.exec(readFileSync(join(CHECKOUT, "docs", "pull-requests.md"), "utf8"))!;
  await world.cluster.apply(parse(role));
  await world.cluster.kubectl("create", "clusterrolebinding", "ci", "--clusterrole=flux-preview", "--user=ci");
  readOnly = join(world.sandbox.directory, "read-only.kubeconfig");
  writeFileSync(readOnly, await world.cluster.kubeconfigFor({ user: "ci" }));
});

test("with the manual's role, a stale request passes, and is not blamed for what the tip adds or deletes", async () => {
  const branch = await request({
    "apps/new.yaml": configMap("new-${region}"),
    "apps/banner.yaml": `${configMap("banner-${region}")}data: {a: b}\n`,
  });
  await world.repository.commit({ "apps/old.yaml": null, "apps/later.yaml": configMap("later") });
  const refs = await world.repository.git(["for-each-ref"]);
  const { output, markdown } = await preview(branch, true);
  expect(output).toMatch(
    /Flux would add 1, change 1 and delete 0\n\s+Added:\n\s+By Kustomization\/flux-system\/apps\n\s+ConfigMap\/default\/new-eu\n\s+Changed:\n.*\n\s+ConfigMap\/default\/banner-eu\n/,
  );
  expect(markdown).toMatch(/^<!-- flux-bootstrap program\/stack-1\/flux -->\n\n### .* passes\n/);
  expect(await world.repository.git(["for-each-ref"])).toBe(refs);
  await world.reconcile();
});

test("a deletion comes with what goes with it, data first, and passes with a trailer and allowPrune", async () => {
  const branch = await request({ [`${PATH}/tenant.yaml`]: null, "tenant/all.yaml": null, "apps/db.yaml": null });
  const { output, markdown } = await preview(branch, false);
  expect(
    /Data that is deleted:\n([^]*?)\s+Deleted:/
      .exec(output)![1]
      .match(/\w+\/[\w/-]+/g)!
      .sort(),
  ).toEqual(["Namespace/tenant", "PersistentVolumeClaim/default/db-data", "PersistentVolumeClaim/tenant/data"]);
  expect(output).toContain("ConfigMap/tenant/web");
  expect(output).not.toMatch(/db-backup|build-failed/);
  for (const text of [output, markdown])
    expect(text).toMatch(/\[prune\][^]*Allow-Prune: Kustomization\/flux-system\/tenant\n/);

  const head = await world.repository.commit(
    {},
    { branch, message: "Consent\n\nAllow-Prune: Kustomization/flux-system/tenant" },
  );
  await world.repository.git(["update-ref", "refs/pull/12/head", head]);
  await world.set({ allowPrune: ["HelmRelease/flux-system/db"] });
  const consented = await preview("refs/pull/12/head", true);
  expect(consented.output).toContain("Kustomization/flux-system/tenant, by a commit's trailer");
  expect(consented.output).not.toContain("matches nothing");
  await world.set({ allowPrune: undefined });
});

test("a broken build and a variable that the stack does not set both fail", async () => {
  const branch = await request({
    "tenant/kustomization.yaml": "resources: [missing.yaml]\n",
    "apps/zone.yaml": configMap("zone-${zone}-${region}"),
  });
  const { output } = await preview((await world.repository.head(branch))!, false);
  expect(output).toMatch(
    /\[build-failed\] after the merge, Kustomization\/flux-system\/tenant would not build\n\s+tenant\/missing.yaml/,
  );
  expect(output).toMatch(/\[unset-variable\].*apps.*\n\s+zone in ConfigMap\/default\/zone-/);
});

test("a new version of a generated ConfigMap needs no consent, and a child whose path is a secret still builds", async () => {
  const branch = await request({
    "leaf/kustomization.yaml": json(leafKustomization("a=2")),
    "parent/leaf.yaml": child("leaf", { ...LEAF, interval: "2h" }),
  });
  const { output } = await preview(branch, true);
  expect(output).toMatch(/add 1, change 1 and delete 1\n[^]*generated-\w+ needs none/);
});

test("a Kustomization that the API server would refuse is named", async () => {
  const { output } = await preview(
    await request({ [`${PATH}/typo.yaml`]: child("typo", { postBuild: { substituteFrom: from("Secret", "a") } }) }),
    false,
  );
  expect(output).toMatch(
    /\[build-failed\].*\n.*Kustomization\/flux-system\/typo, spec.postBuild.substituteFrom must be of the type array/,
  );
});

test.each(["may", "may not"])(
  "a secret that a parent has passed on stays hidden from a user who %s read it",
  async (right) => {
    const target = { select: { name: "copy" }, fieldPaths: ["metadata.name"] };
    const source = { name: "settings", fieldPath: "data.passed", options: { delimiter: "-", index: 0 } };
    const branch = await request({
      "leaf/kustomization.yaml": json(
        leafKustomization("a=1", {
          resources: ["settings.yaml", "new.yaml"],
          replacements: [{ source, targets: [target] }],
        }),
      ),
      "leaf/new.yaml": [configMap("x-${passed:0:4}"), configMap("copy")].join("---\n"),
    });
    const { output, markdown } = await preview(branch, true, right === "may" ? {} : undefined);
    expect(output).toContain("add 2, change 0 and delete 0");
    expect(output + markdown).not.toContain("tuna");
  },
);

test("a conflict is named, in the comment too", async () => {
  const branch = await request({ "apps/later.yaml": configMap("ours") });
  await world.repository.commit({ "apps/later.yaml": `# Theirs.\n${configMap("later").replace("later", '"later"')}` });
  const { output, markdown } = await preview(branch, false);
  for (const text of [output, markdown]) expect(text).toMatch(/\[merge-conflict\] .*\n\s+apps\/later.yaml\n/);
});

test("a request gets no secret, no file and no connection, even with an administrator's kubeconfig", async () => {
  let connections = 0;
  const server = createServer((_, response) => response.end(configMap("fetched"))).on(
    "connection",
    () => connections++,
  );
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const outside = join(world.sandbox.directory, "outside");
  writeFileSync(`${outside}.yaml`, configMap("from-the-machine"));
  const shadow = (address: string) => address.replace("//", "/");
  const spelledOut = (name: string) => configMap(`x-\${${name}:0:7}-\${${name}:7:40}`);
  const patcher = (path: string) =>
    json({ apiVersion: "builtin", kind: "PatchTransformer", metadata: { name: "a" }, path });
  const folders: Record<string, Files> = {
    remote: { "kustomization.yaml": json({ resources: [`${url}/a.yaml`, `${url}/a/b//base`] }) },
    shadowed: {
      "kustomization.yaml": json({ resources: [`${url}/a.yaml`] }),
      [shadow(`${url}/a.yaml`)]: configMap("a"),
    },
    generated: {
      "kustomization.yaml": json({ resources: [], transformers: ["plugins"] }),
      "plugins/kustomization.yaml": json({
        resources: ["a.yaml"],
        patches: [
          { target: { name: "a" }, patch: json([{ op: "replace", path: "/path", value: `${url}/patch.yaml` }]) },
        ],
      }),
      "plugins/a.yaml": patcher("harmless.yaml"),
    },
    chart: { "kustomization.yaml": json({ helmCharts: [{ name: "a", repo: url }] }) },
    absolute: {
      "kustomization.yaml": json({ resources: [`${outside}.yaml`] }),
      [`${outside.slice(1)}.yaml`]: configMap("b"),
    },
    relative: { "kustomization.yaml": json({ resources: [`${"../".repeat(12)}${outside.slice(1)}.yaml`] }) },
    environment: {
      "kustomization.yaml": json({
        resources: ["a.yaml"],
        configMapGenerator: [{ name: "env", namespace: "default", envs: ["env"] }],
        replacements: [
          {
            source: { kind: "ConfigMap", name: "env", fieldPath: "data.CI_SECRET" },
            targets: [{ select: { name: "target" }, fieldPaths: ["metadata.name"] }],
          },
        ],
      }),
      "a.yaml": configMap("target"),
      env: "CI_SECRET\n",
    },
  };
  const files = Object.entries(folders).flatMap(([name, contents]) => [
    [`${PATH}/${name}.yaml`, child(name)],
    ...Object.entries(contents).map(([path, text]) => [`${name}/${path}`, text]),
  ]);
  const reader = (kind: string) =>
    JSON.parse(child("reader", { postBuild: { substituteFrom: [from(kind, "other")] } }));
  const branch = await request({
    ...Object.fromEntries(files),
    "apps/spelled.yaml": spelledOut("password"),
    [`${PATH}/reader.yaml`]: json(reader("Secret"), {
      ...reader("ConfigMap"),
      metadata: { name: "path", namespace: "flux-system/secrets/other?" },
    }),
    "reader/spelled.yaml": spelledOut("other"),
    "apps/text.yaml": json({
      apiVersion: "v1",
      kind: "::error::Kind",
      metadata: { name: "a\n::add-mask::b ##[error]c \u001b[2J ``` <img> @all" },
    }),
  });
  const { output, markdown } = await preview(branch, false, {
    CI_SECRET: "from-the-environment",
    PULUMI_K8S_KUSTOMIZE_HELM: "true",
  }).finally(() => server.close());

  expect(connections).toBe(0);
  expect(output + markdown).not.toMatch(/hunter2|of-the-stack|swordfi|of-the-cluster|from-the-|fetched/);
  expect(output).toContain("ConfigMap/default/x-${password:0:7}-${password:7:40}");
  for (const name of ["shadowed", "generated", "chart", "absolute", "relative"])
    expect(output).toContain(`flux-system/${name} would not build`);
  expect(output).toMatch(/All of Kustomization\/flux-system\/remote: .* lists a remote/);
  expect(output).toContain("::Kind/a");
  expect(output).not.toMatch(/^\s*::|##\[/m);
  expect(output).not.toContain("\u001b[2J");
  expect(markdown.replace(/^(`{3,})text\n[^]*?\n\1$/gm, "")).not.toMatch(/<img>|@all|Kind/);
});

test("a preview that cannot read the cluster fails, where it would only warn without previewRef", async () => {
  const undo = world.cluster.faults.cutApi();
  const { markdown } = await preview("main", false).finally(undo);
  expect(markdown).toMatch(/fails[^]*not checked[^]*\[api-unreachable\]/);
});
