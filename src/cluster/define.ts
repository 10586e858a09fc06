import { Failure } from "../failure";
import { APPLIED, STAMP } from "../manifests/marks";
import { idOf, type Manifest, refOf } from "../manifests/object";
import type { Cluster } from "./client";
import { annotation, condition } from "./live";

/** Applies each CRD whose own resource is about to, and throws until all are served. */
export async function define(cluster: Cluster, crds: readonly Manifest[]): Promise<void> {
  const pending = await Promise.all(crds.map((crd) => defineOne(cluster, crd)));
  const evidence = pending.flat();
  if (evidence.length === 0) return;
  throw new Failure({
    code: "crd-not-served",
    cause: `${evidence.length} of Flux's CRDs are not served yet`,
    evidence,
    remedy: "Remove the finalizers that hold one which is being deleted, or the CRD that has taken its names.",
    patience: 60,
  });
}

async function defineOne(cluster: Cluster, crd: Manifest): Promise<string[]> {
  let live = await cluster.get(refOf(crd));
  if (live?.metadata.deletionTimestamp) return [`${idOf(crd)} is being deleted`];
  if ([STAMP, APPLIED].some((mark) => annotation(live, mark) !== crd.metadata.annotations?.[mark])) {
    live = await cluster.apply(crd);
  }
  if (condition(live, "Established")?.status === "True") return [];
  const names = condition(live, "NamesAccepted");
  return [`${idOf(crd)} ${names?.status === "False" ? (names.message ?? "") : "is not established"}`];
}
