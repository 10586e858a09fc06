import type { OpenCheckout } from "../../flux/build/artifact";
import { type FileTree, unreadableTree } from "../../flux/build/file-tree";
import { describeReference, type Reference, referenceMismatches } from "../../flux/model/reference";
import type { ManagedFiles } from "../../flux/render/managed-files";
import { cached } from "../../lib/batch";
import { Failure } from "../../lib/failure";
import { credentialsIn } from "../../lib/redact";
import { retry } from "../../lib/retry";
import type { Step } from "../../lib/step";
import { checkContents } from "../contents";
import type { Source, SourceState } from "../source";
import { filesOf, findArtifact, type OciArtifact, selectedMediaType } from "./artifact";
import { Registry, type RegistryAccess } from "./registry/registry";

export interface OciSourceAccess {
  readonly registry: RegistryAccess;
  readonly ref: Reference;
  /** Set when the cluster has a login and this machine has none. The registry is then never contacted from here. */
  readonly onlyClusterLogsIn: boolean;
}

const NO_LOGIN = "only the cluster can log in to the registry";

export function ociSource(access: OciSourceAccess, context: Step): Source {
  context.addSecrets(() => credentialsIn(access));
  const { ref, onlyClusterLogsIn } = access;
  const { url } = access.registry;
  const registry = new Registry(access.registry);

  async function current(): Promise<OciArtifact> {
    const artifact = await findArtifact(registry, ref);
    if (artifact) return artifact;
    throw new Failure({
      code: "missing-artifact",
      cause: `${url} has no artifact for the ${describeReference(ref)}`,
      remedy: "Push it with `flux push artifact`, or correct oci.url and the reference.",
      // The same stack may be about to push it.
      retryForSeconds: Infinity,
    });
  }

  async function read(managedFiles: ManagedFiles): Promise<SourceState> {
    if (onlyClusterLogsIn) {
      const advice = "To check it first, set oci.username and oci.password, which then stay out of the cluster.";
      return {
        changes: [],
        revision: ref.digest,
        warnings: [`The artifact could not be checked: ${NO_LOGIN}. ${advice}`],
      };
    }
    const artifact = await current();
    const { revision } = artifact;
    const files = await filesOf(registry, url, artifact, selectedMediaType(managedFiles.patches));
    const warnings = await checkContents("artifact", revision, files, managedFiles);
    return { changes: [], revision, mustBeCurrent: true, warnings };
  }

  const trees = new Map<string, Promise<FileTree>>();
  const open: OpenCheckout = async ({ kind, spec, revision }) => {
    const unreadable = (reason: string): FileTree => unreadableTree([kind, spec, revision], reason);
    if (kind !== "OCIRepository" || (spec.url !== url && revision === undefined)) {
      return unreadable(`its ${kind} is not the source that we sync from`);
    }
    if (onlyClusterLogsIn) return unreadable(NO_LOGIN);
    const { ref: wanted = {}, layerSelector: { mediaType } = {} } = spec as {
      ref?: Reference;
      layerSelector?: { mediaType?: string };
    };
    if ("semverFilter" in wanted) return unreadable(`its ${kind} has a semverFilter`);
    const artifact = await findArtifact(
      registry,
      revision === undefined ? wanted : { digest: revision.split("@").at(-1) },
    );
    if (artifact)
      return cached(trees, `${artifact.revision} ${mediaType ?? ""}`, () =>
        filesOf(registry, url, artifact, mediaType),
      );
    return revision === undefined ? undefined : unreadable(`the registry does not hold the revision ${revision}`);
  };

  return {
    location: [url, ref],

    read: ({ managedFiles }, options) => retry("the artifact", context, () => read(managedFiles), options),

    resolve: () =>
      retry("the artifact", context, async () => (onlyClusterLogsIn ? (ref.digest ?? "") : (await current()).revision)),

    async isAtOrAfter(revision, expected) {
      // Of two tags with the same version, Flux may report either.
      const isSame = (other = ""): boolean =>
        ref.semver === undefined ? other === revision : other.split("@").at(-1) === revision.split("@").at(-1);
      if (isSame(expected) || onlyClusterLogsIn) return isSame(expected);
      return isSame((await retry("the registry", context, () => findArtifact(registry, ref)))?.revision);
    },

    mismatches: ({ spec }) => referenceMismatches(spec, url, ref),

    withCheckouts(_, work, options) {
      const attempt = (): ReturnType<typeof work> => {
        trees.clear();
        return work(open);
      };
      return retry("the registry", context, attempt, options);
    },

    async withFiles(work) {
      return work(onlyClusterLogsIn ? unreadableTree(url, NO_LOGIN) : await filesOf(registry, url, await current()));
    },
  };
}
