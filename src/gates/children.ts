import { buildsFrom } from "../flux/model/install-ref";
import { FLUX_KINDS, type FluxObject } from "../flux/model/kinds";
import { sourceChain } from "../flux/model/source-chain";
import type { KubeClient } from "../kube/client";
import { idOf, type ObjectRef } from "../kube/object";
import { cached } from "../lib/batch";
import type { Symptom } from "./diagnosis/symptoms";
import { anyRevision, Reconciliation, type RevisionCheck } from "./reconciliation";

/**
 * Waits for the objects in `waitFor`. One that gets our files through an ArtifactGenerator or an `include` reports a
 * revision that cannot be compared with ours. So Flux reconciles each object on the way in order, and the child last.
 */
export class Children {
  private readonly children: readonly Reconciliation[];
  /** The GitRepositories and ArtifactGenerators between our source and the children, by `idOf`. */
  private readonly links = new Map<string, Reconciliation>();
  private readonly reconciledLinks = new Set<string>();
  /** The source of each child whose links have reconciled, and the generation at which the child named the source. */
  private readonly requested = new Map<Reconciliation, { generation?: number; source: ObjectRef }>();

  constructor(
    private readonly cluster: KubeClient,
    private readonly source: ObjectRef,
    refs: readonly ObjectRef[],
  ) {
    this.children = refs.map((ref) => new Reconciliation(cluster, ref, "child"));
  }

  /** Why the children are not ready yet. Call it only once our source has our revision. */
  async symptoms(checkApplied: RevisionCheck): Promise<Symptom[]> {
    // Each kind is listed once for a namespace, and each link is asked to reconcile at most once in a call.
    const lists = new Map<string, Promise<FluxObject[]>>();
    const waits = new Map<string, Promise<Symptom[]>>();
    const read = async ({ name, namespace, ...kind }: ObjectRef): Promise<FluxObject | undefined> => {
      const listed = await cached(lists, `${kind.kind}/${namespace ?? ""}`, () =>
        this.cluster.list<FluxObject>(kind, { namespace }),
      );
      return listed.find(({ metadata }) => metadata.name === name);
    };

    const symptomsOf = async (child: Reconciliation): Promise<Symptom[]> => {
      await child.refresh(read);
      const { live } = child;
      if (!live || buildsFrom(live, this.source)) return child.symptoms(checkApplied);

      const { generation } = live.metadata;
      if (this.requested.get(child)?.generation !== generation) {
        const chain = await sourceChain(live, this.source, read);
        const source = chain.at(-1);
        if (!source) return child.symptoms(anyRevision);
        for (const link of chain) {
          const symptoms = await cached(waits, idOf(link), async () => this.linkSymptoms(link, await read(link)));
          if (symptoms.length > 0) return symptoms;
        }
        this.requested.set(child, { generation, source });
        child.invalidate();
      }
      // The controller's cache may still hold the earlier artifact when our request arrives.
      return child.symptoms(async ({ kind, status }) => {
        const source = this.requested.get(child)?.source;
        if (!source || kind !== FLUX_KINDS.kustomization.kind) return undefined;
        const [applied, offered] = [status?.lastAppliedRevision, (await read(source))?.status?.artifact?.revision];
        return applied === offered
          ? undefined
          : `has applied ${applied ?? "nothing"}, and ${idOf(source)} has ${offered ?? "no artifact"}`;
      });
    };
    return [...new Set((await Promise.all(this.children.map(symptomsOf))).flat())];
  }

  private async linkSymptoms(ref: ObjectRef, live: FluxObject | undefined): Promise<Symptom[]> {
    const id = idOf(ref);
    // An ExternalArtifact has no controller of its own. Its generator writes it.
    if (ref.kind === FLUX_KINDS.externalArtifact.kind || this.reconciledLinks.has(id)) return [];
    const link = cached(this.links, id, () => {
      const reconciliation = new Reconciliation(this.cluster, ref, "child");
      reconciliation.invalidate();
      return reconciliation;
    });
    link.live = live;
    const symptoms = await link.symptoms(anyRevision);
    if (symptoms.length === 0) this.reconciledLinks.add(id);
    return symptoms;
  }
}
