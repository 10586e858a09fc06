import { type Deletion, describeDeletions, withDependents } from "../flux/model/deletion";
import { idOf } from "../kube/object";
import { atMost, describe, type Problem } from "../lib/failure";
import { codeBlock, marker, MAX_COMMENT_LENGTH } from "../lib/markdown";
import type { Effect } from "./effect";

export interface Report {
  /** What was merged into what. */
  readonly subject: string;
  readonly effects: readonly Effect[];
  /** The entries that consent to a deletion, each with where it stands. */
  readonly consent: readonly string[];
  readonly problems: readonly Problem[];
}

/** Makes a line safe to print. */
export type Hide = (text: string) => string;

/** The kinds whose loss no commit can undo, worst first. */
const DATA_KINDS = [
  "PersistentVolumeClaim",
  "PersistentVolume",
  "StatefulSet",
  "Namespace",
  "CustomResourceDefinition",
];

const MAX_LINE = 400;

interface Section {
  readonly heading: string;
  readonly lines: readonly string[];
}

/** The report for a terminal. Its problems follow it as errors. */
export function asText(report: Report, hide: Hide): string {
  const lines = sectionsOf(report).flatMap(({ heading, lines }) => [`${heading}:`, ...indented(lines)]);
  return [`${report.subject}: ${verdictOf(report)}`, ...indented(lines)].map((line) => inert(hide(line))).join("\n");
}

/** The report as one comment, which starts with a marker for `name`. All that the request has written is in code blocks. */
export function asMarkdown(report: Report, name: string, hide: Hide): string {
  const block = (lines: readonly string[]): string => codeBlock(lines.map((line) => inert(hide(line))).join("\n"));
  const problems = { heading: "Errors", lines: report.problems.flatMap((problem) => describe(problem).split("\n")) };
  const sections = [...(report.problems.length > 0 ? [problems] : []), ...sectionsOf(report)];
  const result = report.problems.length > 0 ? "fails" : "passes";
  for (let limit = 200; ; limit = Math.floor(limit / 2)) {
    const text = [
      marker(name),
      `### Flux preview for \`${name.replaceAll("`", "'")}\` ${result}`,
      block([`${report.subject}: ${verdictOf(report)}`]),
      ...sections.flatMap(({ heading, lines }) => [`**${heading}**`, block(atMost(limit, lines))]),
    ].join("\n\n");
    if (text.length <= MAX_COMMENT_LENGTH || limit === 0) return `${text}\n`;
  }
}

/**
 * Escapes what a terminal, Pulumi's display or a CI runner would act on: control characters, colour directives, and
 * workflow commands, which start with `::` or `##`.
 */
export function inert(line: string): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16) ?? ""}}`;
  const shown = line.replace(/[\p{C}\p{Zl}\p{Zp}]|(?<=^\s*):(?=:)|#(?=#\w*\[)|<(?=\{%)/gu, escaped);
  return shown.length > MAX_LINE ? `${shown.slice(0, MAX_LINE)}…` : shown;
}

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

function deletedIn({ effects }: Report): Deletion[] {
  const all = withDependents(effects.flatMap(({ deletions }) => deletions));
  return [...new Map(all.map((deletion) => [idOf(deletion.ref), deletion])).values()];
}

function verdictOf(report: Report): string {
  const { effects, problems } = report;
  const count = (list: "added" | "changed" | "notChecked"): number =>
    effects.flatMap((effect): unknown[] => [...effect[list]]).length;
  if (effects.length === 0) return problems.length > 0 ? "not checked" : "nothing changes in this cluster";
  const unchecked = count("notChecked") > 0 ? ", as far as that could be checked" : "";
  return `Flux would add ${count("added")}, change ${count("changed")} and delete ${deletedIn(report).length}${unchecked}`;
}

function sectionsOf(report: Report): Section[] {
  const byKustomization = (linesOf: (effect: Effect) => readonly string[]): string[] =>
    report.effects.flatMap((effect) => {
      const lines = linesOf(effect);
      return lines.length > 0 ? [`By ${idOf(effect.kustomization)}`, ...indented(lines)] : [];
    });
  const deleted = deletedIn(report);
  const data = DATA_KINDS.flatMap((kind) => deleted.filter(({ ref }) => ref.kind === kind));
  const notChecked = report.effects.flatMap(({ kustomization, notChecked }) =>
    notChecked.flatMap(({ reason, objects }) => [
      ...`${objects ? "In" : "All of"} ${idOf(kustomization)}: ${reason}`.split("\n", 1),
      ...indented(objects ?? []),
    ]),
  );
  const sections = {
    "Data that is deleted": data.map(({ ref, note }) => [idOf(ref), note].filter(Boolean).join(", ")),
    Deleted: byKustomization(({ deletions }) => describeDeletions(dataFirst(deletions)).flat()),
    Consent: report.consent,
    "Not checked": notChecked,
    "Left running, and no longer managed": byKustomization(({ left }) => left),
    Added: byKustomization(({ added }) => added),
    Changed: byKustomization(({ changed }) => changed),
  };
  return Object.entries(sections).flatMap(([heading, lines]) => (lines.length > 0 ? [{ heading, lines }] : []));
}

function dataFirst(deletions: readonly Deletion[]): Deletion[] {
  const rank = (deletion: Deletion): number =>
    withDependents([deletion]).some(({ ref }) => DATA_KINDS.includes(ref.kind)) ? 0 : 1;
  return deletions
    .toSorted((a, b) => rank(a) - rank(b))
    .map((one) => ({ ...one, dependents: dataFirst(one.dependents) }));
}
