import { reannotatedAccounts } from "../../src/plan/objects";
import { APPLIED, PAUSED, PRUNE, REPLACE_TOKEN } from "../../src/flux/model/metadata";
import { idOf } from "../../src/kube/object";
import { UNKNOWN } from "../../src/lib/unknown";
import type { Plan } from "../../src/plan/plan";
import { NO_CHANGES } from "../../src/prune/proof";
import { accepted, desiredOf, emptyCluster, ID, installedCluster, planFor } from "./fixtures";

const planned = (result: Plan, id: string) => result.objects.find(({ manifest }) => idOf(manifest) === id)!;
const unchanged = accepted(planFor(desiredOf(), installedCluster()));

function after(change: (objects: any, cluster: any) => unknown, observed = {}, args = {}) {
  const cluster = installedCluster();
  change(cluster.objects, cluster);
  return accepted(planFor(desiredOf(args), cluster, observed));
}

const rerunSteps = ({ rerunTokens }: Plan) =>
  Object.entries(rerunTokens).flatMap(([step, token]) =>
    token === (unchanged.rerunTokens as any)[step] ? [] : [step],
  );

test("an unchanged install keeps every annotation and token, and logs nothing", () => {
  const first = accepted(planFor(desiredOf({}, "old"), emptyCluster()));
  expect(unchanged.objects.map((object) => object.liveAnnotations)).toEqual(
    first.objects.map((object) => object.liveAnnotations),
  );
  expect(unchanged.rerunTokens).toEqual(first.rerunTokens);
  expect([first.messages, unchanged.messages]).toEqual([[], []]);
});

test.each<[string, keyof typeof ID, (live: any, objects: any) => unknown, string | undefined, string, number]>([
  ["is deleted", "deployment", (_, objects) => delete objects[ID.deployment], "is missing", "new", 1],
  [
    "is in a terminating namespace",
    "secret",
    (_, objects) => (objects[ID.namespace].metadata.deletionTimestamp = "now"),
    "is missing",
    "new",
    1,
  ],
  [
    "is restored by Flux",
    "deployment",
    (live) => (live.metadata.annotations = {}),
    "was made again by something else",
    "new",
    1,
  ],
  [
    "has another image",
    "deployment",
    (live) => (live.spec.template.spec.containers[0].image = "other"),
    expect.stringMatching(
      /^was changed at spec.template.spec.containers\[0\].image by an unknown manager, from ".+" to "other"$/,
    ),
    "old",
    2,
  ],
  ["has a field that we do not set", "deployment", (live) => (live.spec.minReadySeconds = 5), undefined, "old", 1],
  [
    "has another value",
    "secret",
    (live) => (live.data.password = "other"),
    "was changed at data.password by an unknown manager; the values are not shown",
    "old",
    2,
  ],
  [
    "may be pruned again",
    "crd",
    (live) => delete live.metadata.annotations[PRUNE],
    "is not protected from pruning",
    "old",
    2,
  ],
  [
    "was last applied with other arguments",
    "root",
    (live) => (live.metadata.annotations[APPLIED] = "7-other"),
    undefined,
    "old",
    8,
  ],
])("drift: an object that %s", (_, name, change, drift, replaceToken, count) => {
  const object = planned(
    after((objects) => change(objects[ID[name]], objects)),
    ID[name],
  );
  expect(object.drift).toEqual(drift);
  expect(object.liveAnnotations[REPLACE_TOKEN]).toBe(replaceToken);
  expect(parseInt(object.liveAnnotations[APPLIED]!)).toBe(count);
});

const COMMIT = ["phases", "source"];
const GATES = ["phases"];

