import type { Config } from "../args/config";
import { PART_OF_FLUX } from "../flux/model/metadata";
import { mergePatch, toPatch } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import type { Metadata } from "../kube/object";
import { withoutUndefined } from "../lib/json";
import type { Profile } from "./profile";

export function commonMetadataOf({
  commonLabels,
  commonAnnotations,
}: Config): Pick<Metadata, "labels" | "annotations"> {
  return withoutUndefined({ labels: commonLabels, annotations: commonAnnotations });
}

export const commonMetadata: Profile = {
  patches(config) {
    const metadata = commonMetadataOf(config);
    if (Object.keys(metadata).length === 0) return [];
    const anyObject = { apiVersion: "v1", kind: "Any", metadata: { name: "all", ...metadata } };
    return [
      toPatch(anyObject, { labelSelector: PART_OF_FLUX }),
      mergePatch(KINDS.deployment, "*", { spec: { template: { metadata } } }),
      ...[config.install.source, config.install.root].map((ref) => mergePatch(ref, ref.name, {}, metadata)),
    ];
  },
};
