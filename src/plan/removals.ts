import { leftoversIn, type OwnObjects } from "../flux/model/own-objects";
import { formerCredentialKeys } from "../flux/model/secret-keys";
import { secretsNamedIn } from "../flux/model/secret-references";
import { variableSourcesOf } from "../flux/model/variables";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf, type Manifest, refOf } from "../kube/object";
import { hasUnknown } from "../lib/unknown";
import { type Desired, liveObject } from "./inputs";

/** Names what the gates will delete as leftovers, and what they keep. Pulumi's own diff does neither. */
export function removals(
  desired: Desired,
  cluster: ClusterState,
  manifests: readonly Manifest[],
  ownObjects: OwnObjects,
): { toRemove: string[]; kept: string[] } {
  const inUse = secretsNamedIn(manifests.map(({ spec }) => spec));
  const leftovers = leftoversIn(cluster.removable, ownObjects)
    .filter(({ kind, name }) => kind !== "Secret" || !inUse.includes(name))
    .map(idOf);
  const readersOf = (id: string): string[] => [
    ...(cluster.readers[id] ?? []).filter((reader) => reader !== idOf(desired.config.install.root)),
    ...manifests.filter((object) => variableSourcesOf(object).map(idOf).includes(id)).map(idOf),
  ];
  const stillRead = leftovers.filter((id) => readersOf(id).length > 0);
  return {
    toRemove: [...leftovers.filter((id) => !stillRead.includes(id)), ...formerCredentials(desired, cluster)],
    kept: stillRead.map((id) => `${id} stays as it is while these read it: ${readersOf(id).join(", ")}`),
  };
}

function formerCredentials({ config, secrets }: Desired, cluster: ClusterState): string[] {
  const secret = secrets.find(({ metadata }) => metadata.name === config.secretNames.source);
  if (!secret || hasUnknown(secret)) return [];
  const liveKeys = Object.keys(liveObject(cluster, refOf(secret))?.data ?? {});
  return formerCredentialKeys(liveKeys, Object.keys(secret.data ?? {})).map((key) => `${key} in ${idOf(secret)}`);
}
