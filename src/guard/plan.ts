import { serviceAccountsIn } from "../flux/model/controllers";
import type { ClusterState } from "../flux/operations/read-cluster";
import { KINDS } from "../kube/live";
import { type Manifest, refOf } from "../kube/object";
import { digest } from "../lib/digest";
import type { Problem } from "../lib/failure";
import { type Desired, liveObject, type Observed, storedOf } from "../plan/inputs";
import { filesDigest } from "../plan/repairs";
import type { PruneDecision } from "../prune/consent";
import { renderVariables } from "../variables/render";
import type { GuardRequest } from "./raise";
import { guardRef, WAYS_ON } from "./runs";

export interface PlannedGuard {
  readonly request: GuardRequest;
  /** What to refuse if the cluster turns out not to enforce the guard. */
  readonly refusalsWithout: readonly Problem[];
}

/** The guard is needed when this update changes what a live Flux builds, or when an earlier update has left it. */
export function planGuard(
  desired: Desired,
  { cluster: { state: cluster }, source, pruneProof }: Observed,
  manifests: readonly Manifest[],
  pruning: PruneDecision | undefined,
): PlannedGuard | undefined {
  if (!cluster || !(pruneProof?.hasChanges || cluster.guardedRuns)) return undefined;
  const { config, owner } = desired;
  const accounts = serviceAccountsIn(manifests);
  // The account that a patch replaces may still be running the controller.
  const usersOf = (controller: string): string[] =>
    [...new Set([accounts[controller] ?? controller, controller])].map(
      (name) => `system:serviceaccount:${config.namespace}:${name}`,
    );
  const secretVariables = renderVariables(config).find(({ kind }) => kind === KINDS.secret.kind);
  const request = {
    install: config.install,
    owner: owner.stack,
    users: { kustomize: usersOf("kustomize-controller"), helm: usersOf("helm-controller") },
    programs: programsOf(desired, cluster),
    allowPrune: [...config.allowPrune, ...(pruning?.removedByArguments ?? [])],
    mayPrune: pruning?.mayPrune ?? [],
    mustApply: pruning?.mustApply ?? [],
    moved: pruneProof?.moved ?? [],
    commits: source.state?.changes.length ? { path: config.path } : undefined,
    secretVariables: secretVariables && refOf(secretVariables),
  };
  return { request, refusalsWithout: pruning?.refusalsWithoutGuard ?? [] };
}

/** Objects that were created after this time come from an update that did not finish, and may go without consent. */
export function unguardedSince(desired: Desired, cluster: ClusterState): string | undefined {
  const { current } = programsOf(desired, cluster);
  return cluster.guardedRuns?.find(({ program }) => program === current)?.since;
}

/** The secret variables are left out, because the digest of a weak password can be reversed. */
function programsOf(desired: Desired, cluster: ClusterState): GuardRequest["programs"] {
  const { config } = desired;
  const variables = renderVariables(config).find(({ kind }) => kind === KINDS.configMap.kind);
  const lastFiles = storedOf(cluster, config).files;
  return {
    last: digest([lastFiles, (variables && liveObject(cluster, refOf(variables))?.data) ?? {}]),
    current: digest([filesDigest(desired), variables?.data ?? {}]),
  };
}

export function standingGuardWarnings({ config }: Desired, cluster: ClusterState | undefined): string[] {
  if (!cluster?.guardedRuns) return [];
  const { name } = guardRef(config.namespace);
  return [
    `An update that did not finish has left the guard: the ValidatingAdmissionPolicy ${name} denies Flux's deletions until an update succeeds. ${WAYS_ON}`,
  ];
}
