import { Consent } from "../args/consent";
import { handEditRefusals, patchesInGit, pinnedByHand } from "../flux-folder/hand-edits";
import { type CrdVersions, droppedVersions, storageVersion } from "../flux/model/crd-versions";
import { type FluxObject, SYNC_KINDS } from "../flux/model/kinds";
import {
  appliedByUs,
  COMPONENT,
  DRAINING,
  INSTANCE,
  provablyAppliedByUs,
  SHARD_KEY,
  VERSION,
} from "../flux/model/metadata";
import { samePath } from "../flux/model/paths";
import type { Stored } from "../flux/model/stored";
import { OLDEST_FLUX } from "../flux/model/version";
import type { ClusterState } from "../flux/operations/read-cluster";
import { suspendedByUs } from "../flux/operations/self-management";
import { annotation, label, type LiveObject } from "../kube/live";
import { idOf, type Manifest, refOf } from "../kube/object";
import { hasSameNameOrServer } from "../kube/pinned-context";
import { missingRights } from "../kube/rights";
import { manualPage, type Problem } from "../lib/failure";
import { objectsAt } from "../lib/json";
import { hasUnknown } from "../lib/unknown";
import { compareVersions } from "../lib/version";
import { foreignVariables } from "../variables/plan";
import { driftedDataKey } from "./drift";
import { type Desired, liveCrds, liveObject, type Observed, storedOf } from "./inputs";
import { schemaViolations } from "./schema-violations";

interface CheckInput extends Desired {
  readonly observed: Observed;
  readonly cluster: ClusterState;
  readonly manifests: readonly Manifest[];
  readonly crdVersions: CrdVersions;
}

type Check = (input: CheckInput) => Problem[];

/** The reasons not to go ahead, apart from those that `allow` consents to, and a warning for each entry that lifts none. */
export function refusals(input: CheckInput): { problems: Problem[]; warnings: string[] } {
  const { allow } = input.config;
  const allowable: readonly string[] = Object.values(Consent);
  const all = CHECKS.flatMap((check) => check(input));
  const problems = all
    .filter(({ code }) => !allow.includes(code))
    .map((problem) => {
      if (!allowable.includes(problem.code)) return problem;
      return { ...problem, remedy: `${problem.remedy} To go ahead as it is, add "${problem.code}" to allow.` };
    });
  const unused = input.observed.source.state ? allow.filter((entry) => !all.some(({ code }) => code === entry)) : [];
  const warnings = unused.map(
    (entry) => `allow has "${entry}", which this run does not need. Remove it, or it will let a later mistake through.`,
  );
  return { problems, warnings };
}

const refuseIf = (condition: unknown, problem: Problem): Problem[] => (condition ? [problem] : []);
const stored = ({ cluster, config }: CheckInput): Stored => storedOf(cluster, config);
const root = ({ cluster, config }: CheckInput): FluxObject | undefined => cluster.objects[idOf(config.install.root)];
const deployment = ({ cluster, config }: CheckInput, name: string): LiveObject | undefined =>
  cluster.controllers.find(({ metadata }) => metadata.namespace === config.namespace && metadata.name === name);

const rights: Check = ({ cluster: { denied, server } }) => refuseIf(denied.length, missingRights(server, denied));

const currentContext: Check = ({ observed: { pinnedContext: pinned }, cluster: { context: name, server } }) => {
  if (!pinned || hasUnknown(pinned)) return [];
  return refuseIf(!hasSameNameOrServer({ name, server }, pinned), {
    code: "context-changed",
    cause: `the kubeconfig's current context is now "${name}", but this stack has used "${pinned.name}"`,
    evidence: [`${pinned.name}: ${pinned.server}`, `${name}: ${server}`],
    remedy: `Set context to "${pinned.name}", or switch back to that context. To install Flux in the other cluster, set context to "${name}".`,
  });
};

