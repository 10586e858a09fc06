import { isIgnored, patternsIn } from "../../../src/flux/build/ignore-patterns";

// Each verdict is that of github.com/fluxcd/pkg/sourceignore v0.18.0. A path that ends with a slash is a folder.
test.each<[patterns: string, path: string, ignored: boolean]>([
  ["/apps/*/**", "apps/web.yaml", true],
  ["apps/**", "apps/", true],
  ["apps/**.yaml", "apps/web.yaml", false],
  ["**.yaml", "apps/web.yaml", true],
  ["**", "apps/web.yaml", true],
  ["/**", "apps/web.yaml", false],
  ["**/a/b", "x/a/b", true],
  ["**/a/b", "a/a/b", false],
  ["a/**/b", "a/b", true],
  ["a/**//b", "a/x/b", false],
  ["a/b", "x/a/b", false],
  ["b/", "a/b", false],
  ["b/", "a/b/", true],
  ["b/", "a/b/c", true],
  ["a/**/", "a/b", true],
  ["./a", "a", false],
  ["A", "a", false],
  ["[!a]", "b", false],
  ["[!a]", "a", true],
  ["[^a]", "b", true],
  ["[a-Z]", "a", false],
  ["[[:alpha:]]", "a", false],
  ["[a", "[a", false],
  ["{a,b}", "a", false],
  ["a  \r\n", "a", true],
  ["a\\ ", "a ", true],
  [" a", "a", false],
  ["\uFEFFa", "a", false],
  ["#a", "#a", false],
  ["\\#a", "#a", true],
  ["a/\n!a/b", "a/b", false],
  ["!a/b\na/", "a/b", true],
  ["*.yaml\n!a", "a/b.yaml", false],
])("%j and %j: %s", (patterns, path, ignored) => {
  const entry = { path: path.replace(/\/$/, ""), kind: path.endsWith("/") ? "folder" : "file" } as const;
  expect(isIgnored(entry, patternsIn(patterns, ""))).toBe(ignored);
});

test("the patterns of a .sourceignore start in its own folder", () => {
  const ignored = (patterns: string) => isIgnored({ path: "a/b/c", kind: "file" }, patternsIn(patterns, "a"));
  expect(["/b/c", "c", "a", "/a/b"].map(ignored)).toEqual([true, true, false, false]);
});
