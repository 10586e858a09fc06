import { type Case, child, configMap, type Files, flux, prove, SUBMODULE } from "./fleet";

const APPS = "Kustomization/flux-system/apps";
const cm = (...names: string[]) => names.map((name) => `ConfigMap/default/${name}`);
const VARIABLES = "ConfigMap/flux-system/vars";
const variables = (data: object) => configMap("vars", data, "flux-system");
const fromVariables = (more = {}) => ({
  postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "vars", ...more }] },
});
const deleting = (name: string) => ({
  patches: [{ target: { name }, patch: JSON.stringify({ ...configMap(name), $patch: "delete" }) }],
});
const component = (content: object) => ({
  apiVersion: "kustomize.config.k8s.io/v1alpha1",
  kind: "Component",
  ...content,
});
const edited = { "apps/a.yaml": configMap("a", { edited: "yes" }) };

/** A root with the child `apps`, which has applied the ConfigMaps a and b unless `applied` says otherwise. */
function fleet(spec: object, files: Files, change: Files, applied = cm("a", "b"), more: Partial<Case> = {}): Case {
  const before = {
    "root/apps.yaml": child("apps", spec),
    "apps/a.yaml": configMap("a"),
    "apps/b.yaml": configMap("b"),
    ...files,
  };
  return { ...more, before, change, inventories: { "flux-system": [APPS], apps: applied, ...more.inventories } };
}
const respec = (spec: object) => ({ "root/apps.yaml": child("apps", spec) });

const listed = (...more: string[]) => ({ "apps/kustomization.yaml": { resources: ["a.yaml", "b.yaml", ...more] } });
const REMOTE = "https://example.com/base?ref=v1";
const withRemote = (change: Files) => fleet({}, listed(REMOTE), change, cm("a", "b", "remote"));

const withVariables = (change: Files, reference = {}) =>
  fleet(
    fromVariables(reference),
    { "root/vars.yaml": variables({ env: "prod" }), "apps/b.yaml": configMap("b-${env:=dev}") },
    change,
    cm("a", "b-prod"),
    { inventories: { "flux-system": [APPS, VARIABLES] } },
  );

const ENCRYPTED = "PASSWORD=ENC[AES256_GCM,data:Zm9v,iv:YmFy,tag:YmF6,type:str]\n";
const withSops = (change: Files) =>
  fleet(
    {},
    {
      "apps/db.env": ENCRYPTED,
      "apps/kustomization.yaml": {
        resources: ["a.yaml"],
        secretGenerator: [{ name: "db", namespace: "default", envs: ["db.env"] }],
      },
    },
    change,
    [...cm("a"), "Secret/default/db-2456789bcd"],
  );

const generator = (copy: object[], more = {}) =>
  flux("artifactGenerator", "split", {
    sources: [{ alias: "repo", kind: "GitRepository", name: "flux-system" }],
    artifacts: [{ name: "apps", copy }],
    ...more,
  });
const COPY = { from: "@repo/apps/**", to: "@artifact/inside/" };
const generated = (change: Files, made = generator([COPY])) =>
  fleet(
    { sourceRef: { kind: "ExternalArtifact", name: "apps" }, path: "./inside" },
    { "root/split.yaml": made },
    change,
    undefined,
    { inventories: { "flux-system": [APPS, "ArtifactGenerator/flux-system/split"] } },
  );

const otherSource = (spec: object) =>
  flux("gitRepository", "other", { url: "https://other", ref: { tag: "v1" }, ...spec });
const fromOther = (spec: object, change: Files, path = "./apps") =>
  fleet(
    { sourceRef: { kind: "GitRepository", name: "other" }, path },
    { "root/other.yaml": otherSource(spec) },
    change,
    undefined,
    { inventories: { "flux-system": [APPS, "GitRepository/flux-system/other"] } },
  );
const INCLUDE = { include: [{ repository: { name: "flux-system" }, fromPath: "apps", toPath: "ours" }] };

