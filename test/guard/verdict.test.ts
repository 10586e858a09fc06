import { decide } from "../../src/guard/gate/verdict";

const [OLD, SINCE, NEW] = ["01", "02", "03"].map((day) => `2026-01-${day}T00:00:00Z`);

const live = (kind: string, uid: string, creationTimestamp = OLD) => ({
  apiVersion: "v1",
  kind,
  metadata: { name: uid, namespace: "shop", uid, creationTimestamp },
});
const record: any = { policy: { since: SINCE, allowed: ["consented"] }, moved: ["ConfigMap/shop/moved"] };

const OBJECTS = {
  "an old object": live("ConfigMap", "old"),
  "a new object": live("ConfigMap", "new", NEW),
  "a consented object": live("ConfigMap", "consented"),
  "a moved object": live("ConfigMap", "moved"),
  "a Job": live("Job", "job"),
};

// Flux 2.7 and 2.8 forget an object whose prune was denied. Flux 2.9 tries again.
test.each([
  ["prune", "an old object", "ours", "refuse"],
  ["prune", "an old object", "theirs", "allow"],
  ["prune", "a new object", "ours", "none"],
  ["prune", "a consented object", "ours", "none"],
  ["forgotten", "an old object", "ours", "refuse"],
  ["forgotten", "an old object", "theirs", "report"],
  ["forgotten", "a new object", "ours", "delete"],
  ["forgotten", "a consented object", "ours", "delete"],
  ["force", "an old object", "ours", "refuse"],
  ["force", "a Job", "ours", "allow"],
  ["prune", "a Job", "ours", "refuse"],
  ["uninstall", "an old object", "ours", "refuse"],
  ["uninstall", "an old object", "theirs", "allow"],
  ["helm", "an old object", "ours", "refuse"],
  ["finalizer", "an old object", "ours", "allow"],
  ["finalizer", "a moved object", "ours", "refuse"],
] as const)("%s of %s, when the change is %s: %s", (how, object, change, decision) => {
  const denial = { how, object: OBJECTS[object], owner: live("Kustomization", "owner") };
  expect(decide(denial, record, change === "ours")).toBe(decision);
});

test("a Kustomization that the change has added may not take old objects with it", () => {
  const denial = {
    how: "finalizer",
    object: OBJECTS["an old object"],
    owner: live("Kustomization", "a", NEW),
  } as const;
  expect(decide(denial, record, false)).toBe("refuse");
});
