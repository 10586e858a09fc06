import { updatedComponents, withoutComponents } from "../../../src/flux/render/components-file";
import { overwrittenFields } from "../../../src/flux-folder/overwritten";
import { updatedSync, withoutSync } from "../../../src/flux/render/sync-file";
import { objectsIn } from "../../../src/kube/parse-manifests";
import { desiredOf } from "../../plan/fixtures";
import { childKustomization } from "../../support/child-kustomization";

const filesOf = (args: object = {}) => desiredOf(args).rendered.managedFiles;
const file = (text: string) => ({ path: "gotk.yaml", text });
const APPS = `--- # Our apps\n${childKustomization("apps")}`;

describe("gotk-sync.yaml", () => {
  const { sync } = filesOf();
  const update = (text: string, args: object = {}) => updatedSync(file(text), filesOf(args));
  const byHand = (text: string) =>
    text
      .replace("  url:", "  # Signed commits only.\n  verify:\n    secretRef: {name: keys}\n  url:")
      .replace("prune: true", "prune: false # Until the move is done.")
      .replace(/interval: (\w+)\n/, "interval: $1 # Agreed.\n") + APPS;

  test.each([
    { interval: "5m" },
    { branch: "on" },
    { sync: { recurseSubmodules: true, sparseCheckout: ["clusters"] } },
    { sync: { name: "fleet", kustomizationName: "root" } },
  ])("is the CLI's text before and after a change to %j", (args) => {
    expect(update(sync, args)).toBe(filesOf(args).sync);
    expect(update(filesOf(args).sync)).toBe(sync);
  });

  test.each([
    ["LF", (text: string) => text],
    ["CRLF", (text: string) => text.replaceAll("\n", "\r\n")],
    ["a BOM", (text: string) => `\uFEFF${text}`],
    ["no final newline", (text: string) => text.trimEnd()],
  ])("keeps people's fields, comments and documents, with %s", (_, respell) => {
    const text = respell(byHand(sync));
    expect(update(text)).toBe(text);
    const args = { interval: "5m", branch: "123" };
    expect(update(text, args)).toBe(respell(byHand(filesOf(args).sync)));
  });

  test("gets back what the arguments decide", () => {
    const edited = byHand(sync.replace("10m0s", "9m0s").replace("  ref:", "  recurseSubmodules: true\n  ref:"));
    expect(update(edited)).toBe(byHand(sync));
  });

  test("gets back a deleted object, and takes no child for the root", () => {
    const [source, root] = objectsIn(sync);
    const withoutRoot = sync.slice(0, sync.lastIndexOf("---")) + APPS;
    expect(objectsIn(update(withoutRoot))).toEqual([source, ...objectsIn(APPS), root]);
    expect(update(APPS)).toBe(sync + APPS);
  });

  test("keeps only people's documents when we remove ours", () => {
    const place = { path: "clusters/prod", namespace: "flux-system" };
    expect(withoutSync(file(filesOf({ sync: { name: "fleet" } }).sync), place)).toBe("");
    expect(withoutSync(file(APPS + byHand(sync)), place)).toBe(APPS + APPS);
  });

  test.each([
    [`${sync}<<<<<<< HEAD\n`, "is not valid YAML"],
    [`${sync.replace("1m0s", "&often 2m")}`.replace("  url:", "  timeout: *often\n  url:"), "uses an anchor"],
  ])("is refused where an edit could lose something", (text, reason) => {
    expect(() => update(text)).toThrow(`[bad-manifests] gotk.yaml ${reason}`);
  });
});

describe("gotk-components.yaml", () => {
  const { components } = filesOf();
  const overwritten = (before: string, after = components) =>
    overwrittenFields("gotk.yaml", before, after).map(({ object, field, handAdded }) => [
      object,
      field?.name,
      handAdded,
    ]);

  test("keeps people's documents through an upgrade that drops some of Flux's, and when we remove ours", () => {
    const next = filesOf({ version: "v2.9.4", networkPolicy: false });
    expect(updatedComponents(file(components + APPS), { components })).toBe(components + APPS);
    expect(updatedComponents(file(APPS + components), next)).toBe(next.components + APPS);
    expect(withoutComponents(file(components + APPS))).toBe(APPS);
    expect(withoutComponents(file(components))).toBe("");
  });

  test("tells an added field from a changed one, and never names a value", () => {
    const edited = components.replace("- --log-level=info", "- --token=hunter2\n        - --log-level=debug");
    const [id, args] = ["Deployment/flux-system/source-controller", "spec.template.spec.containers[manager].args"];
    expect(overwritten(edited)).toEqual([
      [id, `${args}[--token]`, true],
      [id, `${args}[--log-level]`, false],
    ]);
    expect(overwritten(edited, filesOf({ version: "v2.9.4" }).components)).toEqual([[id, `${args}[--token]`, true]]);
  });

  test("takes other resources for a person's, also in an upgrade", () => {
    const withMemory = (text: string, memory: string) =>
      text.replace("name: manager", `$&\n        resources: { limits: { memory: ${memory} } }`);
    const next = withMemory(filesOf({ version: "v2.9.4" }).components, "1Gi");
    expect(overwritten(withMemory(components, "2Gi"), next)).toEqual([
      [
        "Deployment/flux-system/source-controller",
        "spec.template.spec.containers[manager].resources.limits.memory",
        true,
      ],
    ]);
  });

  test("takes nothing that an argument renders for a person's addition", () => {
    const before = filesOf({ tolerationKeys: ["spot"], imagePullSecret: "pull" }).components;
    const found = overwritten(before, filesOf({ networkPolicy: false }).components);
    expect(new Set(found.map(([, , handAdded]) => handAdded))).toEqual(new Set([false]));
  });

  test("reports a copy of one of Flux's objects, which has Flux's labels", () => {
    const policy = objectsIn(components).find(({ kind }) => kind === "NetworkPolicy")!;
    const copy = JSON.stringify({ ...policy, metadata: { ...policy.metadata, name: "mine" } });
    expect(overwritten(`${components}---\n${copy}\n`)).toEqual([["NetworkPolicy/flux-system/mine", undefined, false]]);
  });
});
