import type { InstallRef } from "../flux/model/install-ref";
import type { FluxObject } from "../flux/model/kinds";
import { ownsField, provablyAppliedByUs } from "../flux/model/metadata";
import { normalizeSpecPath } from "../flux/model/paths";
import { patchStored, readStored, type Stored } from "../flux/model/stored";
import type { KubeClient } from "../kube/client";

export type SyncedFolder = NonNullable<Stored["syncedFolder"]>;

/**
 * Where Flux syncs from, if we pointed it there. After a move that failed, the arguments name another folder. The answer
 * is kept in our ConfigMap, because a destroy that is run again no longer finds the sync objects.
 */
export async function recordSyncedFolder(cluster: KubeClient, install: InstallRef): Promise<SyncedFolder | undefined> {
  const [source, root] = await Promise.all([install.source, install.root].map((ref) => cluster.get<FluxObject>(ref)));
  if (!source || !root) return (await readStored(cluster, install.namespace)).syncedFolder;
  const { url = "", ref: { branch = "" } = {} } = source.spec ?? {};
  const isOurs =
    provablyAppliedByUs(root) && ownsField(root, "spec", "path") && ownsField(source, "spec", "ref", "branch");
  const folder = isOurs ? { url, branch, path: normalizeSpecPath(root.spec?.path) } : undefined;
  await patchStored(cluster, install.namespace, { syncedFolder: folder });
  return folder;
}
