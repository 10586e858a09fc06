import { configOf, problemsOf } from "../support/arguments";

test("numbers and booleans are taken as text, and other text stays as it is", () => {
  const values = { REPLICAS: 3, RATIO: 0.5, DEBUG: false, EMPTY: "", PADDED: " a ", WORD: "größe" };
  expect(configOf({ variables: { values, secrets: { PIN: 1234, PADDED_KEY: " b " } } }).variables).toEqual({
    values: { REPLICAS: "3", RATIO: "0.5", DEBUG: "false", EMPTY: "", PADDED: " a ", WORD: "größe" },
    secrets: { PIN: "1234", PADDED_KEY: " b " },
    name: "cluster-variables",
    root: true,
  });
});

test.each<[string, object, RegExp]>([
  ["a dash in a name", { values: { "db-host": "a" } }, /^variables\.values\["db-host"\]: is not a name that Flux/],
  ["a digit first", { secrets: { "1ST": "a" } }, /^variables\.secrets\["1ST"\]: is not a name that Flux/],
  [
    "a name in both maps",
    { values: { A: "a" }, secrets: { A: "b" } },
    /\["A"\]: is in variables\.values too; keep one/,
  ],
  ["a final line feed", { values: { A: "a\n" } }, /holds a line feed, .*; remove the one at its end/],
  ["a final CRLF", { secrets: { A: "a\r\n" } }, /holds a line feed, .*; remove the one at its end/],
  ["several lines", { secrets: { A: "a\nb\n" } }, /holds a line feed, .*; pass it in base64/],
  ["a list", { values: { A: ["a"] } }, /^variables\.values\["A"\]: is a list/],
  [
    "more than an object holds",
    { values: { A: "a".repeat(2 ** 20 + 1) } },
    /^variables\.values: holds more than 1 MiB/,
  ],
  ["the name of the Git Secret", { name: "flux-system" }, /^variables\.name: is the name of the Git/],
  ["the name of our ConfigMap", { name: "flux-bootstrap" }, /^variables\.name: is the component's own ConfigMap/],
])("%s is refused", (_, variables, message) => {
  expect(problemsOf({ variables })).toEqual([expect.stringMatching(message)]);
});