test.each<[string, Case]>([
  ["an object is edited", fleet({}, {}, edited)],
  ["a file is renamed", fleet({}, {}, { "apps/b.yaml": null, "apps/deep/c.yml": configMap("b") })],
  [
    "a folder moves together with the child's path",
    fleet(
      {},
      {},
      {
        ...respec({ path: "./new" }),
        "apps/a.yaml": null,
        "apps/b.yaml": null,
        "new/all.yaml": [configMap("a"), configMap("b")],
      },
    ),
  ],
  ["the child's folder is gone, which fails its build", fleet({}, {}, { "apps/a.yaml": null, "apps/b.yaml": null })],
  ["a child that does not prune loses a file", fleet({ prune: false }, {}, { "apps/b.yaml": null })],
  [
    "a file outside the child's folder is edited",
    fleet(
      {},
      { ...listed("../shared.yaml"), "shared.yaml": configMap("c") },
      { "shared.yaml": configMap("c", { a: "b" }) },
      cm("a", "b", "c"),
    ),
  ],
  [
    "a name comes from a variable, and another variable changes",
    withVariables({ "root/vars.yaml": variables({ env: "prod", other: "x" }) }),
  ],
  ["a file beside a remote base is edited", withRemote(edited)],
  ["a remote base is added", fleet({}, listed(), listed(REMOTE))],
  ["a file beside an encrypted generator input is edited", withSops(edited)],
  [
    "a file beside a submodule is edited",
    fleet({}, { "apps/sub": SUBMODULE("1") }, edited, cm("a", "b", "c"), { ownSpec: { recurseSubmodules: true } }),
  ],
  [
    "a submodule that Flux does not fetch moves",
    fleet({}, { "apps/sub": SUBMODULE("1") }, { "apps/sub": SUBMODULE("2") }),
  ],
  ["a file behind an ArtifactGenerator is edited", generated(edited)],
  [
    "another source gets another interval",
    fromOther({}, { "root/other.yaml": otherSource({ interval: "5m" }), "apps/b.yaml": null }),
  ],
  ["a new child cannot be built", fleet({}, {}, { "root/new.yaml": child("new"), "new/notes.yaml": "just: notes" })],
])("passes when %s", async (_, input) => {
  expect((await prove(input)).verdicts).toEqual([]);
});

test.each<[string, Case, string[]]>([
  ["a file is deleted", fleet({}, {}, { "apps/b.yaml": null }), ["apps prunes b"]],
  [
    "only a README is left",
    fleet({}, {}, { "apps/a.yaml": null, "apps/b.yaml": null, "apps/README.md": "" }),
    ["apps prunes a, b"],
  ],
  ["a child is removed", fleet({}, {}, { "root/apps.yaml": configMap("left") }), ["flux-system prunes apps"]],
  [
    "a child's path lacks a file",
    fleet({}, { "other/a.yaml": configMap("a") }, respec({ path: "./other" })),
    ["apps prunes b"],
  ],
  ["a child's targetNamespace changes", fleet({}, {}, respec({ targetNamespace: "shop" })), ["apps prunes a, b"]],
  [
    "a child's prefix replaces its kustomization's",
    fleet(
      {},
      { "apps/kustomization.yaml": { namePrefix: "x-", resources: ["a.yaml"] } },
      respec({ namePrefix: "y-" }),
      cm("x-a"),
    ),
    ["apps prunes x-a"],
  ],
  ["a child's patches delete an object", fleet({}, {}, respec(deleting("b"))), ["apps prunes b"]],
  [
    "a child's component deletes an object",
    fleet(
      { components: ["../part"] },
      { "part/kustomization.yaml": component({ commonAnnotations: { a: "b" } }) },
      { "part/kustomization.yaml": component(deleting("a")) },
    ),
    ["apps prunes a"],
  ],
  [
    "a child starts to prune while it loses a file",
    fleet({ prune: false }, {}, { ...respec({}), "apps/b.yaml": null }),
    ["apps prunes b"],
  ],
  ["a .sourceignore hides a file", fleet({}, {}, { ".sourceignore": "b.yaml\n" }), ["apps prunes b"]],
  [
    "a variable renames an object",
    withVariables({ "root/vars.yaml": variables({ env: "eu" }) }),
    ["apps prunes b-prod"],
  ],
  [
    "optional variables are pruned",
    withVariables({ "root/vars.yaml": null }, { optional: true }),
    ["flux-system prunes vars", "apps prunes b-prod"],
  ],
  [
    "a file beside a remote base is dropped",
    withRemote({ "apps/kustomization.yaml": { resources: ["a.yaml", REMOTE] } }),
    ["apps prunes b"],
  ],
  [
    "an encrypted generator input changes",
    withSops({ "apps/db.env": ENCRYPTED.replace("Zm9v", "b29m") }),
    ["apps prunes db-2456789bcd"],
  ],
  ["a file behind an ArtifactGenerator is deleted", generated({ "apps/b.yaml": null }), ["apps prunes b"]],
  [
    "an ArtifactGenerator excludes a file",
    generated({ "root/split.yaml": generator([{ ...COPY, exclude: ["b.*"] }]) }),
    ["apps prunes b"],
  ],
  [
    "another source follows our repository",
    fromOther({ url: "ssh://ours" }, { "apps/b.yaml": null }),
    ["apps prunes b"],
  ],
  [
    "another source includes ours",
    fromOther({ url: "ssh://ours", ...INCLUDE }, { "apps/b.yaml": null }, "./ours"),
    ["apps prunes b"],
  ],
  [
    "a Kustomization that no parent applies loses a file",
    fleet({}, { "loose/c.yaml": configMap("c") }, { "loose/c.yaml": configMap("d") }, undefined, {
      live: [child("loose")],
      inventories: { loose: cm("c") },
    }),
    ["loose prunes c"],
  ],
  [
    "a parent's patch changes a grandchild",
    fleet(
      {},
      { "apps/b.yaml": child("deep"), "deep/c.yaml": configMap("c") },
      respec({
        patches: [{ target: { name: "deep" }, patch: '[{"op": "add", "path": "/spec/nameSuffix", "value": "-2"}]' }],
      }),
      [...cm("a"), "Kustomization/flux-system/deep"],
      { inventories: { deep: cm("c") } },
    ),
    ["deep prunes c"],
  ],
])("lists the objects when %s", async (_, input, verdicts) => {
  expect((await prove(input)).verdicts).toEqual(verdicts);
});