test.each<[string, string[], (objects: any) => unknown, object?]>([
  ["a file differs in Git", COMMIT, () => 0, { source: { state: { changes: [{ path: "a", action: "update" }] } } }],
  ["the branch is missing", COMMIT, () => 0, { source: { state: { missingRef: "branch main", changes: [] } } }],
  ["the guard is needed", GATES, () => 0, { pruneProof: { ...NO_CHANGES, hasChanges: true } }],
  ["a preview fails to read Git", [], () => 0, { source: { problem: { code: "dns" } }, pruneProof: undefined }],
  ["a preview has no key for Git yet", COMMIT, () => 0, { source: {}, pruneProof: undefined }],
  ["a CRD stores a dropped version", GATES, (o) => (o[ID.crd].status = { storedVersions: ["v1beta2", "v1"] })],
  ["the component was renamed", ["claim", "phases"], (o) => (o[ID.state].data.holder = "urn:other")],
  ["a controller is unavailable", GATES, (o) => (o[ID.deployment].status.availableReplicas = 0)],
  ["an object is deleted", GATES, (o) => delete o[ID.secret]],
  ["the source fails", GATES, (o) => (o[ID.source].status.conditions[0].status = "False")],
  ["an interrupted run left an object paused", GATES, (o) => (o[ID.source].metadata.annotations[PAUSED] = "held")],
  ["our ConfigMap is deleted", ["claim", ...COMMIT], (o) => delete o[ID.state]],
])("when %s, the rerun tokens that change are %j", (_, steps, change, ...[observed]) => {
  expect(rerunSteps(after(change, observed))).toEqual(steps);
});

test.each([
  ["True", []],
  ["False", ["To be repaired:\n  Kustomization/flux-system/apps BuildFailed: "]],
])("an object in waitFor whose Ready is %s gives the messages %j", (status, texts) => {
  const cluster = installedCluster();
  const conditions = [{ type: "Ready", status, reason: "BuildFailed" }];
  cluster.objects["Kustomization/flux-system/apps"] = {
    kind: "Kustomization",
    metadata: { name: "apps" },
    status: { conditions },
  };
  const { messages, stateConfigMap } = accepted(
    planFor(desiredOf({ waitFor: [{ kind: "Kustomization", name: "apps" }] }), cluster),
  );
  expect(messages.map(({ text }) => text)).toEqual(texts);
  expect((stateConfigMap.manifest.data as any).health).toBe(texts.length > 0 ? "new" : "old");
});

test("the summary names a cluster that is new to the stack", () => {
  const summaryOn = (cluster: object) => accepted(planFor(desiredOf(), cluster)).summary;
  expect(summaryOn(emptyCluster())).toContain("Cluster: https://cluster, which is new to this stack");
  expect(summaryOn(installedCluster())).not.toContain("Cluster:");
});

test("the log says what is repaired", () => {
  const source = { state: { changes: [{ path: "gotk-sync.yaml", action: "add" }] } };
  expect(after((objects) => delete objects[ID.secret], { source }).messages).toEqual([
    { level: "info", text: `To be repaired:\n  ${ID.secret} is missing\n  gotk-sync.yaml is missing in Git` },
  ]);
});

test("files that the program changes are in the summary, and are no repair", () => {
  const changes = [{ path: "gotk-sync.yaml", action: "update", diff: "@@ -1 +1 @@\n-a\n+b" }];
  const { messages, summary } = after(() => 0, { source: { state: { changes } } }, { branch: "next" });
  expect(messages).toEqual([]);
  expect(summary).toContain("Reference: branch main => branch next");
  expect(summary).toContain("update gotk-sync.yaml\n      @@ -1 +1 @@\n      -a\n      +b");
});

test("the summary says what a preview could not check", () => {
  const { summary } = accepted(planFor(desiredOf(), undefined));
  expect(summary).toMatch(/Restarts, keys and API versions: not checked[^]*Pruning: not checked/);
});

test("a note on drift shows no value where either one is a secret", () => {
  const scaled = (objects: any) => (objects[ID.deployment].spec.template.spec.containers[0].image = "hunter2");
  expect(planned(after(scaled, { secretStrings: ["hunter2"] }), ID.deployment).drift).toMatch(
    /image by an unknown manager; the values are not shown$/,
  );
});

test("a failure on somebody's later commit is a warning, and reruns nothing", () => {
  const result = after(({ [ID.root]: { status } }) => {
    status.lastAttemptedRevision = "main@sha1:2";
    status.conditions = [{ type: "Ready", status: "False", reason: "BuildFailed" }];
  });
  expect(rerunSteps(result)).toEqual([]);
  expect(result.messages).toEqual([{ level: "warn", text: expect.stringContaining("fails on the later main@sha1:2") }]);
});

