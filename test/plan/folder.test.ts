import { overwrittenFields } from "../../src/flux-folder/overwritten";
import { idOf, type Manifest } from "../../src/kube/object";
import { objectsIn } from "../../src/kube/parse-manifests";
import { hasUnknown, UNKNOWN } from "../../src/lib/unknown";
import { GPG_KEY, SSH_URL } from "../support/arguments";
import { accepted, desiredOf, emptyCluster, ID, installedCluster, planFor } from "./fixtures";

const { objects, managedFiles } = desiredOf().rendered;
const codesOf = (result: ReturnType<typeof planFor>) =>
  "refusals" in result ? result.refusals.map(({ code }) => code) : [];
const changes = [{ path: "gotk.yaml", action: "update" as const }];

describe("an edit in gotk-components.yaml", () => {
  const edited = (line: string) => managedFiles.components.replace("- --log-level=info", line);
  const sourceWith = (text: string, args = {}) => ({
    state: {
      changes,
      overwritten: overwrittenFields("gotk.yaml", text, desiredOf(args).rendered.managedFiles.components),
    },
  });
  const withFlag = edited("- --log-level=info\n        - --concurrent=9");

  test("that adds a field is refused, until a patch sets the field", () => {
    const source = sourceWith(withFlag);
    expect(codesOf(planFor(desiredOf(), installedCluster(), { source }))).toEqual(["hand-edit"]);
    const patchedObjects = objectsIn(withFlag + managedFiles.sync);
    expect(accepted(planFor(desiredOf(), emptyCluster(), { source, patchedObjects })).messages).toEqual([]);
  });

  test("that changes a value is overwritten with a warning", () => {
    const source = sourceWith(edited("- --log-level=debug"));
    expect(accepted(planFor(desiredOf(), emptyCluster(), { source })).messages).toEqual([
      { level: "warn", text: expect.stringMatching(/gotk.yaml: Deployment\S+ \S+\[--log-level\]$/) },
    ]);
  });

  test("is not what a changed argument looks like", () => {
    const args = { logLevel: "debug" };
    const source = sourceWith(managedFiles.components, args);
    const { messages } = accepted(planFor(desiredOf(args), installedCluster(), { source }));
    expect(messages).toEqual([]);
  });
});

test.each([
  ["an unsigned commit", {}, changes, "HEAD", ["unsigned-commit"]],
  ["no commit", {}, [], "HEAD", []],
  ["an unsigned commit, where only tags are verified", {}, changes, "Tag", []],
  ["a signed commit", { signing: { gpgKeyRing: GPG_KEY } }, changes, "HEAD", []],
  ["a commit that somebody merges", { pushBranch: "flux" }, changes, "HEAD", []],
])("a source with spec.verify and %s", (_, git, changes, mode, codes) => {
  const patchedObjects = objects.map((object) =>
    idOf(object) === ID.source ? { ...object, spec: { verify: { mode } } } : object,
  );
  const desired = desiredOf({ git: { url: SSH_URL, ...git } });
  expect(codesOf(planFor(desired, emptyCluster(), { patchedObjects, source: { state: { changes } } }))).toEqual(codes);
});

describe("prerequisites", () => {
  const shard = (name: string, replicas: number): Manifest => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace: "flux-system", labels: { "app.kubernetes.io/component": "source-controller" } },
    spec: { replicas },
  });
  const service = { apiVersion: "v1", kind: "Service", metadata: { name: "blue", namespace: "flux-system" } };
  const prerequisites = [service, shard("blue", 1), shard("parked", 0)];

  test("a shard is gated unless Git scales it to zero, and is not among our own objects", () => {
    const result = accepted(planFor(desiredOf(), installedCluster(), { prerequisites }));
    expect(result.prerequisites.shards).toEqual([
      { component: "source-controller", deployment: "blue", service: "blue" },
    ]);
    expect(result.ownObjects.refs.map(({ name }) => name)).not.toContain("blue");
    expect(result.messages).toEqual([
      { level: "info", text: "To be repaired:\n  Deployment/flux-system/blue is missing" },
    ]);
  });

  test("a Secret that the arguments define wins over the folder's", () => {
    const desired = desiredOf();
    expect(
      accepted(planFor(desired, emptyCluster(), { prerequisites: desired.secrets })).prerequisites.objects,
    ).toEqual([]);
  });

  test("may be anything until Git can be read, so a saved plan allows for every phase", () => {
    const inPreview = desiredOf({}, UNKNOWN);
    const planned = accepted(planFor(inPreview, installedCluster(), { source: {}, prerequisites: [] }));
    expect(hasUnknown(planned.rerunTokens.phases)).toBe(true);
  });
});

test("a preview that cannot read Git does not bring back an object that a patch there deletes", () => {
  const patchedObjects = objects.filter(({ kind }) => kind !== "NetworkPolicy");
  const cluster = installedCluster();
  const last = accepted(planFor(desiredOf(), cluster, { patchedObjects }));
  Object.assign(cluster.objects[ID.state].data, last.stateConfigMap.manifest.data);
  const preview = accepted(planFor(desiredOf(), cluster, { source: {} }));
  expect(preview.ownObjects).toEqual(last.ownObjects);
  expect(accepted(planFor(desiredOf(), cluster)).ownObjects.refs).toHaveLength(last.ownObjects.refs.length + 1);
});
