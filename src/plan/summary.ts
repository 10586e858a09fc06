import { describeEntries } from "../before-flux/plan";
import { serviceAccountsIn } from "../flux/model/controllers";
import { type CrdVersions, droppedVersions } from "../flux/model/crd-versions";
import type { FluxObject } from "../flux/model/kinds";
import { APPLIED, VERSION } from "../flux/model/metadata";
import { describeReference } from "../flux/model/reference";
import type { ProgramRecord, Stored } from "../flux/model/stored";
import type { ClusterState } from "../flux/operations/read-cluster";
import { annotation, KINDS, label } from "../kube/live";
import { idOf, type Manifest, refOf } from "../kube/object";
import { type Json, objectsAt } from "../lib/json";
import { redact } from "../lib/redact";
import { showUnknowns } from "../lib/unknown";
import type { PruneDecision } from "../prune/consent";
import { changesField } from "./drift";
import { type Desired, liveCrds, liveObject, type Observed } from "./inputs";
import { type PlannedObject, reannotatedAccounts } from "./objects";
import { isNewObject } from "./repairs";

export interface SummaryInput {
  readonly desired: Desired;
  readonly observed: Observed;
  readonly objects: readonly PlannedObject[];
  readonly crdVersions: CrdVersions;
  readonly records: readonly [last: Stored, current: ProgramRecord];
  readonly pruning?: PruneDecision;
}

const MAX_DIFF_LINES = 150;

/** What a reviewer needs to know about a preview, in a few lines. Drift is listed apart from this. */
export function summarize(input: SummaryInput): Record<"summary" | "publicSummary", string> {
  const { desired, observed, objects, records } = input;
  const { install } = desired.config;
  const cluster = observed.cluster.state;
  const live = (manifest: Manifest): FluxObject | undefined => cluster && liveObject(cluster, refOf(manifest));
  const manifests = objects.map(({ manifest }) => manifest);
  const [source, root] = [install.source, install.root].map((ref) => manifests.find((one) => idOf(one) === idOf(ref)));
  const field = (manifest: Manifest | undefined, read: (object: FluxObject) => string | undefined): string[] => {
    const found = manifest && live(manifest);
    return manifest ? [change(found && read(found), read(manifest) ?? "")] : [];
  };
  const controller = cluster?.controllers.find(({ metadata }) => metadata.namespace === install.namespace);
  const [{ keys: lastKeys }, { keys }] = records;

  const sections: Record<string, readonly string[]> = {
    Cluster: cluster?.server && records[0].files === undefined ? [`${cluster.server}, which is new to this stack`] : [],
    Flux: [change(label(controller, VERSION), desired.rendered.version)],
    Source: field(source, ({ spec }) => spec?.url),
    Reference: field(source, ({ spec }) => describeReference(spec?.ref)),
    Path: field(root, ({ spec }) => spec?.path),
    Images: manifests.flatMap((manifest) => changedImages(manifest, live(manifest))),
    ...(cluster
      ? {
          "API versions that go away": droppedApiVersions(cluster, input.crdVersions),
          "Objects that are added": controller
            ? manifests.filter((one) => !live(one) && (!records[0].objects || isNewObject(one, records[0]))).map(idOf)
            : [],
          "Pods that restart": restarts(objects, cluster),
          "Keys that rotate": lastKeys && keys && lastKeys !== keys ? [change(lastKeys, keys)] : [],
          "Secrets that change": objects
            .filter((one) => isChangedSecret(one, live(one.manifest)))
            .map(({ manifest }) => manifest.metadata.name),
        }
      : { "Restarts, keys and API versions": ["not checked, because the cluster was not read"] }),
    "Before Flux": desired.config.beforeFlux.length > 0 ? describeEntries(observed) : [],
    Pruning: [pruneVerdict(input)],
    "Changes in Git": desired.config.source.ref ? [] : gitChanges(observed),
  };
  const { secretValues, variables } = desired.config;
  const secrets = [...secretValues, ...(observed.secretStrings ?? []), ...Object.values(variables?.secrets ?? {})];
  const [summary = "", publicSummary = ""] = [sections, { ...sections, Cluster: [] }].map((shown) =>
    redact(textOf(shown), secrets),
  );
  return { summary, publicSummary };
}

