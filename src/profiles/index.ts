import type { Config } from "../args/config";
import { addLabels } from "../flux/render/components";
import type { Patch } from "../flux/render/patch";
import type { Manifest } from "../kube/object";
import { withoutUndefined } from "../lib/json";
import { emitYaml } from "../lib/yaml/emit";
import { commonMetadata } from "./common-metadata";
import { openShift } from "./openshift";
import type { Profile } from "./profile";
import { sharding } from "./sharding";
import { size } from "./size";
import { storage } from "./storage";

const PROFILES: readonly Profile[] = [size, storage, sharding, openShift, commonMetadata];

export function profilePatches(config: Config): Patch[] {
  return PROFILES.flatMap((profile) => profile.patches(config));
}

/** gotk-profiles.yaml and its objects. With Flux's labels, they are patched, repaired and removed like Flux's own. */
export function renderProfiles(
  config: Config,
  version: string,
  components: readonly Manifest[],
): { text?: string; objects: Manifest[] } {
  const objects = PROFILES.flatMap((profile) => profile.objects?.(config, components) ?? []).map(withoutUndefined);
  for (const object of objects) addLabels(object, { namespace: config.namespace, version });
  const text = objects.map((object) => `---\n${emitYaml(object)}`).join("");
  return { text: text === "" ? undefined : text, objects };
}
