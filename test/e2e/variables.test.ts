import fc from "fast-check";
import { waitFor } from "../../sandbox";
import { changedFields } from "../../src/variables/faults";
import { childKustomization } from "../support/child-kustomization";
import { object, yamlOf } from "../support/cloud";
import { extended } from "../support/extended";
import { api, configMap, expectRun, PATH, TWO_CONTROLLERS, World } from "../support/world";

const substituteFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "cluster-variables" }));
const reader = (name: string, spec: object = {}) =>
  childKustomization(name, { postBuild: { substituteFrom }, ...spec });
const settings = (name: string) => `${configMap(name)}data:\n  domain: \${DOMAIN}\n  password: \${PASSWORD}\n`;
const VARIABLES = `${api.namespace()}/configmaps/cluster-variables`;

const world = World.shared({
  [`${PATH}/settings.yaml`]: settings("root"),
  [`${PATH}/readers.yaml`]: ["apps", "broken", "paused"].map((name) => reader(name)).join("---\n"),
  "apps/settings.yaml": settings("child"),
  "apps/named.yaml": configMap("cache-${REGION}"),
  "paused/settings.yaml": settings("paused"),
});
beforeAll(() => world.set(TWO_CONTROLLERS));

const dataOf = async (name: string) => (await world.get(`/api/v1/namespaces/default/configmaps/${name}`))?.data;
const setVariables = (values: object, secrets: object = world.args.variables.secrets) =>
  world.set({ variables: { values: { ...world.args.variables?.values, ...values }, secrets } });

async function expectHidden(secret: string, output: string): Promise<void> {
  const everything = [
    output,
    await world.stack.export(),
    await world.repository.git(["log", "--all", "--patch"]),
  ].join();
  for (const form of [secret, Buffer.from(secret).toString("base64")]) expect(everything.includes(form)).toBe(false);
}

test("a first bootstrap whose variables would blank a part of a script is refused before any write", async () => {
  await world.repository.commit({
    [`${PATH}/script.yaml`]: `${configMap("script")}data:\n  run: rm -r /data/\${DIR}\n`,
  });
  await setVariables({ DOMAIN: "one.example.com", REGION: "eu" }, { PASSWORD: "first-hunter2" });
  expect(await world.upFails()).toMatch(
    /\[unset-variable\].*\s+DIR in ConfigMap\/default\/script \(clusters\/prod\/script.yaml\)/,
  );
  expect(await world.get(api.namespace())).toBeUndefined();
  await world.repository.commit({ [`${PATH}/script.yaml`]: null });
});

test("a value and a secret reach an object of the root and one of a child in the first update", async () => {
  await setVariables({ DOMAIN: "one.example.com", REGION: "eu", REPLICAS: 3 }, { PASSWORD: "first-hunter2" });
  const output = await world.up();
  for (const name of ["root", "child"]) {
    expect(await dataOf(name)).toEqual({ domain: "one.example.com", password: "first-hunter2" });
  }
  expect(await world.repository.git(["log", "--all", "--patch"])).not.toContain("one.example.com");
  await expectHidden("first-hunter2", output);
  await world.expectClean();
});

test("new values show in the preview, and are live when the update ends, with no commit and no restart", async () => {
  expectRun(await world.sandbox.flux(["suspend", "kustomization", "paused"]), true);
  const before = [await world.repository.head(), await world.pods()];
  await setVariables({ DOMAIN: "two.example.com" }, { PASSWORD: "second-hunter2" });
  const preview = await world.preview("--diff");
  expect(preview).toMatch(/DOMAIN\s*: "one\.example\.com" => "two\.example\.com"/);

  const output = await world.up();
  for (const name of ["root", "child"]) {
    expect(await dataOf(name)).toEqual({ domain: "two.example.com", password: "second-hunter2" });
  }
  expect([await world.repository.head(), await world.pods()]).toEqual(before);
  expect(output).toContain("Kustomization/flux-system/paused is suspended");
  expect(output).toMatch(/Kustomization\/flux-system\/broken may lack the new variables.*path not found/);
  await expectHidden("second-hunter2", preview + output);
  await world.expectClean();
});

test("a value that renames an object is refused before anything is written", async () => {
  await setVariables({ REGION: "us" });
  expect(await world.upFails()).toMatch(/\[prune\][^]*ConfigMap\/default\/cache-eu/);
  expect((await world.get(VARIABLES)).data.REGION).toBe("eu");
  await setVariables({ REGION: "eu" });
});

test("a reader that a new secret breaks fails this update and the next, and the secret is not shown", async () => {
  const labelled = `${configMap("labelled")}  labels:\n    tier: \${TIER:=web}\n`;
  await world.repository.commit({ "apps/labelled.yaml": labelled });
  await world.reconcile();
  await waitFor("the child to apply the commit", () => world.get("/api/v1/namespaces/default/configmaps/labelled"));

  await setVariables({}, { PASSWORD: "second-hunter2", TIER: "no label hunter3" });
  for (let run = 0; run < 2; run++) {
    const output = await world.upFails();
    expect(output).toMatch(/\[invalid-object\][^]*Kustomization\/flux-system\/apps/);
    await expectHidden("no label hunter3", output);
  }
  await setVariables({}, { PASSWORD: "second-hunter2" });
  await world.up();
  expect(Object.keys((await world.get(api.secret("cluster-variables"))).data)).toEqual(["PASSWORD"]);
});

