import { CREATED, PRUNE } from "../../src/flux/model/metadata";
import { idOf } from "../../src/kube/object";
import { UNKNOWN } from "../../src/lib/unknown";
import { accepted, desiredOf, emptyCluster, ID, installedCluster, OWNER, planFor } from "./fixtures";

const codesOf = (result: ReturnType<typeof planFor>) =>
  "refusals" in result ? result.refusals.map(({ code }) => code) : [];

test.each([
  ["the same context", "prod", "https://cluster", []],
  ["a cluster that was rebuilt under the same context", "prod", "https://earlier", []],
  ["another name for the same server", "ci", "https://cluster", []],
  ["a context that a preview does not know yet", UNKNOWN, UNKNOWN, []],
  ["another context and server", "staging", "https://staging", ["context-changed"]],
])("the pinned context is %s", (_, name, server, codes) => {
  expect(codesOf(planFor(desiredOf(), emptyCluster(), { pinnedContext: { name, server } }))).toEqual(codes);
});

test.each([
  ["an empty cluster", undefined, undefined],
  ["our own install", OWNER.stack, OWNER.stack],
  ["another stack's install", "acme/infra/old", "acme/infra/old"],
])("with other-owner allowed, the claim on %s may be taken only from the owner that was read", (_, owner, former) => {
  const cluster = owner ? installedCluster() : emptyCluster();
  if (owner) cluster.objects[ID.state].data.owner = owner;
  expect(accepted(planFor(desiredOf({ allow: ["other-owner"] }), cluster)).takeOverFrom).toBe(former);
});

test("Flux may prune none of the objects that the repository holds", () => {
  const { objects } = accepted(planFor(desiredOf(), emptyCluster()));
  const prunable = objects.filter(({ liveAnnotations }) => liveAnnotations[PRUNE] !== "disabled");
  expect(prunable.map(({ manifest }) => idOf(manifest))).toEqual([ID.secret]);
});

describe("removals", () => {
  test.each<[string, object, string[], ((objects: any) => unknown)?]>([
    ["nothing has changed", {}, []],
    ["network policies are turned off", { networkPolicy: false }, ["NetworkPolicy/flux-system/allow"]],
    ["the Secret is renamed", { secretName: "git" }, [ID.secret]],
    ["the Secret has another use", { secretName: "git", imagePullSecret: "flux-system" }, []],
    [
      "the Secret holds a former credential",
      {},
      [`bearerToken in ${ID.secret}`],
      (objects) => Object.assign(objects[ID.secret].data, { bearerToken: "old", note: "kept" }),
    ],
  ])("when %s", (_, args, removed, ...[change]) => {
    const cluster = installedCluster();
    change?.(cluster.objects);
    const { messages, stateConfigMap } = accepted(planFor(desiredOf(args), cluster));
    const listed = messages.find(({ text }) => text.startsWith("To be removed:"))?.text.split("\n  ") ?? [];
    expect(listed.slice(1)).toEqual(removed);
    expect((stateConfigMap.manifest.data as any).health).toBe(removed.length > 0 ? "new" : "old");
  });

  test("a Secret that a patch still names stays", () => {
    const desired = desiredOf({ secretName: "git" });
    const patchedObjects = desired.rendered.objects.map((object) =>
      object.kind === "GitRepository" ? { ...object, spec: { secretRef: { name: "flux-system" } } } : object,
    );
    const { messages } = accepted(planFor(desired, installedCluster(), { patchedObjects }));
    expect(messages.map(({ text }) => text).join()).not.toContain("To be removed");
  });
});

describe("a copy of our Secret that secretName comes to name", () => {
  function planWithCopy(changedData: object) {
    const cluster = installedCluster();
    const { metadata, data, ...secret } = cluster.objects[ID.secret];
    cluster.objects["Secret/flux-system/copy"] = {
      ...secret,
      metadata: { ...metadata, name: "copy", managedFields: [] },
      data: { ...data, ...changedData },
    };
    return planFor(desiredOf({ secretName: "copy" }), cluster);
  }

  test("is not overwritten", () => {
    expect(codesOf(planWithCopy({ password: "other" }))).toEqual(["foreign-secret"]);
  });

  test("does not become ours to delete", () => {
    const copy = accepted(planWithCopy({})).objects.find(({ manifest }) => manifest.metadata.name === "copy");
    expect(copy?.liveAnnotations[CREATED]).toBe("false");
  });
});
