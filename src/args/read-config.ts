import { FLUX_KINDS } from "../flux/model/kinds";
import { FORGE_TYPES } from "../forges";
import { KINDS } from "../kube/live";
import { idOf, type ObjectRef } from "../kube/object";
import { parseDuration } from "../lib/duration";
import { UNKNOWN } from "../lib/unknown";
import { checkNotifications } from "../notifications/rules";
import { readSourceConfig } from "../sources";
import type { Config } from "./config";
import { Validation } from "./fields";
import { checkRules, namesNamespace } from "./rules";
import { schema } from "./schema";
import { secretNamesOf, withDefaults } from "./settings";

export class InvalidArguments extends Error {
  constructor(subject: string, problems: readonly string[]) {
    const count = problems.length === 1 ? "an invalid argument" : `${problems.length} invalid arguments`;
    super([`${subject} has ${count}:`, ...problems].join("\n  "));
  }
}

export interface ReadOptions {
  /** Names the component or function in error messages. */
  readonly subject: string;
  /** Names the component on a forge. */
  readonly fullName?: string;
  /** The arguments that arrived as Pulumi secrets. */
  readonly secretPaths?: Iterable<string>;
  /** What the forge and its provider say about the repository. */
  readonly forgeSettings?: unknown;
  /** Set when only files are rendered, which needs no cluster. */
  readonly offline?: boolean;
}

/** Reads the arguments, or throws an error that lists every problem in them. */
export function readConfig(
  input: unknown,
  { subject, fullName = subject, secretPaths, forgeSettings, offline = false }: ReadOptions,
): Config {
  const validation = new Validation(new Set(secretPaths));
  const args = schema(input ?? {}, "", validation) ?? { path: UNKNOWN };
  const settings = withDefaults(args);
  const [type, ...others] = FORGE_TYPES.filter(({ argument }) => args[argument] !== undefined);
  for (const { argument } of others) validation.refuse(argument, `is set beside ${type?.argument ?? ""}; keep one`);
  const forge = type?.open(args, forgeSettings, validation);
  const source = readSourceConfig(args, validation, forge);
  checkNotifications(settings, forge, validation);
  checkRules(settings, source, offline, validation);
  if (validation.problems.length > 0) throw new InvalidArguments(subject, validation.problems);

  const { namespace, kubeconfig, context, sync = {}, waitFor = [], beforeFlux = [], webhook, commitStatus } = settings;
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
      source: { apiVersion: FLUX_KINDS.gitRepository.apiVersion, kind: source.kind, namespace, name },
      root: { ...FLUX_KINDS.kustomization, namespace, name: kustomizationName },
    },
    source,
    sync,
    forge: forge && { access: forge.access, providerAddress: forge.providerAddress },
    webhook: webhook && { ...webhook, generation: settings.keyGeneration },
    commitStatus: commitStatus && { name: fullName, ...commitStatus },
    secretNames: secretNamesOf(settings, source),
    waitFor: waitFor.map(refTo),
    beforeFlux: [...new Map(beforeFlux.map(refTo).map((ref) => [idOf(ref), ref])).values()],
    destroy: {
      deleteGitFiles: false,
      forgetUnreachable: false,
      ...destroy,
      keepNamespace: destroy.keepNamespace === true || keep.some((entry) => namesNamespace(entry, namespace)),
      drain: drain ? { timeoutSeconds: parseDuration(drainTimeout) / 1000, keep: keep.map(refTo) } : undefined,
    },
    timeoutSeconds: parseDuration(settings.timeout) / 1000,
    secretValues: validation.secretValues,
  };
}
