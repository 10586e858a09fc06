import { RECONCILING_CONTROLLERS } from "../flux/model/controllers";
import { SHARD_KEY, SHARD_ROLE } from "../flux/model/metadata";
import { controllerPodsIn, setFlag } from "../flux/release/deployment";
import { flagsPatch, installed } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import type { Manifest } from "../kube/object";
import { objectsAt } from "../lib/json";
import type { Profile } from "./profile";

const COPIED_KINDS: readonly string[] = [KINDS.deployment.kind, KINDS.service.kind];

export const sharding: Profile = {
  patches(config) {
    if (!config.sharding?.shards?.length) return [];
    return [flagsPatch(installed(config, RECONCILING_CONTROLLERS), [`--watch-label-selector=!${SHARD_KEY}`])];
  },

  objects({ sharding: { shards = [] } = {}, clusterDomain }, components) {
    const originals = components.filter(
      ({ kind, metadata }) => COPIED_KINDS.includes(kind) && RECONCILING_CONTROLLERS.includes(metadata.name),
    );
    return [...new Set(shards)].flatMap((shard) => originals.map((object) => copyFor(shard, object, clusterDomain)));
  },
};

function copyFor(shard: string, original: Manifest, clusterDomain: string): Manifest {
  const copy = structuredClone(original);
  const name = `${original.metadata.name}-${shard}`;
  copy.metadata = { ...copy.metadata, name, annotations: { ...copy.metadata.annotations, [SHARD_ROLE]: "shard" } };
  const podLabels = [["selector"], ["selector", "matchLabels"], ["template", "metadata", "labels"]];
  for (const labels of podLabels.flatMap((path) => objectsAt(copy, "spec", ...path))) {
    if ("app" in labels) labels.app = name;
  }
  for (const controller of controllerPodsIn([copy])) {
    setFlag(controller, "--storage-adv-addr", `${name}.$(RUNTIME_NAMESPACE).svc.${clusterDomain}.`);
    controller.args.push(`--watch-label-selector=${SHARD_KEY}=${shard}`);
  }
  return copy;
}
