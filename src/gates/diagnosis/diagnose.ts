import type { Problem } from "../../lib/failure";
import {
  type DiagnosisContext,
  type DiagnosisRule,
  FLUX_RETRIES_SECONDS,
  type RestartPolicy,
  type RuleMatch,
  type SuspectObject,
} from "./rule";
import { DIAGNOSIS_RULES } from "./rules";
import { ARTIFACT_PATH } from "./service-rules";
import type { Symptom } from "./symptoms";
import { TEMPORARY_ERROR } from "./underlying-errors";

export interface Diagnosis {
  readonly problem: Problem;
  /** A pod whose restart may fix the problem, as `Pod/namespace/name`. */
  readonly restart?: RestartPolicy & { readonly pod: string };
  readonly suspect?: SuspectObject;
}

/** `waiting` lists what the gate still waits for, most urgent first. `background` comes from pods, events and logs. */
export function diagnose(
  waiting: readonly Symptom[],
  background: readonly Symptom[],
  context: DiagnosisContext,
): Diagnosis {
  const symptoms = relevantSymptoms(waiting, background).map((symptom) => ({ ...symptom, text: tidy(symptom.text) }));
  const evidence = [...new Set(symptoms.map(evidenceLine))].slice(0, 24);
  for (const rule of DIAGNOSIS_RULES) {
    for (const symptom of symptoms.filter(({ from }) => rule.from.includes(from))) {
      const matched = rule.match.exec(`${symptom.subject} ${symptom.text}`);
      if (!matched) continue;
      const match = { ...context, subject: symptom.subject, groups: matched.groups ?? {} };
      return applyRule(rule, symptom, match, { evidence, isFinal: isFinal(rule, symptom, symptoms) });
    }
  }
  const { namespace } = context;
  const cause = evidence[0]?.split("\n")[0] ?? "nothing is known yet";
  const remedy = `See \`flux events -n ${namespace}\` and \`flux logs -n ${namespace} --level=error\`. If it is only slow, raise timeout; the next \`pulumi up\` carries on.`;
  return { problem: { code: "not-ready", cause, evidence, remedy, retryForSeconds: Infinity } };
}

/**
 * A failed artifact download ranks above other background symptoms, such as an undelivered event, which only slows
 * Flux down. Once Flux has the artifact, earlier failed downloads no longer matter.
 */
function relevantSymptoms(waiting: readonly Symptom[], background: readonly Symptom[]): Symptom[] {
  const downloads = background.filter(({ text }) => new RegExp(ARTIFACT_PATH).test(text));
  const others = background.filter((symptom) => !downloads.includes(symptom));
  const downloading = waiting.some(({ text }) => /Fetching manifests|ArtifactFailed|that we requested/.test(text));
  return downloading ? [...waiting, ...downloads, ...others] : [...waiting, ...others];
}

function isFinal({ finalIf }: DiagnosisRule, symptom: Symptom, all: readonly Symptom[]): boolean {
  // A child Kustomization may only be waiting for something that another child is still installing.
  if (symptom.stale || symptom.from === "child") return false;
  if (!finalIf) return !TEMPORARY_ERROR.test(symptom.text);
  return all.some(({ subject, text }) => subject === symptom.subject && finalIf.test(text));
}

function applyRule(
  rule: DiagnosisRule,
  symptom: Symptom,
  match: RuleMatch,
  { evidence, isFinal }: { evidence: string[]; isFinal: boolean },
): Diagnosis {
  const compute = <T extends string | number>(value: T | ((match: RuleMatch) => T)): T =>
    typeof value === "function" ? value(match) : value;
  const restart = symptom.from === "log" && !symptom.stale ? rule.restart?.(match) : undefined;
  return {
    problem: {
      code: rule.code,
      cause: compute(rule.cause),
      evidence: [...new Set([evidenceLine(symptom), ...evidence])],
      remedy: compute(rule.remedy),
      retryForSeconds: isFinal ? compute(rule.retryForSeconds ?? FLUX_RETRIES_SECONDS) : Infinity,
    },
    restart: restart && { ...restart, pod: symptom.subject },
    suspect: symptom.from === "root" ? rule.suspect?.(match) : undefined,
  };
}

function evidenceLine({ from, subject, text }: Symptom): string {
  return from === "log" || from === "event" ? `${subject} ${from}: ${text}` : `${subject} ${text}`;
}

/** Removes the temporary folder that Flux builds in from file paths, and limits the length. */
function tidy(text: string): string {
  return text
    .replace(/\/[^\s'"]*\/kustomization-\d+\//g, "")
    .trim()
    .slice(0, 1500);
}
