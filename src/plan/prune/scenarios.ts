import type { Artifact, Checkout } from "../../flux/build/artifact";
import { buildsFrom, type InstallRef } from "../../flux/model/install-ref";
import { BUILD_KINDS, FLUX_KINDS, type FluxObject } from "../../flux/model/kinds";
import { samePath } from "../../flux/model/paths";
import { variablesIn, type VariablesObject } from "../../flux/model/variables";
import type { ObjectKind } from "../../kube/live";
import { groupOf, idOf, type Manifest, manifestFor } from "../../kube/object";
import { cached } from "../../lib/batch";
import { canonicalJson, isObject } from "../../lib/json";
import { artifactOf, type Sources } from "./artifacts";
import { type KustomizationSpec, kustomizationSpec } from "./specs";

/**
 * One combination of a spec, an artifact and variables with which a Kustomization may reconcile. A parent and its child
 * reconcile side by side, so a child can meet the new files while it still has its old spec or its old variables.
 */
export interface Scenario {
  readonly id: string;
  readonly namespace?: string;
  readonly spec: KustomizationSpec;
  /** `undefined` when the source does not exist. */
  readonly artifact?: Artifact;
  /** For each entry of `substituteFrom`, the new contents, or `live` for those in the cluster. */
  readonly variables: readonly (VariablesObject | "live")[];
}

/** What our own source, root and variables go through in this run. */
export interface OwnChange {
  readonly install: InstallRef;
  readonly before: Checkout;
  readonly after: Checkout;
  /** False when the source has `after` only for a while, before the run's next change. */
  readonly isFinal: boolean;
  readonly rootSpec: KustomizationSpec;
  /** The ConfigMap and the Secret of `variables`, where they change. */
  readonly variables?: readonly Manifest[];
}

/** The live objects, and each version of them that the builds so far would apply. */
export class ClusterModel {
  readonly live: ReadonlyMap<string, FluxObject>;
  private readonly versions = new Map<string, FluxObject[]>();
  private readonly variables = new Map<string, VariablesObject[]>();

  constructor(
    objects: readonly FluxObject[],
    private readonly own: OwnChange,
  ) {
    this.live = new Map(objects.map((object) => [idOf(object), object]));
    this.addVersion({ ...manifestFor(own.install.root), spec: own.rootSpec });
    for (const object of own.variables ?? []) this.record(undefined, object);
  }

  /** Notes that a build would apply `after` where it has applied `before`. Either may be missing. */
  record(before: Manifest | undefined, after: Manifest | undefined): void {
    const object = after ?? before;
    if (!object || canonicalJson([before]) === canonicalJson([after])) return;
    const id = idOf(object);
    if (object.apiVersion === "v1" && (object.kind === "ConfigMap" || object.kind === "Secret")) {
      addOnce(
        cached(this.variables, id, () => []),
        after ? variablesIn(after) : "missing",
      );
    } else if (after && isBuildKind(after)) {
      // A field that Flux did not apply belongs to another field manager, and stays.
      const applied = before && isObject(before.spec) ? Object.keys(before.spec) : undefined;
      const kept = Object.entries(this.live.get(id)?.spec ?? {}).filter(([name]) => applied && !applied.includes(name));
      this.addVersion({ ...after, spec: { ...Object.fromEntries(kept), ...(after.spec as object) } });
    }
  }

  private addVersion(object: FluxObject): void {
    addOnce(
      cached(this.versions, idOf(object), () => []),
      object,
    );
  }

  /** The scenario in which a live Kustomization is now. */
  baseline({ metadata, ...live }: FluxObject, checkout = this.own.before): Scenario {
    const spec = kustomizationSpec(live.spec);
    const artifact = artifactOf(spec.sourceRef, metadata.namespace, this.sources(this.live, checkout, false));
    const variables = (spec.postBuild?.substituteFrom ?? []).map(() => "live" as const);
    return { id: idOf({ ...live, metadata }), namespace: metadata.namespace, spec, artifact, variables };
  }

