import { referenceMismatches } from "../../flux/model/reference";
import { commitOf } from "../../flux/model/revision";
import type { ForgeAccess } from "../../forges/api/rest-api";
import { isAtOrAfter } from "../../git/history";
import { mergeInto } from "../../git/merge";
import type { PushTarget } from "../../git/push";
import type { GitEndpoint } from "../../git/remote";
import { Repository } from "../../git/repository";
import { Tree } from "../../git/tree";
import { credentialsIn } from "../../lib/redact";
import { retry, type RetryOptions, withTimeout } from "../../lib/retry";
import type { Step } from "../../lib/step";
import type { Source } from "../source";
import { changesToAdd } from "./changes";
import { checkoutOpener, mergeOpener, type RetryMirror } from "./checkout";
import { checkClusterAccess, type ClusterEndpoint } from "./cluster-access";
import { pushFiles } from "./push";
import { readBranch } from "./read";
import { findTag, readTag, requireTag, revisionOf, type TagReference } from "./tags";

export interface GitSourceAccess {
  /** The remote that this machine reads, and pushes to. */
  readonly endpoint: GitEndpoint;
  readonly target: PushTarget;
  /** Set when the cluster follows a tag, and not the branch. */
  readonly ref?: TagReference;
  /** The URL that the cluster fetches from. */
  readonly syncUrl: string;
  /** Set when `syncUrl` is another repository than the one that we push to, with the way in which we can read it. */
  readonly mirror?: GitEndpoint;
  /** Set when we can open a pull request. */
  readonly forge?: ForgeAccess;
  /** Set when the cluster has credentials or a URL of its own, which this machine can try. */
  readonly cluster?: ClusterEndpoint;
}

export function gitSource(access: GitSourceAccess, context: Step): Source {
  context.addSecrets(() => credentialsIn(access));
  const { endpoint, target, ref, syncUrl, cluster } = access;
  const { branch } = target;
  const withRepository = <T>(work: (repository: Repository) => Promise<T>, options?: RetryOptions): Promise<T> =>
    Repository.retry("the repository", endpoint, context, work, options);

  return {
    location: [endpoint.remote.url, ref ?? branch],
    checkClusterAccess: cluster && (() => checkClusterAccess(cluster, branch, context)),
    push: ref ? undefined : (request) => pushFiles(access, request, context),

    read: (request, options) =>
      withRepository(
        (repository) =>
          ref && !request.atCommit
            ? readTag(repository, ref, request.managedFiles)
            : readBranch(repository, branch, request),
        options,
      ),

    resolve: () =>
      Repository.retry("the tag", endpoint, context, async (repository) =>
        ref ? revisionOf(await requireTag(repository, ref)) : "",
      ),

    async isAtOrAfter(revision, expected, managedFiles) {
      const commit = commitOf(revision);
      if (commit === undefined) return false;
      if (commit === expected || revision === expected) return true;
      if (ref) {
        const tag = await withRepository((repository) => findTag(repository, ref));
        // Of two tags with the same version, Flux may report either.
        return tag !== undefined && (ref.semver === undefined ? revisionOf(tag) === revision : tag.commit === commit);
      }
      const holdsOurFiles = async (tree: Tree): Promise<boolean> =>
        Object.keys(await changesToAdd(tree, managedFiles)).length === 0;
      return withRepository((repository) => isAtOrAfter(repository, branch, expected, commit, holdsOurFiles));
    },

    mismatches: ({ spec }) => referenceMismatches(spec, syncUrl, ref ?? { branch }),

    withCheckouts: (request, work, options) =>
      Repository.use(access.mirror ?? endpoint, context, (mirror) => {
        // The cluster may reach a mirror that this machine cannot, so the mirror gets less than the whole timeout.
        const retryMirror: RetryMirror = (read) =>
          retry("the mirror", withTimeout(60, context), () => read(mirror), options);
        return withRepository(
          (repository) => work(checkoutOpener(repository, retryMirror, { ...request, branch, ref, syncUrl })),
          options,
        );
      }),

    withMerge: (previewRef, work, options) =>
      withRepository(async (repository) => {
        const merge = await mergeInto(repository, branch, previewRef);
        return work(merge, mergeOpener(repository, merge, { branch, syncUrl }));
      }, options),

    withFiles: (work) =>
      withRepository(async (repository) => {
        const commit = ref ? (await findTag(repository, ref))?.commit : await repository.fetch(branch);
        return work(new Tree(repository, commit));
      }),
  };
}