const ownership: Check = (input) => {
  const owner = stored(input).owner ?? input.owner.stack;
  return refuseIf(owner !== input.owner.stack, {
    code: Consent.OtherOwner,
    cause: `this Flux belongs to the stack ${owner}`,
    remedy: "Check kubeconfig and context. After a takeover, removing the component from that stack leaves Flux alone.",
  });
};

const foreignManager: Check = ({ manifests, cluster }) => {
  const managedBy = "app.kubernetes.io/managed-by";
  const managed = manifests.flatMap((object) => {
    const live = liveObject(cluster, refOf(object));
    const manager = appliedByUs(live) ? undefined : label(live, managedBy);
    const ours = [undefined, "flux", "pulumi", object.metadata.labels?.[managedBy]];
    const identifiesManager = ["Deployment", "CustomResourceDefinition"].includes(object.kind);
    return identifiesManager && !ours.includes(manager) ? [`${idOf(object)} is managed by ${manager ?? ""}`] : [];
  });
  return refuseIf(managed.length, {
    code: Consent.ForeignManager,
    cause: "another tool manages this Flux, and the two would undo each other",
    evidence: managed.slice(-4),
    remedy: `Stop that tool without uninstalling Flux: see ${manualPage("migrating.md")}.`,
  });
};

const foreignSecrets: Check = ({ secrets, cluster, config }) => {
  const source: FluxObject | undefined = cluster.objects[idOf(config.install.source)];
  return secrets.flatMap((object) => {
    const live = liveObject(cluster, refOf(object));
    // The Secret that Flux already fetches with is part of the install that we adopt.
    const foreign = live && !provablyAppliedByUs(live) && source?.spec?.secretRef?.name !== live.metadata.name;
    return refuseIf(foreign && !hasUnknown(object) && driftedDataKey(object, live), {
      code: Consent.ForeignSecret,
      cause: `${idOf(object)} exists with other contents, and we did not make it`,
      remedy:
        "Give ours another name, or use that one as it is by passing no credentials for it (sync.existingSecret or oci.existingSecret for the source).",
    });
  });
};

const variables: Check = ({ config, cluster }) => foreignVariables(config, cluster);

/** A provider's settings cannot be read in every language, and the steps need the same credentials as the objects. */
const unusedProvider: Check = (input) =>
  refuseIf(input.hasProvider && !input.config.cluster.kubeconfig && stored(input).owner === undefined, {
    code: "provider-unused",
    cause: `the component was given a Kubernetes provider, which it cannot use, and would install Flux into ${input.cluster.server}`,
    remedy:
      "Pass the kubeconfig that the provider has, as in `kubeconfig: cluster.kubeconfig`. " +
      'If that server is the right one, write `kubeconfig: "~/.kube/config"`.',
  });

/**
 * A destroy goes by the stored arguments, which may hold a drain even if the present ones do not. And `pulumi destroy`
 * would delete the rest of the stack, which may hold the cluster.
 */
const reinstall = (what: string, settings = ""): string =>
  `first run \`pulumi up\` with the old ${what}, and with ${settings}destroy.drain: false, since a drain would delete the workloads. ` +
  `Once that has succeeded, take the component out of the program and run \`pulumi up\`. Then put it back with the new ${what}.`;

const otherInstall: Check = ({ cluster, config }) => {
  const isKustomizeController = (live: LiveObject): boolean =>
    live.metadata.name === "kustomize-controller" && label(live, COMPONENT) !== undefined;
  const namespaces = cluster.controllers
    .filter(isKustomizeController)
    .map((live) => live.metadata.namespace ?? label(live, INSTANCE));
  return refuseIf(namespaces.length > 0 && !namespaces.includes(config.namespace), {
    code: "other-namespace",
    cause: `Flux already runs in namespace ${namespaces.join(", ")}, and two installs would share their CRDs`,
    remedy: `Set namespace to that one. To move Flux, ${reinstall("namespace", "destroy.deleteGitFiles: true and ")}`,
  });
};

