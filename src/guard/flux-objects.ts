import { comparableSourceSpec } from "../flux/build/specs";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { sourcesOf } from "../flux/model/source-chain";
import { variableSourcesOf } from "../flux/model/variables";
import { LiveObjects } from "../flux/operations/live-objects";
import type { KubeClient } from "../kube/client";
import { idOf } from "../kube/object";
import { cached } from "../lib/batch";
import { digest } from "../lib/digest";

/** Every Kustomization, HelmRelease and source in the cluster at one moment, and what each one reads. */
export class FluxObjects {
  private readonly byId: ReadonlyMap<string, FluxObject>;
  private readonly digests = new Map<FluxObject, string>();

  private constructor(
    readonly all: readonly FluxObject[],
    /** The resource version of each ConfigMap and Secret that holds variables, by `idOf`. */
    private readonly variables: ReadonlyMap<string, string | undefined>,
  ) {
    this.byId = new Map(all.map((live) => [idOf(live), live]));
  }

  static async read(cluster: KubeClient): Promise<FluxObjects> {
    const all = (await Promise.all(Object.values(FLUX_KINDS).map((kind) => cluster.list<FluxObject>(kind)))).flat();
    const variables = await new LiveObjects(cluster).getAll(all.flatMap(variableSourcesOf));
    return new FluxObjects(all, new Map(variables.map((live) => [idOf(live), live.metadata.resourceVersion])));
  }

  get kustomizations(): FluxObject[] {
    return this.all.filter(({ kind }) => kind === FLUX_KINDS.kustomization.kind);
  }

  get(id: string): FluxObject | undefined {
    return this.byId.get(id);
  }

  sourcesOf(live: FluxObject): FluxObject[] {
    return sourcesOf(live).flatMap((ref) => this.get(idOf(ref)) ?? []);
  }

  /** A digest of all that decides what the object builds or fetches, apart from what people push to a repository. */
  settingsOf(live: FluxObject): string {
    return cached(this.digests, live, () => {
      // Set first, so that a cycle ends.
      this.digests.set(live, "");
      return digest([
        comparableSourceSpec(live.spec),
        variableSourcesOf(live).map((ref) => this.variables.get(idOf(ref))),
        this.sourcesOf(live).map((source) => this.settingsOf(source)),
      ]);
    });
  }
}
