import { isValidGlob, matchesGlob, matchesName } from "../../src/lib/glob";

// Each verdict is that of Go's path.Match, and of github.com/bmatcuk/doublestar v4.10.0.
test.each<[pattern: string, name: string, go: boolean, doublestar: boolean]>([
  ["*.md", ".md", true, true],
  ["?", "😀", true, true],
  ["\\*", "a", false, false],
  ["[a-c]", "b", true, true],
  ["[a-Z]", "b", false, false],
  ["[a-Z]", "a", false, true],
  ["[^a]", "b", true, true],
  ["[!a]", "b", false, true],
  ["[a-]", "-", false, true],
  ["[\\]]", "]", true, true],
  ["[\\d]", "1", false, false],
  ["{a,{b,c}}", "c", false, true],
  ["{a}", "{a}", true, false],
  ["(a|b)+", "(a|b)+", true, true],
])("%s and %s", (pattern, name, go, doublestar) => {
  expect([matchesName(name, pattern), matchesGlob(name, pattern)]).toEqual([go, doublestar]);
});

test.each<[glob: string, path: string, matches: boolean]>([
  ["*", "a/b", false],
  ["a?b", "a/b", false],
  ["**", "a/b", true],
  ["a/**", "a", true],
  ["**/b", "b", true],
  ["a/**/d", "a/b/c/d", true],
  ["a**/c", "a/b/c", false],
  ["{a/b,c}/**", "a/b/c", true],
])("the glob %s and the path %s", (glob, path, matches) => {
  expect(matchesGlob(path, glob)).toBe(matches);
});

test.each(["[", "[]", "[^]", "a\\", "{a", "a}"])("%s is not a glob, and matches nothing", (glob) => {
  expect([isValidGlob(glob), matchesGlob(glob, glob)]).toEqual([false, false]);
});
