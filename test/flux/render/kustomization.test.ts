import fc from "fast-check";
import { listIn, readKustomization } from "../../../src/flux/build/kustomization";
import { EMPTY_KUSTOMIZATION, withEntries, withManagedEntries } from "../../../src/flux/render/kustomization";
import type { Json } from "../../../src/lib/json";

const file = (text: string) => ({ path: "kustomization.yaml", text });
const read = (text: string) => readKustomization(file(text));
const manage = (text: string, entries: Json[]) => withManagedEntries(file(text), "patches", entries);
const OURS = [{ path: "ours.yaml" }];

const SECTIONS = [
  "apiVersion: kustomize.config.k8s.io/v1beta1\n",
  "# patches:\n#   - path: old.yaml\n",
  "resources:\n- gotk-sync.yaml   # generated\n\n",
  "images: [{name: 'a', newTag: \"1.0\"}]\n",
  "commonAnnotations:\n  note: |\n    patches:\n    - not a list\n",
];
const LISTS = [
  "",
  "patches:\n- path: mine.yaml\n",
  "patches: # Mine\n\n    # Why\n    -   patch: |\n            # Inside\n            a: b\n",
  '"patches": &all\n  - {path: mine.yaml}\n',
];

const handWritten = fc
  .record({
    sections: fc.constantFrom(...LISTS).chain((list) => fc.shuffledSubarray([...SECTIONS, list], { minLength: 2 })),
    head: fc.constantFrom("", "---\n", "\uFEFF", "# Ours\n---\n"),
    tail: fc.constantFrom("", "\n", "...\n", "---\n"),
    margin: fc.constantFrom("", "  "),
    newline: fc.constantFrom("\n", "\r\n"),
  })
  .map(({ sections, head, tail, margin, newline }) =>
    (head + ["kind: Kustomization\n", ...sections].join("").replace(/^(?=.)/gm, margin) + tail).replaceAll(
      "\n",
      newline,
    ),
  );

const line = fc.oneof(fc.string(), fc.constantFrom("  - op: add", "# END flux-bootstrap", "$& $1", "---", "patches:"));
const entries = fc.array(
  fc.array(line, { minLength: 1, maxLength: 3 }).map((lines) => ({ patch: lines.join("\n"), target: { kind: "A" } })),
  { minLength: 1, maxLength: 3 },
);

test("our entries come and go, and every hand-written byte stays", () => {
  fc.assert(
    fc.property(handWritten, entries, entries, (text, first, second) => {
      const edited = manage(text, first);
      expect(read(edited)).toEqual({ ...read(text), patches: [...first, ...listIn(read(text), "patches")] });
      expect(manage(edited, first)).toBe(edited);
      expect(manage(edited, second)).toBe(manage(text, second));
      expect(manage(edited, [])).toBe(text);
    }),
    { seed: 5, numRuns: 80 },
  );
});

test.each([
  "",
  "# Nothing yet",
  "kind: Kustomization",
  "patches:",
  "patches: # none\n",
  "patches: []\n",
  "patches: ~\nkind: A\n",
  "patches: [{path: a},\n  {path: b}] # two\nkind: A\n",
])("entries are added to %j", (text) => {
  const edited = manage(text, OURS);
  expect(read(edited)).toEqual({ ...read(text), patches: [...OURS, ...listIn(read(text), "patches")] });
  expect(edited).toContain(/#.*/.exec(text)?.[0] ?? "patches:");
});

test("an entry that somebody wrote by hand is not repeated", () => {
  const text = "resources:\n  - ./apps/\npatches:\n  - patch: |\n      a: b\n";
  expect(manage(text, [{ patch: "a: b" }])).toBe(text);
  expect(withManagedEntries(file(text), "resources", ["apps"])).toBe(text);
});

test("a formatter's spelling of our entries stays", () => {
  const formatted = manage(EMPTY_KUSTOMIZATION, OURS).replace("- path: ours.yaml", '  - path: "ours.yaml"');
  expect(manage(formatted, OURS)).toBe(formatted);
});

test("what somebody adds below our entries outlives them", () => {
  const text = `${manage(EMPTY_KUSTOMIZATION, OURS)}- path: mine.yaml\n`;
  expect(manage(text, [])).toBe(`${EMPTY_KUSTOMIZATION}patches:\n- path: mine.yaml\n`);
});

test("entries that are added for good have no markers", () => {
  expect(withEntries(file("resources:\n  - a\n"), "resources", ["1"])).toBe('resources:\n  - "1"\n  - a\n');
});

test.each([
  ["a: [\n", "not valid YAML"],
  ["a: *missing\n", "not valid YAML"],
  ["- a\n", "not one YAML mapping"],
  ["a: 1\n---\nb: 2\n", "not one YAML mapping"],
  ['{"kind": "Kustomization"}\n', '"patches" cannot be edited'],
  ["patches: mine.yaml\n", "not a list"],
  ["patches: [a, # why\n  b]\n", "comments inside the brackets"],
  [manage("", OURS).replace(/# END.*/, ""), "BEGIN marker without an END"],
])("%j is refused: %s", (text, reason) => {
  expect(() => manage(text, OURS)).toThrow(new RegExp(`^\\[bad-kustomization\\] kustomization.yaml .*${reason}`));
});

describe("a large file", () => {
  const many = (count: number, line: (index: number) => string) =>
    Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");

  test("may have many keys", () => {
    const text = `commonAnnotations:\n${many(40_000, (index) => `  k${index}: v`)}`;
    expect(manage(text, OURS).replace(/patches:\n[^]*/, "")).toBe(text);
  });

  test("may use an anchor many times", () => {
    const text = `patches:\n- &same {path: a.yaml}\n${many(5000, () => "- *same")}`;
    expect(read(manage(text, OURS)).patches).toEqual([...OURS, ...Array(5001).fill({ path: "a.yaml" })]);
  });

  test.each([
    ["8 MB of brackets", `a: ${"[".repeat(8e6)}`, /^\[too-large\] kustomization.yaml is larger than 2 MiB/],
    ["1 MB of brackets", `a: ${"[".repeat(1e6)}`, /kustomization.yaml .* more than 200 levels of nesting at line 1/],
    [
      "aliases that double 60 times",
      `a0: &a0 x\n${many(60, (index) => `a${index + 1}: &a${index + 1} [*a${index}, *a${index}]`)}`,
      /kustomization.yaml .* expands to over 16 MiB/,
    ],
    ["markers that never end", many(50_000, () => "# BEGIN flux-bootstrap"), /BEGIN marker without an END/],
  ])("is refused for %s", (_, text, message) => {
    expect(() => manage(text, OURS)).toThrow(message);
  });
});
