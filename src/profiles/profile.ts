import type { Config } from "../args/config";
import type { Patch } from "../flux/render/patch";
import type { Manifest } from "../kube/object";

/** What an argument adds to Flux's folder. Both functions give nothing while the argument is not set. */
export interface Profile {
  patches(config: Config): Patch[];
  /** Objects for gotk-profiles.yaml. `components` are those of gotk-components.yaml. */
  objects?(config: Config, components: readonly Manifest[]): Manifest[];
}
