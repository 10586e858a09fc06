import { describe as describeProblem } from "../../src/lib/failure";
import { brokenBuilds, type Expectations } from "../../src/prune/broken-builds";
import { type Case, child, configMap, flux, prove } from "./fleet";

const VARIABLES = "ConfigMap/flux-system/cluster-variables";
const variables = (data: object) => configMap("cluster-variables", data, "flux-system");
const reads = { postBuild: { substituteFrom: [{ kind: "ConfigMap", name: "cluster-variables", optional: true }] } };

const withScript: Case = {
  before: {
    "root/apps.yaml": child("apps", reads),
    "apps/script.yaml": configMap("script", { run: "rm -r /data/${DIR}" }),
  },
  change: {},
  inventories: { "flux-system": ["Kustomization/flux-system/apps"], apps: ["ConfigMap/default/script"] },
};

async function problemsOf(input: Case, expectations: Partial<Expectations>): Promise<string[]> {
  const { walked } = await prove(input);
  const all = {
    variables: {},
    variableIds: [VARIABLES],
    becomesStrict: false,
    skippedIds: [],
    removedApis: [],
    ...expectations,
  };
  return (await brokenBuilds(walked, all)).map(describeProblem);
}

const DIR =
  /^\[unset-variable\] .*Kustomization\/flux-system\/apps.*\s+DIR in ConfigMap\/default\/script \(apps\/script.yaml\)/;

test("a first variable that would blank another is refused", async () => {
  const input = { ...withScript, variables: [variables({ CLUSTER: "prod" })] };
  expect(await problemsOf(input, {})).toEqual([expect.stringMatching(DIR)]);
});

test("what Flux blanks already is refused only when it would start to fail", async () => {
  const input = { ...withScript, live: [variables({ CLUSTER: "prod" })], variables: [variables({ CLUSTER: "eu" })] };
  expect(await problemsOf(input, {})).toEqual([]);
  expect(await problemsOf({ ...input, variables: [] }, { becomesStrict: true })).toEqual([expect.stringMatching(DIR)]);
});

test("an API version that goes is refused with the file, unless the change migrates it", async () => {
  const repository = flux("helmRepository", "charts", {});
  const input = {
    before: { "root/apps.yaml": child("apps"), "apps/charts.yaml": repository },
    change: {},
    inventories: { "flux-system": ["Kustomization/flux-system/apps"], apps: ["HelmRepository/flux-system/charts"] },
  };
  const removedApis = [{ apiVersion: repository.apiVersion, kind: repository.kind }];
  expect(await problemsOf(input, { removedApis })).toEqual([
    expect.stringMatching(
      /^\[removed-api\][^]*HelmRepository\/flux-system\/charts at \S+ \(apps\/charts.yaml\)[^]*flux migrate/,
    ),
  ]);
  const change = { "apps/charts.yaml": { ...repository, apiVersion: "source.toolkit.fluxcd.io/v2" } };
  expect(await problemsOf({ ...input, change }, { removedApis })).toEqual([]);
});