const syncNames: Check = (input) => {
  const { config, cluster } = input;
  const applier = label(deployment(input, "kustomize-controller"), "kustomize.toolkit.fluxcd.io/name");
  const other = cluster.kustomizations.find(
    (live) => live.metadata.name !== config.install.root.name && (live.metadata.name === applier || appliedByUs(live)),
  );
  const source = root(input)?.spec?.sourceRef?.name ?? config.install.source.name;
  const problem = (argument: string, kind: string, name = ""): Problem => ({
    code: "sync-name",
    cause: `Flux syncs itself through the ${kind} "${name}", and would prune it, with all that it applied, for one of another name`,
    remedy: `Set ${argument} to "${name}". To rename it, ${reinstall("name")}`,
  });
  return [
    ...refuseIf(other, problem("sync.kustomizationName", "Kustomization", other?.metadata.name)),
    ...refuseIf(source !== config.install.source.name, problem("sync.name", "source", source)),
  ];
};

const path: Check = (input) => {
  const { spec, status } = root(input) ?? {};
  return refuseIf(status?.inventory && !hasUnknown(input.config.path) && !samePath(spec?.path, input.config.path), {
    code: Consent.PathChange,
    cause: `Flux syncs ${spec?.path ?? "./"}, but path is ./${input.config.path}`,
    remedy: "Set path to that. To move, first copy everything but Flux's own folder to the new path in Git.",
  });
};

const components: Check = (input) =>
  Object.entries(input.cluster.omittedComponents).flatMap(([name, objects]) =>
    refuseIf(objects.length > 0 || !appliedByUs(deployment(input, name)), {
      code: Consent.ComponentRemoval,
      cause: `${name} is ${objects.length > 0 ? "in use" : "running"}, but the arguments leave it out`,
      evidence: objects,
      remedy: "Add it to components or componentsExtra. Removing it keeps its CRDs and their objects.",
    }),
  );

const shards: Check = ({ cluster }) =>
  Object.entries(cluster.omittedShards).flatMap(([shard, objects]) =>
    refuseIf(objects.length, {
      code: Consent.ComponentRemoval,
      cause: `objects still name the shard ${shard}, and nothing would reconcile or finalize them`,
      evidence: objects,
      remedy: `Keep "${shard}" in sharding.shards until no object has it in the label ${SHARD_KEY}.`,
    }),
  );

const versions: Check = (input) => {
  const { version } = input.rendered;
  const running = label(deployment(input, "kustomize-controller"), VERSION) ?? version;
  const inGit = input.observed.source.state?.version ?? version;
  const newerInGit = compareVersions(inGit, version) > 0 && inGit !== stored(input).version;
  return [
    ...refuseIf(newerInGit, {
      code: Consent.NewerInGit,
      cause: `somebody has moved the repository to Flux ${inGit}, and we would revert it to ${version}`,
      remedy: `Set version to "${inGit}".`,
    }),
    ...refuseIf(compareVersions(running, version, 2) > 0, {
      code: Consent.Downgrade,
      cause: `the cluster runs Flux ${running}, and ${version} may not understand what that has stored`,
      remedy: `Set version to "${running}" or later.`,
    }),
    // Helm's chart puts its own version in this label, and is refused for being Helm's.
    ...refuseIf(running.startsWith("v") && compareVersions(running, OLDEST_FLUX) < 0, {
      code: Consent.OldFlux,
      cause: `the cluster runs Flux ${running}, and ${OLDEST_FLUX} is the oldest that can be adopted`,
      remedy: `With the 2.7 CLI, run \`flux migrate\`, then \`flux bootstrap\` as you did before: see ${manualPage("migrating.md")}.`,
    }),
  ];
};

