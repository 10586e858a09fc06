import { Consent } from "../../args/consent";
import type { Deletion } from "../../flux/operations/read-deletions";
import { idOf } from "../../kube/object";
import { describe, type Problem } from "../../lib/failure";
import type { Desired } from "../inputs";
import { AllowList } from "./allow-list";
import type { PruneFinding, PruneProof } from "./proof";

/** The kinds of Flux's own objects that `components` and `networkPolicy` remove. `component-removal` guards that. */
const OPTIONAL_KINDS = ["CustomResourceDefinition", "Deployment", "Service", "ServiceAccount", "NetworkPolicy"];

const MAX_DEPENDENT_LINES = 100;

export interface PruneDecision {
  readonly refusals: readonly Problem[];
  readonly messages: readonly Message[];
  /** How many findings have consent. */
  readonly consented: number;
}

interface Message {
  readonly level: "info" | "warn";
  readonly text: string;
}

/** Refuses each finding that neither `allowPrune` nor `allow` consents to, and reports the others. */
export function decidePruning(desired: Desired, proof: PruneProof): PruneDecision {
  const allowList = new AllowList(desired.config.allowPrune, proof.parents);
  const findings = proof.findings.map((finding) => ({
    ...finding,
    deletions: finding.deletions.filter((deletion) => !isManagedByUs(desired, deletion)),
  }));

  const refusals: Problem[] = [];
  const messages: Message[] = [];
  for (const finding of withoutRepeats(findings)) {
    const missingEntries = allowList.missingEntries(finding);
    const problem = problemOf(finding, `allowPrune: ${JSON.stringify(missingEntries).replaceAll(",", ", ")}`);
    if (missingEntries.length === 0) {
      const remedy = "Remove the entries from allowPrune after this update.";
      messages.push({ level: "info", text: describe({ ...problem, remedy }) });
    } else if (desired.config.allow.includes(Consent.Prune)) {
      const remedy = `"prune" in allow consents to this, and to any other deletion. Prefer allowPrune, which names the objects.`;
      messages.push({ level: "warn", text: describe({ ...problem, remedy }) });
    } else refusals.push(problem);
  }
  const consented = messages.length;
  for (const entry of allowList.unused()) {
    const text = `allowPrune has ${entry}, which matches nothing that this run would prune. Remove the entry.`;
    messages.push({ level: "warn", text });
  }
  return { refusals, messages, consented };
}

function isManagedByUs({ config, rendered }: Desired, { ref, fluxInstance }: Deletion): boolean {
  // Where the source need not hold Flux, our objects are protected from pruning before the root builds from that source.
  if (rendered.objects.some((object) => idOf(object) === idOf(ref))) return !config.source.holdsFlux;
  return fluxInstance === config.namespace && OPTIONAL_KINDS.includes(ref.kind);
}

/** If one finding deletes a Kustomization and lists its contents, the Kustomization's own finding would repeat them. */
function withoutRepeats(findings: readonly PruneFinding[]): PruneFinding[] {
  const emptied = (deletion: Deletion): string[] =>
    deletion.dependents.length > 0 ? [idOf(deletion.ref), ...deletion.dependents.flatMap(emptied)] : [];
  const going = new Map(
    findings.flatMap((finding) =>
      finding.unverifiable ? [] : finding.deletions.flatMap(emptied).map((id) => [id, finding] as const),
    ),
  );
  return findings.filter((finding) => {
    const other = going.get(idOf(finding.kustomization));
    const isRepeat = other !== undefined && !going.has(idOf(other.kustomization));
    return !isRepeat && (finding.deletions.length > 0 || finding.unbounded);
  });
}

function problemOf({ kustomization, deletions, causes, unverifiable }: PruneFinding, consent: string): Problem {
  const id = idOf(kustomization);
  const listed = new Set(deletions.map(({ ref }) => idOf(ref)));
  if (unverifiable !== undefined) {
    return {
      code: "prune",
      cause: `could not check what ${id} would prune: ${unverifiable}`,
      evidence: deletions.map((deletion) => `At risk: ${linesOf(deletion, listed).join("\n")}`),
      remedy: `Remove that cause, or check the change yourself with \`flux diff kustomization\`. To go ahead, set ${consent}.`,
    };
  }
  return {
    code: "prune",
    cause: `this change would make ${id} prune ${deletions.length === 1 ? "an object" : `${deletions.length} objects`}`,
    evidence: [
      ...deletions.flatMap((deletion) => linesOf(deletion, listed)),
      ...(causes.length > 0 ? [`Cause: ${causes.join("; ")}`] : []),
    ],
    remedy: `Keep these objects in what the Kustomization builds. To let them go, set ${consent}.`,
  };
}

/** An object can go both with its Kustomization and with its namespace. `listed` keeps it from being printed twice. */
function linesOf({ ref, dependents, note }: Deletion, listed: Set<string>): string[] {
  const unlisted = dependents.filter((dependent) => !listed.has(idOf(dependent.ref)));
  for (const dependent of unlisted) listed.add(idOf(dependent.ref));
  const head = [idOf(ref), note, unlisted.length > 0 && "and with it:"].filter(Boolean).join(", ");
  const lines = unlisted.flatMap((dependent) => linesOf(dependent, listed));
  const hidden = lines.splice(MAX_DEPENDENT_LINES).length;
  return [head, ...[...lines, ...(hidden > 0 ? [`and ${hidden} more`] : [])].map((line) => `  ${line}`)];
}
