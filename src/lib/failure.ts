import type { ErrorCode } from "./error-codes";

/** What went wrong. Every error of this package has this form. */
export interface Problem {
  readonly code: ErrorCode;
  readonly cause: string;
  readonly evidence?: readonly string[];
  readonly remedy: string;
  /** How long the problem may last before `retry` gives up. The default is 0; `Infinity` retries until the deadline. */
  readonly retryForSeconds?: number;
  /** How long the server has asked us to wait before the next attempt. */
  readonly retryAfterSeconds?: number;
  /** Set when we lost a race against a writer that retries too. `retry` then pauses for a random time. */
  readonly contended?: boolean;
}

/** An expected way to fail, as opposed to a bug. */
export class Failure extends Error {
  /** `problem` and the others. */
  readonly problems: readonly [Problem, ...Problem[]];

  constructor(
    readonly problem: Problem,
    ...others: readonly Problem[]
  ) {
    super(describe(problem));
    this.name = "Failure";
    this.problems = [problem, ...others];
  }
}

export const INTERRUPTED: Problem = {
  code: "interrupted",
  cause: "the run ended while the component was still at work",
  remedy: "Act on the other error, if there is one, and run again.",
};

export function describe({ code, cause, evidence = [], remedy }: Problem): string {
  const lines = evidence.flatMap((entry) => entry.split("\n")).map((line) => `    ${line}`);
  return [`[${code}] ${cause}`, ...lines, `  Next: ${remedy}`].join("\n");
}

/** The text with which a run fails. */
export function describeError({ problems }: Failure): string {
  return `${problems.map(describe).join("\n\n")}\n  Manual: ${manualPage("troubleshooting.md")}`;
}

export function manualPage(name: string): string {
  return `docs/${name} in the package @pulumi-gitops/flux-bootstrap`;
}

export function messageOf(error: unknown): string {
  // When every address of a host fails, Node throws an AggregateError whose own message is empty.
  if (error instanceof AggregateError) return error.errors.map(messageOf).join("; ");
  return typeof error === "object" && error !== null && "message" in error ? String(error.message) : String(error);
}

/** For a `catch`: the problem of a `Failure`, if it has one of `codes` or none are given. Throws any other error again. */
export function problemIn(error: unknown, codes?: readonly ErrorCode[]): Problem {
  if (error instanceof Failure && (codes?.includes(error.problem.code) ?? true)) return error.problem;
  throw error;
}

/** For optional work: a `Failure` gives `fallback`. With `codes`, only failures with those codes do. */
export function withFallback<T, F>(attempt: Promise<T>, fallback: F, codes?: readonly ErrorCode[]): Promise<T | F> {
  return attempt.catch((error: unknown) => {
    problemIn(error, codes);
    return fallback;
  });
}

export function withEvidence(problem: Problem, ...more: readonly string[]): Problem {
  return { ...problem, evidence: [...(problem.evidence ?? []), ...more] };
}

/** The server's own words, where the problem has them. */
export const reasonOf = ({ cause, evidence }: Problem): string => evidence?.[0] ?? cause;

/** The first `limit` lines, and one that counts the rest. */
export function atMost(limit: number, lines: readonly string[]): string[] {
  return lines.length > limit ? [...lines.slice(0, limit), `and ${lines.length - limit} more`] : [...lines];
}
