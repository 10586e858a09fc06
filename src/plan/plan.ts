import type { BuiltEntries } from "../before-flux/entry";
import { entryFaults } from "../before-flux/plan";
import { handEditWarnings } from "../flux-folder/hand-edits";
import { type Controller, controllersIn } from "../flux/model/controllers";
import { type CrdVersions, crdVersionsOf, droppedVersions } from "../flux/model/crd-versions";
import { RECONCILE, REPLACE_TOKEN } from "../flux/model/metadata";
import type { OwnObjects } from "../flux/model/own-objects";
import { describeReference } from "../flux/model/reference";
import { stateConfigMapRef, storedData, storedIn } from "../flux/model/stored";
import { planGuard, type PlannedGuard, standingGuardWarnings, unguardedSince } from "../guard/plan";
import { annotation } from "../kube/live";
import { idOf, type Manifest, manifestFor, refOf } from "../kube/object";
import type { PinnedClusterAccess } from "../kube/pinned-context";
import { digest } from "../lib/digest";
import type { Problem } from "../lib/failure";
import { canonicalJson } from "../lib/json";
import { orUnknown } from "../lib/unknown";
import { renderNotifications } from "../notifications/render";
import { decidePruning } from "../prune/consent";
import type { SourceState } from "../sources/source";
import { isVariables, renderVariables } from "../variables/render";
import { health } from "./health";
import { type Desired, liveCrds, liveObject, type Observed, type ReadResult, storedOf } from "./inputs";
import { isLastApplied, type PlannedObject, planObject, reannotatedAccounts } from "./objects";
import { missingShards, type PlannedPrerequisites, planPrerequisites } from "./prerequisites";
import { refusals } from "./refusals";
import { removals } from "./removals";
import { programRecord, repairsIn } from "./repairs";
import { keepsRevision, outdatedSource } from "./revision";
import { summarize } from "./summary";

/** All that `register` needs to know. */
export interface Plan {
  /** How the steps reach the cluster. */
  readonly cluster: PinnedClusterAccess;
  /** The stack that has claimed the install. The claim may be taken from no other. */
  readonly takeOverFrom?: string;
  readonly objects: readonly PlannedObject[];
  /** Our ConfigMap with the Flux version and the rerun tokens. The teardown adds its claim. */
  readonly stateConfigMap: PlannedObject;
  readonly controllers: readonly Controller[];
  readonly prerequisites: PlannedPrerequisites;
  readonly beforeFlux: BuiltEntries;
  readonly ownObjects: OwnObjects;
  readonly crdVersions: CrdVersions;
  readonly guard?: PlannedGuard;
  /** The service accounts whose live annotations this update changes. */
  readonly reannotatedAccounts: readonly string[];
  /**
   * The teardown runs again when `claim` changes, and all four phases when `phases` does. The commit phase then pushes or
   * resolves only for a new `source`, and records the readers only for new `variables`.
   */
  readonly rerunTokens: Readonly<Record<"claim" | "phases" | "source" | "variables", string>>;
  /** Set when a preview failed to read a live object. Pulumi then keeps the rerun tokens that the state holds. */
  readonly unreadable: boolean;
  /** What a preview opens with. */
  readonly summary: string;
  /** The same for a pull request, whose readers may not be meant to know the cluster's address. */
  readonly publicSummary: string;
  readonly messages: readonly { readonly level: "info" | "warn"; readonly text: string }[];
}

export interface Refused {
  readonly refusals: readonly [Problem, ...Problem[]];
  readonly warnings: readonly string[];
}

const DRAIN_WARNING =
  "With destroy.drain, a destroy will delete the workloads that Flux has deployed, with their data. So will removing this component from the program.";