test.each([
  ["v1.32.9+k3s1", "v2.8.8", 1],
  ["v1.32.9-eks-113cf36", "v2.7.5", 0],
  ["v1.31.2-gke.1", "v2.7.5", 1],
  ["v1.33.0-eks-113cf36", "v2.9.4", 0],
])("Kubernetes %s under Flux %s gives %i warnings", (kubernetesVersion, version, count) => {
  const { messages } = accepted(planFor(desiredOf({ version }), { ...emptyCluster(), kubernetesVersion }));
  expect(messages).toHaveLength(count);
});

test("a preview that fails to read the cluster knows no token, and marks every object unreadable", () => {
  const result = accepted(
    planFor(desiredOf(), undefined, { cluster: { problem: { code: "api-unreachable" } as any } }),
  );
  expect(result.rerunTokens).toMatchObject({ source: UNKNOWN, claim: UNKNOWN, phases: UNKNOWN });
  expect(result.objects.filter(({ unreadable }) => !unreadable)).toEqual([]);
});

test("a preview that may not read one object marks only that object", () => {
  const result = after((_, cluster) => cluster.unreadable.push(ID.secret));
  expect(result.objects.filter(({ unreadable }) => unreadable)).toEqual([planned(result, ID.secret)]);
  expect(result.messages).toEqual([]);
});

test("before Git can be read, only changed objects may have unknown patches", () => {
  const result = after(() => 0, { source: {} }, { interval: "5m" });
  expect(result.objects.filter(({ patchesUnknown }) => patchesUnknown)).toEqual([planned(result, ID.source)]);
});

describe("an image that differs and that kustomize-controller has applied", () => {
  const rewrite = (objects: any) => {
    const { spec, metadata } = objects[ID.deployment];
    spec.template.spec.containers[0].image = "mirror";
    const containers = { 'k:{"name":"manager"}': { "f:image": {} } };
    const fieldsV1 = { "f:spec": { "f:template": { "f:spec": { "f:containers": containers } } } };
    metadata.managedFields.push({ manager: "kustomize-controller", operation: "Apply", fieldsV1 });
  };
  const drift = expect.stringContaining("containers[0].image by kustomize-controller, from");

  test("is a webhook's work while Flux is healthy and Git holds our files", () => {
    expect(planned(after(rewrite), ID.deployment)).toMatchObject({ drift: undefined, isMutated: true });
    expect(planned(unchanged, ID.deployment).isMutated).toBe(false);
  });

  test("is drift when Git holds other files", () => {
    const source = { state: { changes: [{ path: "gotk-components.yaml", action: "update" }] } };
    expect(planned(after(rewrite, { source }), ID.deployment)).toMatchObject({ drift, isMutated: false });
  });

  test("is drift when a controller is down", () => {
    const result = after((objects) => [rewrite(objects), (objects[ID.deployment].status.availableReplicas = 0)]);
    expect(planned(result, ID.deployment).drift).toEqual(drift);
  });
});

test.each<[string, object, object, boolean]>([
  ["gains an annotation", { role: "a" }, {}, true],
  ["has another value", { role: "a" }, { role: "b" }, true],
  ["loses an annotation that we have applied", {}, { ours: "a" }, true],
  ["has the annotation from somebody else", { role: "a" }, { role: "a" }, false],
  [
    "has only the annotations of others and our tokens",
    {},
    { theirs: "a", [REPLACE_TOKEN]: "a", [PRUNE]: "disabled" },
    false,
  ],
])("a service account that %s is judged by its live annotations", (_, wanted, annotations, restarts) => {
  const account = (metadata: object): any => ({
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { name: "a", ...metadata },
  });
  const owned = Object.fromEntries(["ours", REPLACE_TOKEN, PRUNE].map((key) => [`f:${key}`, {}]));
  const managedFields = [
    { manager: "flux", operation: "Apply", fieldsV1: { "f:metadata": { "f:annotations": owned } } },
  ];
  const cluster = { ...emptyCluster(), objects: { "ServiceAccount/a": account({ annotations, managedFields }) } };
  expect(reannotatedAccounts(cluster, [account({ annotations: wanted })])).toEqual(restarts ? ["a"] : []);
});
