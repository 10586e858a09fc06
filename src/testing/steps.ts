import type { Config } from "../args/config";
import { CHILD } from "../component/names";
import type { ClusterState } from "../flux/operations/read-cluster";
import type { Registered } from "../forges/api/registrations";
import type { RepositoryDetails } from "../forges/api/rest-api";
import type { KeyRole } from "../git/remote";
import { knownHostsName } from "../git/ssh/known-hosts";
import { whenKnown } from "../lib/unknown";
import type { Committed } from "../phases/commit";
import { NO_CHANGES } from "../prune/proof";
import type { GitSourceConfig } from "../sources/git/config";
import type { SourceState } from "../sources/source";
import { HOST_KEY } from "./keys";
import { smallRelease } from "./release";

const COMMIT = "1".repeat(40);

/** A semver range resolves to the tag `v1.0.0`. */
function revisionOf({ source }: Config): string {
  const tag = source.ref?.tag ?? "v1.0.0";
  if (source.kind === "GitRepository")
    return `${source.ref ? tag : (source as GitSourceConfig).target.branch}@sha1:${COMMIT}`;
  return source.ref?.digest ?? `${tag}@sha256:${"1".repeat(64)}`;
}

const EMPTY_CLUSTER: ClusterState = {
  // With no server, several components do not count as sharing a cluster.
  server: "",
  context: "",
  kubernetesVersion: "v1.99.0",
  objects: {},
  unreadable: [],
  controllers: [],
  kustomizations: [],
  hasKustomizations: false,
  servesPolicies: true,
  omittedComponents: {},
  omittedShards: {},
  readers: {},
  removable: [],
  denied: [],
};

function hostKeys({ source }: Config, role: KeyRole): { knownHosts: string } {
  const { url } = (source as GitSourceConfig).access[role];
  return { knownHosts: whenKnown(url, () => `${knownHostsName(url)} ${HOST_KEY}`) };
}

function repositoryDetails({ forge }: Config): RepositoryDetails {
  const { hostname, pathname } = new URL(forge?.access.url ?? "");
  const fullName = decodeURIComponent(pathname.replace(/^.*?\/api\/v\d\/\w+\//, ""));
  return { id: 1, createdAt: "", fullName, sshUrl: `ssh://git@${hostname}/${fullName}.git` };
}

/** The output of a deploy key, whose name depends on the arguments. */
export function registered(child: string): (() => Pick<Registered, "id">) | undefined {
  return child.includes("-deploy-key-") ? () => ({ id: child }) : undefined;
}

/** The output of each step that has one, when the cluster and the repository start empty, and all goes well. */
export const STEP_OUTPUTS: Partial<Record<string, (config: Config) => unknown>> = {
  release: ({ version = "v2.8.8", components }) => ({ ...smallRelease(components), version }),
  cluster: () => EMPTY_CLUSTER,
  repository: repositoryDetails,
  source: (config): SourceState =>
    config.source.ref ? { revision: revisionOf(config), changes: [] } : { missingRef: "branch", changes: [] },
  builds: () => ({ pruneProof: NO_CHANGES }),
  beforeFlux: () => ({ entries: [], secrets: [] }),
  [CHILD.pinContext]: () => ({ name: "", server: "", since: 0 }),
  [CHILD.hostKeys("push")]: (config) => hostKeys(config, "push"),
  [CHILD.hostKeys("sync")]: (config) => hostKeys(config, "sync"),
  [CHILD.commit]: (config): Committed => ({ commit: config.source.ref ? revisionOf(config) : COMMIT, of: "" }),
  [CHILD.syncGate]: (config) => ({ revision: revisionOf(config) }),
};
