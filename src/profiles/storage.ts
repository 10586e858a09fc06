import { podPatch } from "../flux/render/patch";
import { KINDS } from "../kube/live";
import type { Profile } from "./profile";
import type { Storage } from "./types";

/** A claim can change its class never, and its size only sometimes. The artifacts are a cache, so a new claim replaces it. */
function claimName({ size, storageClass }: Storage): string {
  return ["artifacts", size.toLowerCase(), storageClass].filter(Boolean).join("-");
}

export const storage: Profile = {
  patches({ storage }) {
    if (!storage) return [];
    const volume = { name: "data", emptyDir: null, persistentVolumeClaim: { claimName: claimName(storage) } };
    return [podPatch("source-controller", { volumes: [volume] })];
  },

  objects({ storage, namespace }) {
    if (!storage) return [];
    const spec = {
      accessModes: ["ReadWriteOnce"],
      storageClassName: storage.storageClass,
      resources: { requests: { storage: storage.size } },
    };
    return [{ ...KINDS.claim, metadata: { name: claimName(storage), namespace }, spec }];
  },
};
