import type { Artifact, Checkout } from "../flux/build/artifact";
import { type KustomizationSpec, kustomizationSpec } from "../flux/build/specs";
import type { InstallRef } from "../flux/model/install-ref";
import { BUILD_KINDS, FLUX_KINDS, type FluxObject, isHelmRelease } from "../flux/model/kinds";
import { variablesIn, type VariablesObject } from "../flux/model/variables";
import { isKind, type ObjectKind } from "../kube/live";
import { idOf, type Manifest, manifestFor } from "../kube/object";
import { canonicalJson, isObject } from "../lib/json";
import { artifactOf } from "./artifacts";

/** The spec, the artifact and the variables with which a Kustomization reconciles. */
export interface BuildSettings {
  readonly id: string;
  readonly namespace?: string;
  readonly spec: KustomizationSpec;
  /** `undefined` when the source does not exist. */
  readonly artifact?: Artifact;
  /** For each entry of `substituteFrom`, the new contents, or `live` for those in the cluster. */
  readonly variables: readonly (VariablesObject | "live")[];
}

/** What this run does to our own source, root and variables. */
export interface OwnChange {
  readonly install: InstallRef;
  readonly before: Checkout;
  readonly after: Checkout;
  readonly rootSpec: KustomizationSpec;
  /** Whether the root applies itself, so that what it builds has the last word on its spec. */
  readonly managesItself?: boolean;
  /** The ConfigMap and the Secret of `variables`, where they change. */
  readonly variables?: readonly Manifest[];
}

/** An object as a Kustomization has applied it, and as the Kustomization would apply it. Either may be missing. */
export type ObjectChange = readonly [before: Manifest | undefined, after: Manifest | undefined];

/** Flux's objects as they are, and as they will be once Flux has applied our change and the `changes` that follow from it. */
export class ClusterModel {
  readonly live: ReadonlyMap<string, FluxObject>;
  readonly final: Map<string, FluxObject>;
  /** The objects that their Kustomizations drop. They stay in `final`, since they may opt out of pruning. */
  readonly dropped = new Set<string>();
  /** The ConfigMaps and Secrets that change, by `idOf`. */
  readonly variables = new Map<string, VariablesObject>();
  private readonly liveGenerators: readonly FluxObject[];
  private readonly finalGenerators: readonly FluxObject[];

  constructor(
    objects: readonly FluxObject[],
    readonly own: OwnChange,
    changes: readonly ObjectChange[],
  ) {
    this.live = new Map(objects.map((object) => [idOf(object), object]));
    this.final = new Map(this.live);
    const root = { ...manifestFor(own.install.root), spec: own.rootSpec };
    this.final.set(idOf(root), root);
    // An object that one Kustomization drops and another one applies stays.
    for (const [before, after] of changes) if (before && !after) this.drop(before);
    for (const [before, after] of changes) {
      const isIgnored = !after || (idOf(after) === idOf(root) && !own.managesItself);
      if (!isIgnored && canonicalJson([before]) !== canonicalJson([after])) this.put(before, after);
    }
    for (const object of own.variables ?? []) this.put(undefined, object);

    const isGenerator = ({ kind }: FluxObject): boolean => kind === FLUX_KINDS.artifactGenerator.kind;
    this.liveGenerators = objects.filter(isGenerator);
    // The live generators stay in the list, since an artifact that its generator drops only stops changing.
    this.finalGenerators = [...this.liveGenerators, ...[...this.final.values()].filter(isGenerator)];
  }

  get kustomizations(): FluxObject[] {
    return [...this.final.values()].filter(({ kind }) => kind === FLUX_KINDS.kustomization.kind);
  }

  /** With `revision`, our source is at that revision and not at its tip. */
  presentSettings(live: FluxObject, revision = this.own.before.revision): BuildSettings {
    const own = { id: idOf(this.own.install.source), checkout: { ...this.own.before, revision } };
    const spec = kustomizationSpec(live.spec);
    const { namespace } = live.metadata;
    const sources = { objects: this.live, generators: this.liveGenerators, own, afterOurCommit: false };
    const variables = (spec.postBuild?.substituteFrom ?? []).map(() => "live" as const);
    return { id: idOf(live), namespace, spec, artifact: artifactOf(spec.sourceRef, namespace, sources), variables };
  }

  /** With `revision`, our commit is made on that revision and not on the tip. */
  finalSettings(object: FluxObject, revision?: string): BuildSettings {
    const own = { id: idOf(this.own.install.source), checkout: { ...this.own.after, revision } };
    const spec = kustomizationSpec(object.spec);
    const { namespace } = object.metadata;
    const sources = { objects: this.final, generators: this.finalGenerators, own, afterOurCommit: true };
    const variables = (spec.postBuild?.substituteFrom ?? []).map(
      ({ kind, name }) => this.variables.get(idOf({ apiVersion: "v1", kind, name, namespace })) ?? "live",
    );
    return { id: idOf(object), namespace, spec, artifact: artifactOf(spec.sourceRef, namespace, sources), variables };
  }

  private drop(object: Manifest): void {
    this.dropped.add(idOf(object));
    if (holdsVariables(object)) this.variables.set(idOf(object), "missing");
  }

  private put(before: Manifest | undefined, after: Manifest): void {
    const id = idOf(after);
    this.dropped.delete(id);
    if (holdsVariables(after)) this.variables.set(id, variablesIn(after));
    if (!isBuildKind(after) && !isHelmRelease(after)) return;
    // A field that Flux did not apply belongs to another field manager, and stays.
    const applied = before && isObject(before.spec) ? Object.keys(before.spec) : undefined;
    const kept = Object.entries(this.live.get(id)?.spec ?? {}).filter(([name]) => applied && !applied.includes(name));
    this.final.set(id, { ...after, spec: { ...Object.fromEntries(kept), ...(after.spec as object) } });
  }
}

const holdsVariables = ({ apiVersion, kind }: Manifest): boolean =>
  apiVersion === "v1" && (kind === "ConfigMap" || kind === "Secret");

export function isBuildKind(object: ObjectKind): boolean {
  return BUILD_KINDS.some((kind) => isKind(kind, object));
}
