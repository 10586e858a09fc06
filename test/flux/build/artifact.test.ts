import { type Artifact, artifactOpener } from "../../../src/flux/build/artifact";
import type { CopyOperation } from "../../../src/flux/build/artifact-generator";
import { inputsComparer } from "../../../src/flux/build/compare";
import { entriesAt, type FileTree, treeOf } from "../../../src/flux/build/file-tree";
import { treeOfFiles } from "../../support/file-tree";

const source = (spec = {}): Artifact => ({ checkout: { kind: "GitRepository", spec }, includes: [] });
const treeWith = (...paths: string[]) => treeOfFiles(Object.fromEntries(paths.map((path) => [path, path])));

/** Each path in the artifact. That of a folder ends with a slash. */
async function listing(artifact: Artifact, tree: FileTree): Promise<string[] | string | undefined> {
  const opened = await artifactOpener(async () => tree)(artifact);
  if (!opened) return undefined;
  const [root, ...entries] = await entriesAt(opened, "");
  return root!.reason ?? entries.map(({ path, kind }) => (kind === "folder" ? `${path}/` : path)).sort();
}

describe("a folder", () => {
  const tree = treeWith("apps/web/app.yaml", "logos/logo.png");

  test.each([
    [undefined, ["apps/", "apps/web/", "apps/web/app.yaml", "logos/"]],
    ["*.yaml\nlogos", ["apps/", "apps/web/"]],
    ["/apps/web/*\nlogos/", ["apps/", "apps/web/"]],
    ["/apps/web/**\nlogos/", ["apps/"]],
    ["/*\n!app.yaml", ["apps/", "apps/web/", "apps/web/app.yaml"]],
    ["/*\n!web/\n*.yaml", ["apps/", "apps/web/"]],
  ])("is judged by itself under the patterns %j", async (ignore, expected) => {
    expect(await listing(source({ ignore }), tree)).toEqual(expected);
  });

  test("that has become empty is built, and one that is excluded is not", async () => {
    const at = (path: string, ignore: string) => ({ after: { artifact: source({ ignore }), path, components: [] } });
    const compare = inputsComparer(async () => tree);
    expect(await compare(at("apps/web", "*.yaml"))).toMatchObject({ after: { inputs: { autoDiscovered: [] } } });
    expect(await compare(at("apps/web", "web/"))).toEqual({ after: {} });
  });

  test("stays when it holds only a symlink, and stands for a submodule that is not fetched", async () => {
    const leaf = (path: string, kind: "symlink" | "submodule") =>
      [path, { tree, entry: { path, id: "1", kind } }] as const;
    const links = treeOf(new Map([leaf("links/app.yaml", "symlink"), leaf("vendor", "submodule")]));
    expect(await listing(source(), links)).toEqual(["links/", "vendor/"]);
  });

  test("is included though it is empty", async () => {
    const includes = [{ artifact: source({ ignore: "*.yaml" }), fromPath: "apps/web", toPath: "in/web" }];
    expect(await listing({ ...source({ ignore: "/apps\n/logos" }), includes }, tree)).toEqual(["in/", "in/web/"]);
  });
});

test.each([
  ["./a/b", ["a/", "a/b-old/", "a/b-old/y", "a/b/", "a/b/x"]],
  ["a/b/", ["a/", "a/b/", "a/b/x"]],
])("a sparse checkout of %s holds each path that starts so", async (folder, expected) => {
  expect(await listing(source({ sparseCheckout: [folder] }), treeWith("a/b/x", "a/b-old/y", "a/c/z"))).toEqual(
    expected,
  );
});

describe("an ArtifactGenerator", () => {
  const tree = treeWith("lib/a.md", "lib/b.md", "lib/web/app.yaml", "logos/logo.png");
  const generated = (from: string, options: Partial<CopyOperation> = {}) => {
    const copy = [{ from: `@repo/${from}`, to: "@artifact/", ...options }];
    return listing({ sources: { repo: source() }, generator: { copy } }, tree);
  };

  test.each<[string, Partial<CopyOperation>, unknown]>([
    ["lib/web", { exclude: ["*.yaml"] }, ["web/"]],
    ["lib/**", { exclude: ["*.yaml", "*.md"] }, ["web/"]],
    ["logos", { to: "@artifact/out" }, ["out/", "out/logos/"]],
    ["log*", {}, ["logos/"]],
    ["lib/a.md", { to: "@artifact/out/a.png" }, ["out/"]],
    ["lib/*.md", { exclude: ["[a-Z]*.md"] }, ["lib/", "lib/b.md"]],
    ["lib/[a-Z]*.md", {}, undefined],
    ["lib/[a", {}, undefined],
    ["lib/**", { exclude: ["[a"] }, "its ArtifactGenerator excludes [a, which is not a glob"],
  ])("copies %s with %j", async (from, options, expected) => {
    expect(await generated(from, options)).toEqual(expected);
  });
});
