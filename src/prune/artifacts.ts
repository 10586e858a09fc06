import type { Artifact, Checkout, Include } from "../flux/build/artifact";
import type { CopyOperation } from "../flux/build/artifact-generator";
import { comparableSourceSpec } from "../flux/build/specs";
import type { FluxObject, SourceRef } from "../flux/model/kinds";
import { idOf } from "../kube/object";
import { matchesGlob } from "../lib/glob";

/** The sources and ArtifactGenerators of a cluster at one moment. */
export interface Sources {
  /** By `idOf`. */
  readonly objects: ReadonlyMap<string, FluxObject>;
  /** Later ones take precedence. */
  readonly generators: readonly FluxObject[];
  /** Our own source, and what it has fetched. */
  readonly own: { readonly id: string; readonly checkout: Checkout };
  /** Whether this run has published its files. */
  readonly afterOurCommit: boolean;
}

interface ArtifactGeneratorSpec {
  readonly sources?: readonly (SourceRef & { readonly alias: string })[];
  readonly artifacts?: readonly { readonly name: string; readonly copy: readonly CopyOperation[] }[];
  readonly pathPattern?: string;
}

interface IncludeSpec {
  readonly repository: { readonly name: string };
  readonly fromPath?: string;
  readonly toPath?: string;
}

/** How Flux makes the artifact that `ref` names from `namespace`. `undefined` when a source on the way does not exist. */
export function artifactOf(
  ref: SourceRef | undefined,
  namespace: string | undefined,
  sources: Sources,
  above: readonly string[] = [],
): Artifact | undefined {
  if (!ref) return undefined;
  const { kind, name, namespace: ownNamespace = namespace } = ref;
  const id = idOf({ apiVersion: "", kind, name, namespace: ownNamespace });
  if (above.includes(id)) return undefined;
  const inner = (innerRef: SourceRef): Artifact | undefined =>
    artifactOf(innerRef, ownNamespace, sources, [...above, id]);

  if (kind === "ExternalArtifact") {
    for (const { metadata, spec } of sources.generators.toReversed()) {
      const { artifacts = [], sources: aliased = [], pathPattern } = spec as ArtifactGeneratorSpec;
      const copy = artifacts.find((artifact) => matchesGlob(name, artifact.name.replace(/\{\w+\}/g, "*")))?.copy;
      if (metadata.namespace !== ownNamespace || !copy) continue;
      const resolved = aliased.map((source) => [source.alias, inner(source)] as const);
      if (!resolved.every((entry): entry is [string, Artifact] => entry[1] !== undefined)) return undefined;
      return { sources: Object.fromEntries(resolved), generator: { copy, pathPattern } };
    }
    // Another controller makes this artifact, from nothing that we know of.
    return { checkout: { kind, spec: { id } }, includes: [] };
  }

  const source = sources.objects.get(id);
  const others = source && { kind, spec: comparableSourceSpec(source.spec), afterOurCommit: sources.afterOurCommit };
  const checkout = id === sources.own.id ? sources.own.checkout : others;
  if (!checkout) return undefined;
  const includes: Include[] = [];
  for (const { repository, fromPath = "", toPath = repository.name } of (checkout.spec as { include?: IncludeSpec[] })
    .include ?? []) {
    const artifact = inner({ kind: "GitRepository", name: repository.name });
    if (!artifact) return undefined;
    includes.push({ artifact, fromPath, toPath });
  }
  return { checkout, includes };
}