function textOf(sections: Record<string, readonly string[]>): string {
  const lines = Object.entries(sections).flatMap(([heading, items]) => {
    if (items.length <= 1) return items.map((item) => `${heading}: ${item}`);
    return [`${heading}:`, ...items.map((item) => `  ${item}`)];
  });
  return showUnknowns(["Summary:", ...lines].join("\n  "));
}

function change(from: string | undefined, to: string): string {
  return from === undefined || from === to ? to : `${from} => ${to}`;
}

function changedImages(manifest: Manifest, live: FluxObject | undefined): string[] {
  const imagesOf = (object: unknown): (string | undefined)[] =>
    objectsAt(object as Json, "spec", "template", "spec", "containers").map(({ image }) =>
      typeof image === "string" ? image : undefined,
    );
  const running = imagesOf(live);
  return imagesOf(manifest).flatMap((image = "", index) => {
    const [from, repository] = [running[index], image.replace(/[^:]*$/, "")];
    if (image === from) return [];
    return change(from, repository && from?.startsWith(repository) ? image.slice(repository.length) : image);
  });
}

function droppedApiVersions(cluster: ClusterState, crdVersions: CrdVersions): string[] {
  return liveCrds(cluster).flatMap((crd) =>
    droppedVersions(crd, crdVersions).map((version) => {
      const count = cluster.objectsByDroppedVersion?.[crd.metadata.name]?.[version];
      const users = count === undefined ? "its objects could not be counted" : `objects that use it: ${count}`;
      return `${crd.spec?.names?.kind ?? ""} ${crd.spec?.group ?? ""}/${version}; ${users}`;
    }),
  );
}

/** A controller restarts for a new pod template, and for new annotations on its service account. */
function restarts(objects: readonly PlannedObject[], cluster: ClusterState): string[] {
  const hasNewTemplate = (name: string): boolean =>
    objects.some((planned) => {
      const { kind, metadata } = planned.manifest;
      const live =
        kind === KINDS.deployment.kind && metadata.name === name && liveObject(cluster, refOf(planned.manifest));
      return live && isAppliedAgain(planned, live) && changesField(planned.manifest, live, "spec", "template");
    });
  const manifests = objects.map(({ manifest }) => manifest);
  const reannotated = reannotatedAccounts(cluster, manifests);
  const restarting = Object.entries(serviceAccountsIn(manifests)).filter(
    ([name, account]) => hasNewTemplate(name) || reannotated.includes(account),
  );
  return restarting.length > 0 ? [restarting.map(([name]) => name).join(", ")] : [];
}

function isAppliedAgain({ liveAnnotations }: PlannedObject, live: FluxObject): boolean {
  return liveAnnotations[APPLIED] !== annotation(live, APPLIED);
}

function isChangedSecret(planned: PlannedObject, live: FluxObject | undefined): boolean {
  return live?.kind === KINDS.secret.kind && planned.drift === undefined && isAppliedAgain(planned, live);
}

function pruneVerdict({ observed, pruning }: SummaryInput): string {
  if (!pruning) return "not checked by this preview; the update checks it before it writes";
  const { consented, unchecked } = pruning;
  const predicted =
    consented > 0 ? "Flux may prune the objects under [prune], with your consent" : "Flux would prune no workload";
  const isGuarded = observed.pruneProof?.hasChanges && observed.cluster.state?.servesPolicies;
  return [
    predicted + (unchecked > 0 ? ", as far as that could be checked" : ""),
    ...(isGuarded ? ["the update raises the guard, which denies any deletion without consent"] : []),
  ].join("; ");
}

function gitChanges({ source }: Observed): string[] {
  if (!source.state) return ["not checked, because Git was not read"];
  const lines = source.state.changes.flatMap(({ path, action, diff }) => [
    `${action} ${path}`,
    ...(diff?.split("\n") ?? []).map((line) => `  ${line}`),
  ]);
  const hidden = lines.splice(MAX_DIFF_LINES).length;
  return hidden > 0 ? [...lines, `and ${hidden} more lines`] : lines;
}
