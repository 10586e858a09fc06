import { setTimeout as sleep } from "node:timers/promises";
import { environment } from "./environment";
import { Failure, type Problem, problemIn, withEvidence } from "./failure";

/** The deadline of a step, and the function that reports its progress. */
export interface RetryContext {
  /** Epoch milliseconds. */
  readonly deadline: number;
  readonly report: (line: string) => void;
}

export interface RetryOptions {
  /** Longest pause between attempts, in milliseconds. */
  readonly maxDelay?: number;
  /** The most attempts to make, even if time is left. */
  readonly attempts?: number;
  /** Replaces the plain pause, so that a watch can end it early. */
  readonly pause?: (milliseconds: number) => Promise<void>;
  /** Reports only when the cause changes. For polling, where the number of attempts is of no interest. */
  readonly quiet?: boolean;
}

const FIRST_DELAY = 250;
const MAX_DELAY = 4000;
const MAX_CONTENTION_DELAY = 20_000;

/** Exponential backoff up to `max`. The jitter keeps clients that failed together from retrying together. */
export function backoff(attempt: number, max: number = MAX_DELAY, random: () => number = Math.random): number {
  const ceiling = Math.min(max, FIRST_DELAY * 2 ** (attempt - 1));
  return Math.round((ceiling * (1 + random())) / 2);
}

/** A random pause after a lost race. A slow attempt suggests many competing writers, so the range grows with it. */
export function contentionDelay(attemptMs: number, max = MAX_CONTENTION_DELAY, random = Math.random): number {
  return Math.round(Math.min(max, 2 * attemptMs) * random());
}

/**
 * Runs `attempt` until it returns. A `Failure` is retried until it has lasted for its `retryForSeconds` or the deadline
 * has passed. Any other error is a bug and is thrown at once. `goal` completes the words "waiting for …".
 */
export async function retry<T>(
  goal: string,
  context: RetryContext,
  attempt: () => Promise<T>,
  { maxDelay, attempts = Infinity, pause = sleep, quiet = false }: RetryOptions = {},
): Promise<T> {
  const started = Date.now();
  const seen = new Map<string, { since: number; last: number }>();
  let previous: Problem | undefined;
  for (let count = 1; ; count++) {
    environment().signal?.throwIfAborted();
    const attemptStarted = Date.now();
    let problem: Problem;
    try {
      return await attempt();
    } catch (error) {
      problem = problemIn(error);
    }

    const now = Date.now();
    const retryForMs = (problem.retryForSeconds ?? 0) * 1000;
    // A problem that comes and goes is timed from its first occurrence unless it was long absent.
    const earlier = seen.get(problem.code);
    const isOngoing = earlier && (previous?.code === problem.code || now - earlier.last < retryForMs);
    const since = isOngoing ? earlier.since : now;
    seen.set(problem.code, { since, last: now });

    if (retryForMs === 0) throw new Failure(problem);
    const retryAfterMs = (problem.retryAfterSeconds ?? 0) * 1000;
    if (retryAfterMs > Math.max(0, context.deadline - now)) {
      const tooLong = `The server asks us to wait ${Math.ceil(retryAfterMs / 1000)}s, which is past the timeout.`;
      throw new Failure({ ...withEvidence(problem, tooLong), retryForSeconds: 0 });
    }
    if (now - since >= retryForMs || now >= context.deadline || count >= attempts) {
      const gaveUp = `Gave up after ${Math.round((now - started) / 1000)}s of waiting for ${goal}.`;
      throw new Failure({ ...withEvidence(problem, gaveUp), retryForSeconds: 0 });
    }

    const wanted = problem.contended ? contentionDelay(now - attemptStarted, maxDelay) : backoff(count, maxDelay);
    const delay = Math.min(Math.max(wanted, retryAfterMs), context.deadline - now);
    if (!quiet) {
      context.report(`Waiting for ${goal}: ${problem.cause} (attempt ${count}, next in ${(delay / 1000).toFixed(1)}s)`);
    } else if (problem.cause !== previous?.cause) {
      context.report(`Waiting for ${goal}: ${problem.cause}`);
    }
    previous = problem;
    await pause(delay);
  }
}

/** The same context with a deadline at most `seconds` away. */
export function withTimeout(seconds: number, context: RetryContext): RetryContext {
  return { ...context, deadline: Math.min(context.deadline, Date.now() + seconds * 1000) };
}
