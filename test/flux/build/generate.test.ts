import { filesToBuild } from "../../../src/flux/build/generate";
import { findBuildInputs } from "../../../src/flux/build/inputs";
import { readKustomization } from "../../../src/flux/build/kustomization";
import { treeOfFiles } from "../../support/file-tree";

const read = (text: string) => readKustomization({ path: "kustomization.yaml", text });

async function handedToKustomize(text: string, spec = {}, others = {}) {
  const files = { "app/kustomization.yaml": text, ...others };
  const inputs = await findBuildInputs(treeOfFiles(files), "app");
  const result = filesToBuild({ path: "app", ...spec }, inputs, files);
  return { inputs, result, own: JSON.parse(result["app/kustomization.yaml"] as string) };
}

describe("the letter case of a kustomization's keys", () => {
  test.each([
    ["Resources: [a]\nNAMEPREFIX: b", { resources: ["a"], namePrefix: "b" }],
    ["patches: [{Path: a, TARGET: {Kind: B}}]", { patches: [{ path: "a", target: { kind: "B" } }] }],
    ["CommonLabels: {Name: a, name: b}", { commonLabels: { Name: "a", name: "b" } }],
    ["resources: [a]\nResources: [b, c]", { resources: ["a"] }],
    ["images: [{name: a}]\nImages: [{name: b, newTag: c}]", { images: [{ name: "a", newTag: "c" }] }],
    ["Unknown: a", { Unknown: "a" }],
  ])("is read as kustomize reads it in %j", (text, expected) => {
    expect(read(text)).toEqual(expected);
  });

  test("does not hide a key from the spec that adds to it or replaces it", async () => {
    const text = "Patches: [{patch: own}]\nImages: [{name: own}]\nComponents: [c]\nNamespace: own\nNameprefix: own";
    const spec = { patches: [{ patch: "spec" }], targetNamespace: "spec" };
    const { own, inputs } = await handedToKustomize(text, spec, { "app/c/kustomization.yaml": "kind: Component" });
    expect(own).toEqual({
      resources: [],
      patches: [{ patch: "own" }, { patch: "spec" }],
      images: [{ name: "own" }],
      components: ["c"],
      namespace: "spec",
      namePrefix: "own",
    });
    expect(Object.keys(inputs.ids)).toContain("app/c/kustomization.yaml");
  });
});

describe("the kustomization at a Kustomization's own path", () => {
  test.each([
    ["images: [{name: a, newTag: 1.25}]", { images: [{ name: "a", newTag: "1.25" }] }],
    ["nameSuffix: 1.10\nnamePrefix: 3.14159265358", { nameSuffix: "1.1", namePrefix: "3.1415927" }],
    ["commonLabels: {a: yes, b: 010}", { commonLabels: { a: "true", b: "8" } }],
    ["replicas: [{name: 1, count: 2}]", { replicas: [{ name: "1", count: 2 }] }],
    ["configMapGenerator: [{name: 1}]", { configMapGenerator: [{ name: 1 }] }],
    ["unknown: a\nimages: [{name: a, unknown: b}]", { images: [{ name: "a" }] }],
  ])("is rewritten as Flux rewrites %j", async (text, expected) => {
    const lists = { resources: [], patches: [], images: [], components: [] };
    expect((await handedToKustomize(text)).own).toEqual({ ...lists, ...expected });
  });

  test("may name a base by a number, and the base stays as it is", async () => {
    const base = { "app/2024/kustomization.yaml": "nameSuffix: 1" };
    const { inputs, result } = await handedToKustomize("resources: [2024]", {}, base);
    expect(Object.keys(inputs.ids)).toContain("app/2024/kustomization.yaml");
    expect(result).toMatchObject(base);
  });
});
