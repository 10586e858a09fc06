import { waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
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

extended.test(
  "a build that fails for an unset variable names the variable, the Kustomization and the argument",
  async () => {
    await setVariables({ DOMAIN: undefined });
    expect(await world.upFails()).toMatch(/DOMAIN[^]*variables\.values/);
    await world.set({ allowPrune: ["Kustomization/flux-system/flux-system"] });
    expect(await world.upFails()).toMatch(
      /\[unset-variable\] Kustomization\/flux-system\/flux-system uses the variable DOMAIN[^]*variables\.values/,
    );
    await world.set({ allowPrune: undefined });
    await setVariables({ DOMAIN: "three.example.com" });
    await world.up();
    expect((await dataOf("child")).domain).toBe("three.example.com");
  },
);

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
  expect((await dataOf("child")).domain).toBe("three.example.com");
});

test("somebody's object of the same name is refused", async () => {
  const { variables } = world.args;
  await world.cluster.kubectl("create", "configmap", "theirs", "-n", "flux-system", "--from-literal=A=b");
  await world.set({ variables: { ...variables, name: "theirs" } });
  expect(await world.upFails()).toContain("[foreign-variables] ConfigMap/flux-system/theirs");
  await world.set({ variables });
});

test("without the argument, the variables stay for their readers, and a destroy deletes them", async () => {
  await world.repository.commit({ [`${PATH}/settings.yaml`]: configMap("root") });
  await world.reconcile();
  await world.set({ variables: undefined });
  expect(await world.up()).toContain("ConfigMap/flux-system/cluster-variables stays as it is");
  expect((await world.get(api.root())).spec.postBuild).toBeUndefined();
  expect((await world.get(VARIABLES)).data.REGION).toBe("eu");

  await world.destroy();
  expect(await world.get(VARIABLES)).toBeUndefined();
  expect(await world.get(api.secret("cluster-variables"))).toBeUndefined();
  expect(await world.get(`${api.namespace()}/configmaps/theirs`)).toBeDefined();
});
