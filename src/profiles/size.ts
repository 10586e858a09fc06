import { RECONCILING_CONTROLLERS } from "../flux/model/controllers";
import { containerPatch, flagsPatch, installed, podPatch, withShards } from "../flux/render/patch";
import type { Profile } from "./profile";
import type { Size } from "./types";

interface Settings {
  readonly flags: readonly string[];
  readonly limits: { cpu: string; memory: string };
  readonly cachedHelmIndexes?: number;
  readonly buildsInMemory?: boolean;
}

/** The doc comments of `Size` repeat these values. */
const SIZES: Record<Size, Settings> = {
  small: { flags: ["--concurrent=2"], limits: { cpu: "1", memory: "512Mi" } },
  medium: {
    flags: ["--concurrent=10", "--requeue-dependency=5s"],
    limits: { cpu: "2", memory: "2Gi" },
    cachedHelmIndexes: 10,
  },
  large: {
    flags: ["--concurrent=20", "--requeue-dependency=5s"],
    limits: { cpu: "4", memory: "4Gi" },
    cachedHelmIndexes: 100,
    buildsInMemory: true,
  },
};

export const size: Profile = {
  patches(config) {
    if (!config.size) return [];
    const { flags, limits, cachedHelmIndexes, buildsInMemory } = SIZES[config.size as Size];
    const controllers = withShards(config, installed(config, RECONCILING_CONTROLLERS));
    const patches = [flagsPatch(controllers, flags), containerPatch(controllers, { resources: { limits } })];
    if (cachedHelmIndexes) {
      const cache = [`max-size=${cachedHelmIndexes}`, "ttl=60m", "purge-interval=5m"];
      const cacheFlags = cache.map((setting) => `--helm-cache-${setting}`);
      patches.push(flagsPatch(withShards(config, "source-controller"), cacheFlags));
    }
    if (buildsInMemory) {
      const volumes = [{ name: "temp", emptyDir: { medium: "Memory" } }];
      patches.push(podPatch(withShards(config, "kustomize-controller"), { volumes }));
    }
    return patches;
  },
};