  /** `scenario` as it would be if our commit were made on the revision that Flux has applied, and not on the tip. */
  onRevision(scenario: Scenario, revision: string): Scenario {
    const sources = this.sources(this.live, { ...this.own.after, revision }, true);
    return { ...scenario, artifact: artifactOf(scenario.spec.sourceRef, scenario.namespace, sources) };
  }

  /** Every scenario that is known so far. `isFinal` marks those that last when Flux has settled. */
  scenarios(): { scenario: Scenario; isFinal: boolean }[] {
    const { install, before, after, rootSpec } = this.own;
    const latest = new Map(this.live);
    for (const [id, versions] of this.versions) for (const version of versions) latest.set(id, version);
    const oldFiles = this.sources(this.live, before, false);
    // Our source has the new files first, and the other sources then get the specs that those files give them.
    const newFiles = [this.sources(this.live, after, true), this.sources(latest, after, true)];

    return [...latest].flatMap(([id, object]) => {
      if (object.kind !== FLUX_KINDS.kustomization.kind) return [];
      const live = this.live.get(id);
      const isRoot = id === idOf(install.root);
      // While its path changes, the root is suspended until the source has fetched our commit.
      const suspended = isRoot && !samePath(live?.spec?.path, rootSpec.path);
      if (suspended && !this.own.isFinal) return [];
      const versions = [...(live && !suspended ? [live] : []), ...(this.versions.get(id) ?? [])];

      const scenarios = versions.flatMap((version) => {
        const spec = kustomizationSpec(version.spec);
        // A child gets a new spec from the same artifact that holds its new files, so it never meets the old files.
        // Our variables do not come from an artifact, so they can meet the old files and the old spec.
        const meetsOurVariables =
          version === live && spec.postBuild !== undefined && Boolean(this.own.variables?.length);
        const meetsOldFiles = isRoot
          ? !suspended
          : meetsOurVariables || !buildsFrom({ ...object, spec }, install.source);
        return this.scenariosWith(object, spec, meetsOldFiles ? [oldFiles, ...newFiles] : newFiles);
      });
      // Specs, sources and variables are each listed from old to new, so the last scenario is the one that lasts.
      return scenarios.map((scenario) => ({ scenario, isFinal: this.own.isFinal && scenario === scenarios.at(-1) }));
    });
  }

  /** Combines one spec with each state of the sources and each version of its variables. */
  private scenariosWith(object: FluxObject, spec: KustomizationSpec, sourceStates: readonly Sources[]): Scenario[] {
    const { namespace } = object.metadata;
    const combinations = this.variableCombinations(spec, namespace);
    return sourceStates.flatMap((sources) => {
      const artifact = artifactOf(spec.sourceRef, namespace, sources);
      return combinations.map((variables) => ({ id: idOf(object), namespace, spec, artifact, variables }));
    });
  }

  private variableCombinations(spec: KustomizationSpec, namespace: string | undefined): Scenario["variables"][] {
    let combinations: Scenario["variables"][] = [[]];
    for (const { kind, name } of spec.postBuild?.substituteFrom ?? []) {
      const versions = [
        "live" as const,
        ...(this.variables.get(idOf({ apiVersion: "v1", kind, name, namespace })) ?? []),
      ];
      combinations = combinations.flatMap((combination) => versions.map((version) => [...combination, version]));
    }
    return combinations;
  }

  private readonly generators = new WeakMap<object, FluxObject[]>();

  private sources(objects: ReadonlyMap<string, FluxObject>, checkout: Checkout, published: boolean): Sources {
    // The live generators stay in the list, since an artifact that its generator drops only stops changing.
    const generators =
      this.generators.get(objects) ??
      [...this.live.values(), ...objects.values()].filter(({ kind }) => kind === "ArtifactGenerator");
    this.generators.set(objects, generators);
    return { objects, generators, own: { id: idOf(this.own.install.source), checkout }, published };
  }
}

export function isBuildKind({ apiVersion, kind }: ObjectKind): boolean {
  return BUILD_KINDS.some((other) => other.kind === kind && groupOf(other.apiVersion) === groupOf(apiVersion));
}

function addOnce<T>(versions: T[], version: T): void {
  if (!versions.some((other) => canonicalJson(other) === canonicalJson(version))) versions.push(version);
}