test.each<[string, Case, string]>([
  [
    "a remote base gets another ref",
    withRemote(listed(REMOTE.replace("v1", "v2"))),
    "apps/kustomization.yaml lists a remote base",
  ],
  [
    "a patch is added above a remote base",
    withRemote({ "apps/kustomization.yaml": { ...listed(REMOTE)["apps/kustomization.yaml"], ...deleting("remote") } }),
    "lists a remote base",
  ],
  ["the spec of a child with a remote base changes", withRemote(respec(deleting("remote"))), "lists a remote base"],
  [
    "a file gives way to a remote base",
    fleet({}, listed(), { "apps/kustomization.yaml": { resources: ["a.yaml", REMOTE] } }),
    "lists a remote base",
  ],
  [
    "a submodule moves",
    fleet({}, { "apps/sub": SUBMODULE("1") }, { "apps/sub": SUBMODULE("2") }, cm("a", "b", "c"), {
      ownSpec: { recurseSubmodules: true },
    }),
    "apps/sub is a submodule",
  ],
  [
    "another source gets another tag",
    fromOther({}, { "root/other.yaml": otherSource({ ref: { tag: "v2" } }) }),
    "another source",
  ],
  [
    "a source that we cannot read includes ours",
    fromOther(INCLUDE, { "apps/b.yaml": null }, "./ours"),
    "another source",
  ],
  [
    "a child gets a source that does not exist",
    fleet({}, {}, respec({ sourceRef: { kind: "OCIRepository", name: "later" } })),
    "its source does not exist",
  ],
  [
    "an ArtifactGenerator merges files",
    generated(edited, generator([{ ...COPY, strategy: "Merge" }])),
    "the Merge strategy",
  ],
  [
    "an ArtifactGenerator excludes files by a path that only Flux 2.9 accepts",
    generated({ "apps/old/x.yaml": "{}" }, generator([{ ...COPY, exclude: ["old/*"] }])),
    "changed in Flux 2.9",
  ],
  [
    "a child is left with only its components",
    fleet(
      { components: ["../part"] },
      {
        "apps/README.md": "Apps",
        "part/kustomization.yaml": component({ resources: ["c.yaml"] }),
        "part/c.yaml": configMap("c"),
      },
      { "apps/a.yaml": null, "apps/b.yaml": null },
      cm("a", "b", "c"),
    ),
    "its path has no manifests",
  ],
  ["the new files do not build", fleet({}, {}, { "apps/notes.yaml": "just: notes" }), "its path would not build"],
  [
    "our build does not give the live inventory",
    fleet({}, {}, edited, cm("a", "b", "elsewhere")),
    "lacks ConfigMap/default/elsewhere",
  ],
  [
    "a name depends on variables that become encrypted",
    withVariables({ "root/vars.yaml": variables({ env: ENCRYPTED }) }),
    `its variables from ${VARIABLES}`,
  ],
  ["a field of a later Flux changes", fleet({}, {}, respec({ future: true })), "spec.future"],
])("says that it could not check when %s", async (_, input, reason) => {
  const { verdicts } = await prove(input);
  expect(verdicts).toEqual([expect.stringMatching(/^apps is in doubt: /)]);
  expect(verdicts[0]).toContain(reason);
});