/** Decides what to refuse, what to apply and whether the phases run again. It reads and writes nothing. */
export function plan(desired: Desired, observed: Observed): Plan | Refused {
  const { config, rendered, newToken } = desired;
  const cluster = observed.cluster.state;
  const { faults: unhealthy = [], warnings = [] } = cluster ? health(cluster, config, rendered.version) : {};
  const faults = [
    ...unhealthy,
    ...missingShards(observed),
    ...outdatedSource(config, observed),
    ...entryFaults(config, observed),
    ...(observed.webhookFault === undefined ? [] : [observed.webhookFault]),
  ];
  const objects = planObjects(desired, observed, faults.length === 0 && holdsOurFiles(observed.source));
  const manifests = objects.map(({ manifest }) => manifest);
  const crdVersions = crdVersionsOf(rendered.objects);
  const { problems: refused = [], warnings: unusedConsent = [] } = cluster
    ? refusals({ ...desired, observed, cluster, manifests, crdVersions })
    : {};
  const guardState = cluster && {
    isAvailable: cluster.servesPolicies,
    stands: cluster.guardedRuns !== undefined,
    since: unguardedSince(desired, cluster),
  };
  const pruning = guardState && observed.pruneProof && decidePruning(desired, observed.pruneProof, guardState);
  const [refusal, ...others] = [...refused, ...(pruning?.refusals ?? [])];
  if (refusal) return { refusals: [refusal, ...others], warnings: standingGuardWarnings(desired, cluster) };

  const configMapRef = stateConfigMapRef(config.namespace);
  const configMap = cluster && liveObject(cluster, configMapRef);
  const stored = storedIn(configMap);
  const ownObjects = ownObjectsOf(desired, manifests);
  const { toRemove = [], kept = [] } = cluster ? removals(desired, cluster, manifests, ownObjects) : {};
  const ownsClaim = stored.holder === desired.owner.urn && stored.owner === desired.owner.stack;
  // The teardown undoes an unfinished drain when it claims the install again.
  const keepsClaim = ownsClaim && stored.drain === undefined;

  /** Keeps the stored token while there is nothing to do. */
  const token = (storedToken: string | undefined, keep: boolean): string =>
    orUnknown(cluster && (keep && storedToken !== undefined ? storedToken : newToken));
  const commitToken = token(stored.git, holdsOurFiles(observed.source));
  const needsMigration = cluster && liveCrds(cluster).some((crd) => droppedVersions(crd, crdVersions).length > 0);
  const guard = planGuard(desired, observed, manifests, pruning);
  // The sync gate lifts the guard. A preview that lacks a value for the proof cannot tell whether there will be one.
  const mayGuard = guard !== undefined || (!observed.pruneProof && !observed.source.problem);
  const healthToken = token(
    stored.health,
    faults.length === 0 && toRemove.length === 0 && !mayGuard && !needsMigration,
  );
  const { revision, warnings: sourceWarnings = [] } = observed.source.state ?? {};
  const isResolved = holdsOurFiles(observed.source) && keepsRevision(config, observed, objects);
  // This token is the revision that the prune proof has read, where there is one.
  const revisionToken = orUnknown(cluster && ((isResolved ? stored.revision : undefined) ?? revision ?? newToken));
  const sourceToken = config.source.ref ? revisionToken : commitToken;
  const claimToken = token(stored.claimStamp, keepsClaim);
  const unreadable = observed.cluster.problem !== undefined || (cluster?.unreadable.length ?? 0) > 0;

  const isFirstRun = stored.git === undefined;
  const record = programRecord(desired, objects);
  const records = [stored, record] as const;
  const repairs = isFirstRun ? [] : repairsIn(objects, faults, observed.source.state, records);
  return {
    cluster: { ...config.cluster, pinned: observed.pinnedContext },
    takeOverFrom: stored.owner,
    objects,
    stateConfigMap: {
      manifest: {
        ...manifestFor(configMapRef),
        data: storedData({
          ...record,
          git: commitToken,
          health: healthToken,
          revision: config.source.ref && revisionToken,
        }),
      },
      liveAnnotations: { [REPLACE_TOKEN]: token(annotation(configMap, REPLACE_TOKEN), true) },
      unreadable,
    },
    controllers: controllersIn(manifests),
    prerequisites: planPrerequisites(observed, manifests),
    beforeFlux: observed.beforeFlux ?? { entries: [], secrets: [] },
    ownObjects,
    crdVersions,
    guard,
    reannotatedAccounts: cluster ? reannotatedAccounts(cluster, manifests) : [],
    rerunTokens: {
      claim: claimToken,
      phases: digest([
        annotationsOf(objects),
        healthToken,
        sourceToken,
        claimToken,
        ownObjects,
        config.waitFor,
        ...config.beforeFlux,
      ]),
      source: sourceToken,
      variables: digest(annotationsOf(objects.filter(({ manifest }) => isVariables(config, manifest)))),
    },
    unreadable,
    ...summarize({ desired, observed, objects, crdVersions, records, pruning }),
    messages: [
      ...(pruning?.messages ?? []),
      ...[
        ...standingGuardWarnings(desired, cluster),
        ...warnings,
        ...unusedConsent,
        ...sourceWarnings,
        ...kept,
        ...handEditWarnings(config, observed, manifests),
      ].map((text) => ({
        level: "warn" as const,
        text,
      })),
      ...(config.destroy.drain && stored.destroy === undefined
        ? [{ level: "warn" as const, text: DRAIN_WARNING }]
        : []),
      ...(revision
        ? [{ level: "info" as const, text: `The ${describeReference(config.source.ref)} is ${revision}` }]
        : []),
      ...listMessage("To be repaired:", repairs),
      ...listMessage("To be removed:", toRemove),
    ],
  };
}

