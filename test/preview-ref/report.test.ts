import { trailersIn } from "../../src/preview-ref/consent";
import type { Effect } from "../../src/preview-ref/effect";
import { asMarkdown, asText } from "../../src/preview-ref/report";

const ref = (kind: string, name: string) => ({ apiVersion: "v1", kind, name, namespace: "shop" });
const effect = (name: string, fields: Partial<Effect>): Effect => ({
  ...{ added: [], changed: [], deletions: [], superseded: [], left: [], notChecked: [], problems: [] },
  kustomization: ref("Kustomization", name),
  ...fields,
});
const reportOf = (effects: Effect[]) => ({ subject: "Merging a", effects, consent: [], problems: [] });
const same = (text: string) => text;

test("however large the change, the Markdown fits one comment, has the true counts, and starts with the data", () => {
  const names = Array.from({ length: 50 }, (_, index) => `${index}-${"`".repeat(1000)}`);
  const effects = Array.from({ length: 300 }, (_, index) =>
    effect(`app${index}`, {
      added: names,
      changed: names,
      left: names,
      notChecked: [{ reason: "a".repeat(100_000), objects: names }],
      deletions: [
        ...names.map((name) => ({ ref: ref("ConfigMap", `${index}-${name}`), dependents: [] })),
        ...(index === 299 ? [{ ref: ref("PersistentVolumeClaim", "data"), dependents: [] }] : []),
      ],
    }),
  );
  const markdown = asMarkdown(reportOf(effects), "fleet/prod/flux", same);
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toMatch(
    /add 15000, change 15000 and delete 15001[^*]*\*\*Data that is deleted\*\*\s+```text\nPersistentVolumeClaim\/shop\/data\n/,
  );
  expect(markdown).toMatch(/^and \d+ more$/m);
});

test.each([
  "::error::a",
  "a\n::error::b",
  "a\r::error::b",
  "##[error]a",
  "##vso[task.complete]",
  "\u001b[2J",
  "<{%fg 1%}>",
  "a\u202eb",
])("%j stays text in a log", (name) => {
  const text = asText(reportOf([effect("app", { added: [name] })]), same);
  expect(text.split("\n")).toHaveLength(4);
  expect(text.replaceAll("\n", " ")).not.toMatch(/\p{C}|##\w*\[|<\{%/u);
  expect(text).not.toMatch(/^\s*::/m);
});

test("a component's name cannot end the marker", () => {
  expect(asMarkdown(reportOf([]), "a --> <b>", same)).toMatch(/^<!-- flux-bootstrap a -__ _b_ -->\n/);
});

test("trailers are read as people write them", () => {
  const messages =
    'Remove\r\n\r\nallow-prune: Namespace/a, "Deployment/b/c"\r\nAllow-Prune:`Secret/d/e`\n\nNo Allow-Prune: Namespace/f\n';
  expect(trailersIn(messages)).toEqual(["Namespace/a", "Deployment/b/c", "Secret/d/e"]);
});