const MIXTURE = "apps is in doubt: Flux may build it with a mixture of the old and the new spec, variables and files";

test.each<[string, Case, string]>([
  [
    "a child stops pruning, but may see the new files first",
    fleet({}, {}, { ...respec({ prune: false }), "apps/b.yaml": null }),
    MIXTURE,
  ],
  [
    "a child moves, but may see its emptied old folder first",
    fleet(
      {},
      {},
      { ...respec({ path: "./new" }), "apps/b.yaml": null, "new/all.yaml": [configMap("a"), configMap("b")] },
    ),
    MIXTURE,
  ],
  [
    "an object moves to another Kustomization",
    fleet({}, {}, { "apps/b.yaml": null, "root/b.yaml": configMap("b") }),
    "apps is in doubt: it may prune objects before Kustomization/flux-system/flux-system has taken them over",
  ],
])("passes, and leaves the way there to the guard, when %s", async (_, input, doubt) => {
  expect(await prove(input)).toMatchObject({ verdicts: [], onTheWay: [doubt] });
});

test("a change of files alone has no states between", async () => {
  expect((await prove(fleet({}, {}, edited))).findings).toEqual([]);
});

describe("a HelmRelease whose release is installed", () => {
  const chart = (name: string) => ({ chart: { spec: { chart: name } } });
  const release = (spec: object) => flux("helmRelease", "web", { ...chart("web"), ...spec });
  const changed = (spec: object) =>
    prove(
      fleet({}, { "apps/b.yaml": release({}) }, { "apps/b.yaml": release(spec) }, [
        ...cm("a"),
        "HelmRelease/flux-system/web",
      ]),
    );

  test.each([
    ["targetNamespace", { targetNamespace: "shop" }],
    ["releaseName", { releaseName: "other" }],
    ["storageNamespace", { storageNamespace: "shop" }],
    ["chart", chart("other")],
  ])("is listed when its %s changes", async (field, spec) => {
    const { verdicts, findings } = await changed(spec);
    expect(verdicts).toEqual(["apps prunes web"]);
    expect(findings[0]!.deletions[0]!.note).toContain(`because its ${field} changes`);
  });

  test.each([
    { values: { replicas: 2 } },
    { releaseName: "web", storageNamespace: "flux-system" },
    chart("./charts/web"),
    { ...chart("other"), upgrade: { chartNameChangeStrategy: "InPlaceUpdate" } },
  ])("passes with %j", async (spec) => {
    expect((await changed(spec)).verdicts).toEqual([]);
  });
});

test("a Kustomization whose inputs are unchanged is not built, whatever it holds", async () => {
  const { verdicts, built } = await prove(
    fleet(
      {},
      { ...listed(REMOTE, "missing"), "unused.yaml": "" },
      { "unused.yaml": "a: b", "root/c.yaml": configMap("c") },
    ),
  );
  expect([verdicts, built]).toEqual([[], ["root", "root"]]);
});

test("the cause names the field, the variables or the file", async () => {
  const causes = async (input: Case) => (await prove(input)).findings.flatMap((finding) => finding.causes);
  expect(await causes(fleet({}, {}, { "apps/b.yaml": null }))).toEqual(["apps/b.yaml is no longer part of its build"]);
  expect(await causes(fleet({}, {}, respec({ namePrefix: "x-" })))).toEqual(["its spec.namePrefix changes"]);
  expect(await causes(withVariables({ "root/vars.yaml": variables({ env: "eu" }) }))).toEqual([
    "its variables in ConfigMap vars change",
  ]);
});

test("variables that change at each build end in a refusal", async () => {
  const growing = fleet(
    fromVariables(),
    { "apps/b.yaml": variables({ n: "1" }) },
    { "apps/b.yaml": variables({ n: "${n}x" }) },
    [...cm("a"), VARIABLES],
  );
  expect((await prove(growing)).verdicts).toEqual([expect.stringContaining("still change after 50 builds")]);
});