function annotationsOf(objects: readonly PlannedObject[]): string[] {
  return objects.map(({ liveAnnotations }) => canonicalJson(liveAnnotations)).sort();
}

function listMessage(heading: string, lines: readonly string[]): Plan["messages"] {
  return lines.length > 0 ? [{ level: "info", text: [heading, ...lines].join("\n  ") }] : [];
}

function planObjects(
  { config, rendered, secrets, newToken }: Desired,
  observed: Observed,
  fluxAgrees: boolean,
): PlannedObject[] {
  const { cluster, source, patchedObjects, secretStrings } = observed;
  const patchesUnknown = (manifest: Manifest): boolean => {
    if (!patchedObjects) return true;
    if (config.source.ref || (source.state ?? source.problem)) return false;
    // A source that cannot be read yet may hold patches, but not for an object that we last applied without them.
    return !cluster.state || !isLastApplied(liveObject(cluster.state, refOf(manifest)), manifest);
  };
  const planOne = (manifest: Manifest, unknown: boolean): PlannedObject => {
    const unreadable = cluster.problem !== undefined || cluster.state?.unreadable.includes(idOf(manifest));
    return {
      ...planObject(manifest, unreadable ? undefined : cluster.state, {
        newToken,
        patchesUnknown: unknown,
        fluxAgrees,
        secrets: [...config.secretValues, ...(secretStrings ?? [])],
      }),
      unreadable,
      secretStrings,
    };
  };
  const lastDeleted = source.state || config.source.ref ? [] : (storedOf(cluster.state, config).deleted ?? []);
  const kept = (patchedObjects ?? rendered.objects).filter((manifest) => !lastDeleted.includes(idOf(manifest)));
  const owned = config.source.ref ? kept.map(skippedByFlux) : kept;
  return [
    ...owned.map((manifest) => planOne(manifest, patchesUnknown(manifest))),
    ...[...secrets, ...renderVariables(config), ...renderNotifications(config)].map((manifest) =>
      planOne(manifest, false),
    ),
  ];
}

/**
 * Pulumi alone manages the object, whatever copy of it a tag or an artifact holds. Flux honours the label as it does the annotation,
 * which the commit phase sets and the sync gate removes.
 */
function skippedByFlux({ metadata, ...manifest }: Manifest): Manifest {
  return { ...manifest, metadata: { ...metadata, labels: { ...metadata.labels, [RECONCILE]: "disabled" } } };
}

/** A preview that failed to read the source assumes that nothing has changed there. */
function holdsOurFiles({ state, problem }: ReadResult<SourceState>): boolean {
  return state ? state.missingRef === undefined && state.changes.length === 0 : problem !== undefined;
}

function ownObjectsOf({ config, secrets }: Desired, manifests: readonly Manifest[]): OwnObjects {
  const { source, imagePull, decryption } = config.secretNames;
  const userProvidedSecrets = [source, imagePull, decryption]
    .filter((name) => name !== undefined)
    .filter((name) => !secrets.some(({ metadata }) => metadata.name === name));
  return { namespace: config.namespace, refs: manifests.map(refOf), userProvidedSecrets };
}
