import { unlistedBreaks } from "../../scripts/package/breaks";
import { listedBreaks } from "../../scripts/package/changelog";
import { readCommitted } from "../../scripts/package/root";
import { surfaceOf } from "../../scripts/package/surface";

const KEEP = `export interface KeepArgs {
    kind: string;
    name?: string;
}`;
const RELEASED = `
export const Consent: {
    readonly Prune: "prune";
    readonly Downgrade: "downgrade";
};

export interface Args {
    allowPrune?: string[];
    path: string;
}

${KEEP}

export class Flux {
    protected initialize(): Promise<void>;
}
`;

const PRUNE = '    readonly Prune: "prune";\n';
const changelog = (entry: string, version = "0.2.0") =>
  `# Changelog\n\n## ${version}\n\n### Breaking changes\n\n- ${entry}\n`;
const entry = (name: string) => `\`${name}\` has changed.\n\n  **Upgrade:** use \`Args.allowPrune\`.`;

const refused = (report: string, text: string) =>
  unlistedBreaks(surfaceOf("index", RELEASED), surfaceOf("index", report), listedBreaks(text, "0.2.0"));

test.each([
  ["a removed member", PRUNE, "", "Consent.Prune"],
  ["a changed type", "name?: string", "name?: number", "KeepArgs.name"],
  ["a new required argument", "    path:", "    url: string;\n    path:", "Args"],
  ["a removed interface", KEEP, "", "KeepArgs"],
  ["a changed method", "initialize()", "initialize(args: Args)", "Flux.initialize"],
])("%s is refused until the changelog lists it", (_, before, after, name) => {
  const report = RELEASED.replace(before, after);
  expect(refused(report, changelog(entry("Other")))).not.toEqual([]);
  expect(refused(report, changelog(entry(name)))).toEqual([]);
});

test.each([
  ["another member", changelog(entry("Consent.Downgrade"))],
  ["a longer name", changelog(entry("Consent.PruneAll"))],
  ["only the declaration, which stays", changelog(entry("Consent"))],
  ["it with no upgrade step", changelog("`Consent.Prune` is gone.")],
  ["it with an empty upgrade step", changelog("`Consent.Prune` is gone. **Upgrade:**")],
  ["it only in an upgrade step", changelog("`Other` is gone. **Upgrade:** use `Consent.Prune`.")],
  ["it under another heading", changelog(entry("Other")) + `\n### Added\n\n- ${entry("Consent.Prune")}\n`],
  ["it for an earlier version", changelog(entry("Other")) + changelog(entry("Consent.Prune"), "0.1.0")],
])("a break is refused when the changelog names %s", (_, text) => {
  expect(refused(RELEASED.replace(PRUNE, ""), text)).toEqual(['index: Consent.Prune: "prune"']);
});

test("one listed break lets no other through", () => {
  const report = RELEASED.replace(PRUNE, "").replace("    allowPrune?: string[];\n", "");
  expect(refused(report, changelog(entry("Consent.Prune")))).toEqual(["index: Args.allowPrune?: string[]"]);
});

test("a new optional argument is no break", () => {
  expect(refused(RELEASED.replace("    path:", "    url?: string;\n    path:"), "")).toEqual([]);
});

test("the changelog is written as the check reads it", () => {
  expect(listedBreaks(readCommitted("CHANGELOG.md"), "0.2.0")).toContain("Consent.Prune");
});