test("a value that breaks the root fails the update, also when somebody's commit has come meanwhile", async () => {
  const path = `${PATH}/labelled.yaml`;
  await world.repository.commit({ [path]: `${configMap("of-root")}  labels:\n    zone: \${ZONE:=a}\n` });
  await world.reconcile();
  await world.repository.commit({ "README.md": "Fleet\n" });
  await setVariables({ ZONE: "no label" });
  expect(await world.upFails()).toContain("[invalid-object] ConfigMap of-root");
  await setVariables({ ZONE: undefined });
  await world.up();
});

test("a variable that is no longer set is refused, with the files that use it", async () => {
  await setVariables({ DOMAIN: undefined });
  const output = await world.upFails();
  expect(output).toMatch(
    /\[unset-variable\].*\/flux-system would blank.*\s+DOMAIN in ConfigMap\/default\/root \(clusters\/prod\/settings.yaml\)/,
  );
  expect(output).toMatch(
    /\[unset-variable\].*\/apps would blank.*\s+DOMAIN in ConfigMap\/default\/child \(apps\/settings.yaml\)/,
  );
  expect((await world.get(VARIABLES)).data.DOMAIN).toBe("two.example.com");
  await setVariables({ DOMAIN: "two.example.com" });
});

test("passwords of any printable characters are refused by name, and arrive whole with the spelling of the refusal", async () => {
  const printable = fc.string({ unit: "grapheme-ascii", minLength: 9, maxLength: 24 });
  const known = [
    "!xK9hunter",
    "#xK9hunter",
    "xK9 #tailhunter",
    "*xK9hunter",
    '{"a":"hunter4"}',
    "012345670123",
    "it's 'hunter5'",
  ];
  const passwords = Object.fromEntries(
    [...known, ...fc.sample(printable, { seed: 1, numRuns: 40 })].map((text, index) => [`P${index}`, text]),
  );
  const names = Object.keys(passwords);
  const secretOf = (name: string, field: string) => ({
    [`apps/${name}.yaml`]: yamlOf(
      object("v1", "Secret", `default/${name.toLowerCase()}`, { stringData: { password: field } }),
    ),
  });
  const commit = (fieldOf: (name: string) => string) =>
    world.repository.commit(Object.assign({}, ...names.map((name) => secretOf(name, fieldOf(name)))), {
      branch: "passwords",
    });
  await world.repository.git(["branch", "passwords", "main"]);
  await commit((name) => `\${${name}}`);
  await world.set({ branch: "passwords" });
  await setVariables({}, { ...world.args.variables.secrets, ...passwords });

  const refusal = await world.upFails();
  expect(refusal).toContain("[changed-variable] Kustomization/flux-system/apps");
  const [, first, spelling] = /(P\d+) in Secret\/default\/\w+ stringData.password \(apps\/\1.yaml\): write (\S+)/.exec(
    refusal,
  )!;
  // The others keep the plain spelling, so the real controller also judges what the check lets through.
  const variables = { ...world.args.variables.secrets };
  const isRefused = (name: string) =>
    changedFields(object("v1", "Secret", "a/b", { stringData: { password: `\${${name}}` } }), variables, [name])
      .length > 0;
  await commit((name) => (isRefused(name) ? spelling!.replace(first!, name) : `\${${name}}`));
  const output = refusal + (await world.up());

  for (const [name, password] of Object.entries(passwords)) {
    const { data } = await world.get(`/api/v1/namespaces/default/secrets/${name.toLowerCase()}`);
    expect([name, Buffer.from(data.password, "base64").toString()]).toEqual([name, password]);
    expect(output).not.toContain(password.slice(0, 8));
  }
  expect(names.slice(0, 6).filter(isRefused)).toHaveLength(6);
  expect(names.filter((name) => !isRefused(name)).length).toBeGreaterThan(5);
});

extended.test("an edited value is repaired", async () => {
  await world.cluster.kubectl(
    "patch",
    "-n",
    "flux-system",
    "configmap/cluster-variables",
    "-p",
    '{"data":{"DOMAIN":"x"}}',
  );
  await world.up();
  expect((await dataOf("child")).domain).toBe("two.example.com");
});

test("somebody's object of the same name is refused", async () => {
  const { variables } = world.args;
  await world.cluster.kubectl("create", "configmap", "theirs", "-n", "flux-system", "--from-literal=A=b");
  await world.set({ variables: { ...variables, name: "theirs" } });
  expect(await world.upFails()).toContain("[foreign-variables] ConfigMap/flux-system/theirs");
  await world.set({ variables });
});

test("the argument cannot go while the root's files use a variable", async () => {
  await world.set({ variables: undefined });
  expect(await world.upFails()).toMatch(
    /\[unset-variable\].*as text[^]*PASSWORD in ConfigMap\/default\/root \(clusters\/prod\/settings.yaml\)/,
  );
});

test("without the argument, the variables stay for their readers, and a destroy deletes them", async () => {
  const files = { [`${PATH}/settings.yaml`]: configMap("root"), [`${PATH}/labelled.yaml`]: null };
  await world.repository.commit(files, { branch: world.args.branch });
  await world.reconcile();
  expect(await world.up()).toContain("ConfigMap/flux-system/cluster-variables stays as it is");
  expect((await world.get(api.root())).spec.postBuild).toBeUndefined();
  expect((await world.get(VARIABLES)).data.REGION).toBe("eu");

  await world.destroy();
  expect(await world.get(VARIABLES)).toBeUndefined();
  expect(await world.get(api.secret("cluster-variables"))).toBeUndefined();
  expect(await world.get(`${api.namespace()}/configmaps/theirs`)).toBeDefined();
});
