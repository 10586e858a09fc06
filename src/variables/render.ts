import type { Config } from "../args/config";
import { variableSourcesOf } from "../flux/model/variables";
import { encode } from "../flux/render/secrets";
import { KINDS } from "../kube/live";
import { idOf, type Manifest } from "../kube/object";
import { Failure } from "../lib/failure";
import { commonMetadataOf } from "../profiles/common-metadata";

/** The ConfigMap and the Secret of `variables`, which are never committed. */
export function renderVariables(config: Config): Manifest[] {
  const { variables, namespace } = config;
  if (!variables) return [];
  const common = commonMetadataOf(config);
  // With this label, Flux reconciles the Kustomizations that read an object as soon as the object changes.
  const labels = { ...common.labels, "reconcile.fluxcd.io/watch": "Enabled" };
  const metadata = { ...common, name: variables.name, namespace, labels };
  return [
    { ...KINDS.configMap, metadata, data: variables.values },
    { ...KINDS.secret, metadata, type: "Opaque", data: encode(variables.secrets) },
  ];
}

export function isVariables(config: Config, object: Manifest): boolean {
  return renderVariables(config).some((variables) => idOf(variables) === idOf(object));
}

/**
 * A patch replaces `substituteFrom` whole. So our patch would drop the list that somebody has `written` in
 * gotk-sync.yaml, and a later patch of theirs would drop ours.
 */
export function requireRootVariables(config: Config, written: readonly Manifest[], built: readonly Manifest[]): void {
  if (!config.variables?.root) return;
  const sourcesIn = (objects: readonly Manifest[]): string[] =>
    objects
      .filter((object) => idOf(object) === idOf(config.install.root))
      .flatMap(variableSourcesOf)
      .map(idOf);
  const kept = sourcesIn(built);
  const lost = [...renderVariables(config).map(idOf), ...sourcesIn(written)].filter((id) => !kept.includes(id));
  if (lost.length === 0) return;
  throw new Failure({
    code: "overlay-conflict",
    cause: "both variables.root and a patch or an edit in Git set the root's postBuild.substituteFrom",
    evidence: lost.map((id) => `The root would not read ${id}`),
    remedy: `Add the ConfigMap and the Secret ${config.variables.name} to your own list, and set variables.root to false.`,
  });
}
