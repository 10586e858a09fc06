import { randomUUID } from "node:crypto";
import type { InstallRef } from "../flux/model/install-ref";
import { inventoryEntries } from "../flux/model/inventory";
import type { FluxObject } from "../flux/model/kinds";
import { relativePath } from "../flux/model/paths";
import { decodedData } from "../flux/model/variables";
import { sameRepository } from "../git/remote";
import type { KubeClient } from "../kube/client";
import { KINDS } from "../kube/live";
import { idOf, manifestFor, type ObjectRef } from "../kube/object";
import { canonicalJson } from "../lib/json";
import type { RetryContext } from "../lib/retry";
import { allowedObjects } from "./consent";
import { enforce } from "./enforce";
import { FluxObjects } from "./flux-objects";
import { liftGuard } from "./lift";
import type { PolicySettings } from "./policy";
import { type GuardRecord, readPolicy, readRecord } from "./record";
import { guardedRunsOf, guardRef } from "./runs";

export interface GuardRequest
  extends Pick<PolicySettings, "owner" | "users">, Pick<GuardRecord, "mustApply" | "moved"> {
  readonly install: InstallRef;
  /** The digests of the last update's arguments, and of this one's. */
  readonly programs: { readonly last: string; readonly current: string };
  /** The entries of `allowPrune`, and those of Flux's own objects that the arguments remove. */
  readonly allowPrune: readonly string[];
  /** The Kustomizations that have consent to prune, or to go ahead unchecked. */
  readonly mayPrune: readonly string[];
  /** Set when this update commits files, which it does under `path`. */
  readonly commits?: { readonly path: string };
  /** The Secret of `variables`. */
  readonly secretVariables?: ObjectRef;
}

/** Raises the guard, or renews the one that an earlier update has left. Returns the reason if it is not in force. */
export async function raiseGuard(
  cluster: KubeClient,
  request: GuardRequest,
  context: RetryContext,
): Promise<string | undefined> {
  const { install, owner, users, programs, secretVariables } = request;
  const { namespace } = install;
  if ((await cluster.pathOf(guardRef(namespace))) === undefined)
    return "the cluster has no ValidatingAdmissionPolicy API";
  const [objects, policy, now, secret] = await Promise.all([
    FluxObjects.read(cluster),
    readPolicy(cluster, namespace),
    serverTime(cluster, namespace),
    secretVariables && cluster.get(secretVariables),
  ]);
  if (objects.kustomizations.length === 0) {
    await liftGuard(cluster, namespace);
    return undefined;
  }

  const earlier = policy && (await readRecord(cluster, namespace, policy));
  const earlierRuns = earlier ? guardedRunsOf(policy) : [{ program: programs.last, since: now }];
  const repeated = earlierRuns.find(({ program }) => program === programs.current);
  const runs = repeated ? earlierRuns : [...earlierRuns, { program: programs.current, since: now }];
  // After going back to the first arguments, the doubts about the later ones no longer matter.
  const doubts = repeated === earlierRuns[0] ? undefined : earlier;

  // That of a deleted Kustomization stays, so that the gate does not wait for it to be created.
  const inventories = { ...earlier?.inventories };
  for (const live of objects.kustomizations)
    inventories[idOf(live)] = union(inventories[idOf(live)], inventoryEntries(live));
  const moved = union(doubts?.moved, request.moved);
  const pruning = union(doubts?.mustApply, request.mayPrune);
  const allowed = await allowedObjects(cluster, objects, request.allowPrune, { inventories, moved }, pruning);
  const uids = allowed.flatMap(({ metadata }) => metadata.uid ?? []);
  const record = {
    policy: { namespace, owner, users, runs, since: repeated?.since ?? now, allowed: uids },
    inventories,
    settings: unchangedSettings(objects, earlier, request),
    // Consent goes by UID, which a Kustomization that does not exist lacks.
    mustApply: union(doubts?.mustApply, request.mustApply).filter(
      (id) => objects.get(id) ?? !request.allowPrune.includes(id),
    ),
    moved,
    formerSecrets: union(earlier?.formerSecrets, Object.values(secret ? decodedData(secret) : {})),
    isInherited: earlier !== undefined,
  };
  return enforce(cluster, record, context);
}

/** The settings of the objects that no update under the guard has changed, and that our commit does not reach. */
function unchangedSettings(
  objects: FluxObjects,
  earlier: GuardRecord | undefined,
  { install, commits }: GuardRequest,
): GuardRecord["settings"] {
  const ownSource = objects.get(idOf(install.source));
  const isOurRepository = ({ spec }: FluxObject): boolean =>
    sameRepository(spec?.url ?? "", ownSource?.spec?.url ?? "/");
  const buildsOurCommit = (live: FluxObject): boolean =>
    commits !== undefined &&
    !relativePath(live.spec?.path ?? "", commits.path).startsWith("..") &&
    objects.sourcesOf(live).some(isOurRepository);
  const reached = objects.kustomizations.filter(buildsOurCommit).flatMap((live) => [live, ...objects.sourcesOf(live)]);

  const settings = objects.all
    .filter((live) => !reached.includes(live))
    .map((live) => [idOf(live), objects.settingsOf(live)] as const);
  return Object.fromEntries(settings.filter(([id, digest]) => !earlier || earlier.settings[id] === digest));
}

/** The policy compares it with creation times, so this machine's clock will not do. */
async function serverTime(cluster: KubeClient, namespace: string): Promise<string> {
  const object = manifestFor({ ...KINDS.configMap, namespace, name: `flux-bootstrap-${randomUUID()}` });
  return (await cluster.apply(object, undefined, { dryRun: true })).metadata.creationTimestamp ?? "";
}

function union<T>(earlier: readonly T[] = [], current: readonly T[]): T[] {
  return [...new Map([...earlier, ...current].map((item) => [canonicalJson(item), item])).values()];
}
