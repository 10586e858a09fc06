import type { InstallRef } from "../flux/model/install-ref";
import { FLUX_KINDS } from "../flux/model/kinds";
import type { ClusterAccess } from "../kube/kubeconfig";
import { KINDS } from "../kube/live";
import type { ObjectRef } from "../kube/object";
import { parseDuration } from "../lib/duration";
import { REFUSED, Validation } from "./fields";
import type { GitHubProvider } from "./git-access";
import { type GitSourceConfig, readGitSource } from "./git-source";
import { type OciSourceConfig, readOciSource } from "./oci-source";
import { checkRules, namesNamespace } from "./rules";
import { type Arguments, schema } from "./schema";
import { type SecretNames, secretNamesOf, type Settings, withDefaults } from "./settings";

type SourceArgument = "git" | "github" | "oci" | "branch" | "sync" | "secretName";
type KeyArgument = "sshKeyAlgorithm" | "sshEcdsaCurve" | "sshRsaBits" | "keyGeneration";
/** Arguments that `Config` holds in another form. Other modules must read that form. */
type Regrouped = SourceArgument | KeyArgument | "kubeconfig" | "context" | "componentsExtra" | "waitFor" | "destroy";

/** The valid arguments, with every default filled in. */
export interface Config extends Omit<Settings, Regrouped> {
  readonly cluster: ClusterAccess;
  readonly install: InstallRef;
  readonly source: SourceConfig;
  /** The members of `sync` that apply to any kind of source. */
  readonly sync: Pick<NonNullable<Arguments["sync"]>, "rootInterval" | "retryInterval" | "ignore" | "proxy">;
  readonly secretNames: SecretNames;
  readonly waitFor: readonly ObjectRef[];
  readonly destroy: {
    readonly keepNamespace: boolean;
    readonly deleteGitFiles: boolean;
    readonly forgetUnreachable: boolean;
    readonly drain?: { readonly timeoutSeconds: number; readonly keep: readonly ObjectRef[] };
  };
  readonly timeoutSeconds: number;
  /** The values, other than credentials, that the caller marked secret. They serve only to hide them. */
  readonly secrets: Set<string>;
}

/** One member for each kind of source. */
export type SourceConfig = GitSourceConfig | OciSourceConfig;

export class InvalidArguments extends Error {
  constructor(subject: string, problems: readonly string[]) {
    const count = problems.length === 1 ? "an invalid argument" : `${problems.length} invalid arguments`;
    super([`${subject} has ${count}:`, ...problems].join("\n  "));
  }
}

export interface ReadOptions {
  /** Names the component or function in error messages. */
  readonly subject: string;
  /** The arguments that arrived as Pulumi secrets. */
  readonly secretPaths?: Iterable<string>;
  readonly github?: GitHubProvider;
  /** Set when only files are rendered, which needs no cluster. */
  readonly offline?: boolean;
}

/** Reads the arguments, or throws an error that lists every problem in them. */
export function readConfig(input: unknown, { subject, secretPaths, github, offline = false }: ReadOptions): Config {
  const validation = new Validation(new Set(secretPaths));
  const args = schema(input ?? {}, "", validation) ?? { path: REFUSED };
  const settings = withDefaults(args);
  const source = args.oci ? readOciSource(args.oci, args, validation) : readGitSource(settings, github, validation);
  checkRules(settings, offline, validation);
  if (validation.problems.length > 0) throw new InvalidArguments(subject, validation.problems);

  const { namespace, kubeconfig, context, sync = {}, waitFor = [] } = settings;
  const { name = namespace, kustomizationName = name } = sync;
  const { drain, drainTimeout = "15m", keep = [], ...destroy } = settings.destroy ?? {};
  const refTo = (entry: { kind: string; name: string; namespace?: string }): ObjectRef => {
    if (entry.kind === "Namespace") return { ...KINDS.namespace, name: entry.name };
    const kind = entry.kind === "HelmRelease" ? FLUX_KINDS.helmRelease : FLUX_KINDS.kustomization;
    return { ...kind, name: entry.name, namespace: entry.namespace ?? namespace };
  };
  return {
    ...settings,
    cluster: { kubeconfig, context },
    install: {
      namespace,
      source: { ...FLUX_KINDS.gitRepository, kind: source.kind, namespace, name },
      root: { ...FLUX_KINDS.kustomization, namespace, name: kustomizationName },
    },
    source,
    sync,
    secretNames: secretNamesOf(settings),
    waitFor: waitFor.map(refTo),
    destroy: {
      deleteGitFiles: false,
      forgetUnreachable: false,
      ...destroy,
      keepNamespace: destroy.keepNamespace === true || keep.some((entry) => namesNamespace(entry, namespace)),
      drain: drain ? { timeoutSeconds: parseDuration(drainTimeout) / 1000, keep: keep.map(refTo) } : undefined,
    },
    timeoutSeconds: parseDuration(settings.timeout) / 1000,
    secrets: validation.secrets,
  };
}
