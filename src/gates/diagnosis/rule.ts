import type { ErrorCode } from "../../lib/error-codes";
import type { SyncKey } from "../../sources/source";
import type { Symptom } from "./symptoms";

/** Long enough for Flux to try twice more. */
export const FLUX_RETRIES_SECONDS = 8;
/** For a cause that may go away by itself, as when a node joins or a route opens. */
export const UNTIL_TIMEOUT = Infinity;

export const KUSTOMIZATIONS = ["root", "child", "reader"] as const;

export const pattern = (...parts: string[]): RegExp => new RegExp(parts.join(""), "s");

/** What a rule may mention besides the symptom that it matched. */
export interface DiagnosisContext {
  readonly namespace: string;
  readonly clusterDomain: string;
  /** The commit or the revision that the gate waits for. */
  readonly expected?: string;
  readonly syncKey?: SyncKey;
  /** Set when the source logs in with a cloud identity, whose role may take minutes to propagate. */
  readonly usesCloudIdentity?: boolean;
  /** Set when the cluster fetches from a mirror, which may lag behind our push. */
  readonly usesMirror?: boolean;
  /** The controllers that the install has, such as `helm-controller`. */
  readonly components: readonly string[];
  /** Ready addresses by Service. */
  readonly endpoints: Readonly<Record<string, readonly string[]>>;
}

export interface RuleMatch extends DiagnosisContext {
  readonly subject: string;
  /** The named groups of the rule's pattern. */
  readonly groups: Partial<Record<string, string>>;
}

type FixedOrComputed<T> = T | ((match: RuleMatch) => T);

export interface DiagnosisRule {
  readonly code: ErrorCode;
  readonly from: readonly Symptom["from"][];
  /** Tested against `<subject> <text>` of each symptom whose origin is in `from`. */
  readonly match: RegExp;
  /**
   * The cause is final only while some symptom of the same subject matches this. Without this pattern, the cause is final
   * unless the symptom holds a `TEMPORARY_ERROR`.
   */
  readonly finalIf?: RegExp;
  /** How long a final cause must last before the gate gives up. Defaults to `FLUX_RETRIES_SECONDS`. */
  readonly retryForSeconds?: FixedOrComputed<number>;
  readonly cause: FixedOrComputed<string>;
  readonly remedy: FixedOrComputed<string>;
  /** Set when restarting the pod that logged the symptom may fix the problem. */
  readonly restart?: (match: RuleMatch) => RestartPolicy | undefined;
  /** For a cause in the repository: the object to look for in the repository's files. */
  readonly suspect?: (match: RuleMatch) => SuspectObject;
}

export interface RestartPolicy {
  /** How long the pod must have logged the symptom. */
  readonly afterSeconds: number;
  /** A limit below `maxRestarts`. */
  readonly atMost?: number;
}

/** What Flux's error says about the object that it failed on. */
export interface SuspectObject {
  readonly kind?: string;
  readonly name?: string;
}