const storedVersions: Check = ({ cluster, crdVersions, rendered: { version } }) => {
  const stuck = liveCrds(cluster).filter((crd) => droppedVersions(crd, crdVersions).includes(storageVersion(crd)));
  return refuseIf(stuck.length, {
    code: "stored-versions",
    cause: `Flux ${version} cannot read the API version that the cluster stores, so there is nothing to migrate to`,
    evidence: stuck.map((crd) => `${crd.metadata.name} stores ${storageVersion(crd)}`),
    remedy: "Go one minor release at a time: each run migrates the stored objects for the next.",
  });
};

const unsupportedFields: Check = ({ manifests, rendered: { version } }) => {
  const syncObjects = manifests.filter(({ kind }) => SYNC_KINDS.includes(kind));
  const evidence = syncObjects.flatMap((object) =>
    schemaViolations(object, manifests).map((text) => `${idOf(object)}: ${text}`),
  );
  return refuseIf(evidence.length, {
    code: "unsupported-field",
    cause: `the CRDs of Flux ${version} would reject the sync objects`,
    evidence,
    remedy: "Raise version, or remove the argument, patch or edit that sets the field.",
  });
};

const rootKustomization: Check = ({ observed: { source }, config }) =>
  refuseIf(source.state?.rootWithoutFlux, {
    code: Consent.RootOmitsFlux,
    cause: `${source.state?.rootWithoutFlux ?? ""} does not list ${config.namespace}, so Flux would not manage itself, or would prune itself`,
    remedy: `Add "${config.namespace}" to its resources, or set rootResources, even to [], to have it added.`,
  });

const handEdits: Check = ({ config, observed, manifests }) => [
  ...handEditRefusals(config, observed, manifests),
  ...pinnedByHand(config, observed),
  ...patchesInGit(observed),
];

const signature: Check = ({ manifests, observed, config }) => {
  const source = manifests.find((object) => idOf(object) === idOf(config.install.source));
  const verifiesHead = objectsAt(source, "spec", "verify").some(({ mode }) => mode !== "Tag");
  return refuseIf(verifiesHead && observed.source.state?.changes.length && config.source.commitsUnsigned, {
    code: "unsigned-commit",
    cause: `${idOf(config.install.source)} has spec.verify, so Flux would stop syncing at our unsigned commit`,
    remedy: "Set git.signing to a key that Flux trusts, or set git.pushBranch and merge with a signed commit.",
  });
};

const sameCluster: Check = ({ observed: { otherComponent }, cluster }) =>
  refuseIf(otherComponent, {
    code: "same-cluster",
    cause: `${otherComponent ?? ""} in this program installs Flux into ${cluster.server} too`,
    remedy: "Give each component the kubeconfig of its own cluster.",
  });

/** A suspension is often somebody's answer to an incident, and a repair would undo what they did under it. */
const suspension: Check = ({ config: { install }, cluster }) =>
  [install.source, install.root].flatMap((ref) => {
    const live = liveObject(cluster, ref);
    return refuseIf(live?.spec?.suspend && !suspendedByUs(live) && annotation(live, DRAINING) === undefined, {
      code: "suspended",
      cause: `${idOf(ref)} is suspended, so Flux would not apply this update`,
      remedy: "Find out who suspended it and why. Then run `flux resume`, and `pulumi up` again.",
    });
  });

const formerCluster: Check = ({ observed: { formerServer }, cluster }) =>
  refuseIf(formerServer, {
    code: Consent.OtherCluster,
    cause: `the kubeconfig now leads to ${cluster.server}, but this stack has used ${formerServer ?? ""}, which still answers`,
    remedy: "Restore the kubeconfig file. Flux, its key and the workloads would otherwise land in the other cluster.",
  });

const builds: Check = ({ observed }) => [...(observed.brokenBuilds ?? [])];

const CHECKS: readonly Check[] = [
  ...[currentContext, rights, ownership, foreignManager, foreignSecrets, otherInstall, syncNames],
  ...[path, components, versions, storedVersions, rootKustomization, sameCluster],
  ...[unsupportedFields, handEdits, signature, variables, shards, unusedProvider, builds],
  ...[suspension, formerCluster],
];
