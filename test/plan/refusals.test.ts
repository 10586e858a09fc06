import { Consent } from "../../src/args/consent";
import { UNKNOWN } from "../../src/lib/unknown";
import { accepted, desiredOf, ID, installedCluster, planFor } from "./fixtures";

const VERSION = "app.kubernetes.io/version";
const disown = (live: any) => Object.assign(live.metadata, { annotations: {}, managedFields: [] });
const inGit = (state: object) => ({ source: { state: { changes: [], ...state } } });

interface Case {
  args?: object;
  cluster?: (cluster: any) => unknown;
  observed?: object;
  hasProvider?: boolean;
}

function refusalsOf({ args, cluster: change, observed, hasProvider }: Case, allow: string[] = []) {
  const cluster = installedCluster();
  change?.(cluster);
  const result = planFor({ ...desiredOf({ ...args, allow }), hasProvider }, cluster, observed);
  return "refusals" in result ? result.refusals : [];
}

const REFUSED: [string, string, Case][] = [
  ["missing-rights", "a right is denied", { cluster: (c) => c.denied.push("create secrets") }],
  ["other-owner", "another stack has the claim", { cluster: (c) => (c.objects[ID.state].data.owner = "a/b/c") }],
  ["other-cluster", "the pinned server still answers", { observed: { formerServer: "https://first" } }],
  ["suspended", "somebody has suspended the root", { cluster: (c) => (c.objects[ID.root].spec.suspend = true) }],
  [
    "foreign-manager",
    "Helm manages a controller",
    {
      cluster: ({ objects }) => {
        disown(objects[ID.deployment]);
        objects[ID.deployment].metadata.labels["app.kubernetes.io/managed-by"] = "Helm";
      },
    },
  ],
  [
    "foreign-secret",
    "somebody's Secret has our name",
    {
      args: { secretName: "theirs" },
      cluster: ({ objects }) =>
        (objects["Secret/flux-system/theirs"] = {
          kind: "Secret",
          metadata: { name: "theirs" },
          data: { password: "other" },
        }),
    },
  ],
  ...["ConfigMap", "Secret"].map((kind): [string, string, Case] => [
    "foreign-variables",
    `somebody's ${kind} has the name of the variables`,
    {
      args: { variables: { name: "theirs" } },
      cluster: ({ objects }) => (objects[`${kind}/flux-system/theirs`] = { kind, metadata: { name: "theirs" } }),
    },
  ]),
  [
    "provider-unused",
    "a first install has a provider and no kubeconfig",
    { hasProvider: true, cluster: ({ objects }) => (objects[ID.state] = undefined) },
  ],
  [
    "component-removal",
    "objects name an omitted shard",
    { cluster: (c) => (c.omittedShards.blue = ["Kustomization/a/b"]) },
  ],
  [
    "other-namespace",
    "Flux runs elsewhere",
    { args: { namespace: "gitops" }, cluster: (c) => (c.kustomizations = []) },
  ],
  ["sync-name", "the root has another name", { args: { sync: { kustomizationName: "root" } } }],
  ["sync-name", "the source has another name", { args: { sync: { name: "fleet", kustomizationName: "flux-system" } } }],
  ["path-change", "the root has another path", { args: { path: "clusters/eu" } }],
  [
    "component-removal",
    "an omitted controller has objects",
    { cluster: (c) => (c.omittedComponents["helm-controller"] = ["HelmRelease/a/b"]) },
  ],
  [
    "component-removal",
    "an omitted controller is not ours",
    { cluster: (c) => (c.omittedComponents["helm-controller"] = []) },
  ],
  [
    "downgrade",
    "the cluster runs a later minor release",
    { cluster: (c) => (c.objects[ID.deployment].metadata.labels[VERSION] = "v2.9.0") },
  ],
  [
    "old-flux",
    "the cluster runs 2.6",
    { cluster: (c) => (c.objects[ID.deployment].metadata.labels[VERSION] = "v2.6.4") },
  ],
  ["newer-in-git", "somebody committed a later release", { observed: inGit({ version: "v2.8.9" }) }],
  [
    "stored-versions",
    "the storage version is dropped",
    { cluster: (c) => (c.objects[ID.crd].spec.versions[0].name = "v1beta2") },
  ],
  [
    "root-omits-flux",
    "the root kustomization lacks Flux's folder",
    { observed: inGit({ rootWithoutFlux: "kustomization.yaml" }) },
  ],
  ["same-cluster", "another component has this cluster", { observed: { otherComponent: "eu" } }],
];

describe.each(REFUSED)("%s, when %s", (code, _, input) => {
  const allowable = (Object.values(Consent) as string[]).includes(code);

  test("is refused", () => {
    const [refusal, ...others] = refusalsOf(input);
    expect([refusal?.code, others]).toEqual([code, []]);
    expect(refusal!.remedy.includes(`add "${code}" to allow`)).toBe(allowable);
  });

  if (allowable) test("goes ahead when allowed", () => expect(refusalsOf(input, [code])).toEqual([]));
});

test.each<[string, Case]>([
  ["nothing has changed", {}],
  ["an existing stack has a provider and no kubeconfig", { hasProvider: true }],
  [
    "a first install has a provider and a kubeconfig",
    { hasProvider: true, args: { kubeconfig: "~/.kube/config" }, cluster: (c) => (c.objects[ID.state] = undefined) },
  ],
  ["no object names an omitted shard", { cluster: (c) => (c.omittedShards.blue = []) }],
  ["the path is spelled differently", { cluster: (c) => (c.objects[ID.root].spec.path = "clusters/prod/") }],
  ["the path is unknown", { args: { path: UNKNOWN } }],
  [
    "the cluster runs the oldest supported release",
    { cluster: (c) => (c.objects[ID.deployment].metadata.labels[VERSION] = "v2.7.2") },
  ],
  [
    "we go back from a patch release that we installed",
    {
      observed: inGit({ version: "v2.8.9" }),
      cluster: ({ objects }) => {
        objects[ID.state].data.version = objects[ID.deployment].metadata.labels[VERSION] = "v2.8.9";
      },
    },
  ],
  [
    "the Secret that Flux fetches with is adopted",
    {
      cluster: ({ objects }) => {
        disown(objects[ID.secret]);
        objects[ID.secret].data.password = "other";
      },
    },
  ],
])("nothing is refused when %s", (_, input) => {
  expect(refusalsOf(input)).toEqual([]);
});

test("an entry of allow that lifts nothing is named", () => {
  const desired = desiredOf({ path: "clusters/eu", allow: ["path-change", "downgrade"] });
  const warnings = accepted(planFor(desired, installedCluster())).messages.filter(({ level }) => level === "warn");
  expect(warnings.map(({ text }) => text)).toEqual([expect.stringContaining('allow has "downgrade"')]);
});

// The stored arguments may hold a drain that the present ones lack, so the remedy does not depend on those.
describe.each([{}, { drain: true }])("with destroy %j", (destroy) => {
  test.each(REFUSED.filter(([code]) => ["other-namespace", "sync-name"].includes(code)))(
    "the remedy of %s, when %s, switches the drain off before it removes only the component",
    (_code, _when, input) => {
      const [refusal] = refusalsOf({ ...input, args: { ...input.args, destroy } });
      expect(refusal!.remedy).toMatch(
        /first run `pulumi up`.*destroy\.drain: false.*take the component out of the program/,
      );
    },
  );
});
