import { sha256 } from "../lib/digest";
import type { LiveObject } from "./live";

/** Replaces each value of a Secret by its digest. */
export function withoutSecretValues(live: LiveObject): LiveObject {
  if (live.kind !== "Secret") return live;
  const data = Object.entries(live.data ?? {}).map(([key, value = ""]) => [key, sha256(value)] as const);
  // kubectl keeps a copy of the whole Secret in an annotation.
  const annotations = { ...live.metadata.annotations, "kubectl.kubernetes.io/last-applied-configuration": undefined };
  return { ...live, metadata: { ...live.metadata, annotations }, data: Object.fromEntries(data) };
}
