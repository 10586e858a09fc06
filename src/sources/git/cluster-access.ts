import type { GitEndpoint } from "../../git/remote";
import { Repository } from "../../git/repository";
import type { ErrorCode } from "../../lib/error-codes";
import { problemIn } from "../../lib/failure";
import type { Step } from "../../lib/step";

export interface ClusterEndpoint {
  readonly endpoint: GitEndpoint;
  /** Whether the cluster reaches the server in the same way as this machine. */
  readonly sameServer: boolean;
}

/** Errors that this machine may get from a server that the cluster can use. */
const LOCAL_ERRORS: readonly ErrorCode[] = ["git-unreachable", "dns", "git-failed", "certificate", "github-app"];

/** Tries the cluster's credentials with `git ls-remote`, before they replace credentials that work. */
export function checkClusterAccess(
  { endpoint, sameServer }: ClusterEndpoint,
  branch: string,
  step: Step,
): Promise<void> {
  return Repository.retry("the sync credentials to be accepted", endpoint, step, async (repository) => {
    try {
      await repository.git(["ls-remote", "origin", `refs/heads/${branch}`]);
    } catch (error) {
      const { cause } = problemIn(error, sameServer ? [] : LOCAL_ERRORS);
      step.log("info", `The sync credentials are left for Flux to prove, since from here ${cause}.`);
    }
  });
}
