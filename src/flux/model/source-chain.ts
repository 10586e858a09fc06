import type { ObjectKind } from "../../kube/live";
import { idOf, type ObjectRef, refOf } from "../../kube/object";
import { FLUX_KINDS, type FluxObject, type SourceRef } from "./kinds";

/** The fields with which a Kustomization, a HelmRelease, a source or an ArtifactGenerator names what it reads. */
interface SourceFields {
  readonly sourceRef?: SourceRef;
  readonly chartRef?: SourceRef;
  readonly sources?: readonly SourceRef[];
  readonly include?: readonly { readonly repository: { readonly name: string } }[];
}

const { gitRepository, externalArtifact, artifactGenerator } = FLUX_KINDS;

/** The kinds that can hand on the files of another source. */
const CHAIN_KINDS: readonly ObjectKind[] = [gitRepository, externalArtifact, artifactGenerator];

/**
 * The objects through which `consumer` gets files from `source`, each after those that it reads. Empty when `consumer`
 * reads `source` directly, or not at all.
 */
export async function sourceChain(
  consumer: FluxObject,
  source: ObjectRef,
  read: (ref: ObjectRef) => Promise<FluxObject | undefined>,
): Promise<ObjectRef[]> {
  const chain: ObjectRef[] = [];
  const hasFiles = new Map([[idOf(source), true]]);

  const readsSource = async (object: FluxObject): Promise<boolean> => {
    const refs = sourcesOf(object).filter((ref) => CHAIN_KINDS.some(({ kind }) => kind === ref.kind));
    for (const ref of refs) {
      if (hasFiles.has(idOf(ref))) continue;
      // Set first, so that a cycle ends.
      hasFiles.set(idOf(ref), false);
      const live = await read(ref);
      if (!live || !(await readsSource(live))) continue;
      hasFiles.set(idOf(ref), true);
      chain.push(refOf(live));
    }
    return refs.some((ref) => hasFiles.get(idOf(ref)));
  };
  await readsSource(consumer);
  return chain;
}

/** The sources that an object reads. */
export function sourcesOf({ metadata, spec = {}, status }: FluxObject): ObjectRef[] {
  const { sourceRef, chartRef, sources = [], include = [] } = spec as SourceFields;
  const included = include.map(({ repository }): SourceRef => ({ kind: gitRepository.kind, name: repository.name }));
  const [namespace, name] = status?.helmChart?.split("/") ?? [];
  const chart = name === undefined ? undefined : { kind: FLUX_KINDS.helmChart.kind, namespace, name };
  return [sourceRef, chartRef, chart, ...sources, ...included].flatMap((ref) => {
    const kind = Object.values(FLUX_KINDS).find((entry) => entry.kind === ref?.kind);
    return ref && kind ? [{ ...kind, name: ref.name, namespace: ref.namespace ?? metadata.namespace }] : [];
  });
}
