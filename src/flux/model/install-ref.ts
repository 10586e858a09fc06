import type { ObjectRef } from "../../kube/object";
import type { FluxObject } from "./kinds";

/** Identifies one Flux install in its cluster. */
export interface InstallRef {
  readonly namespace: string;
  /** The source that the install syncs from. */
  readonly source: ObjectRef;
  /** The root Kustomization, which applies `path` from the source. */
  readonly root: ObjectRef;
}

/** Whether a Kustomization's `sourceRef` names the given source. */
export function buildsFrom({ metadata, spec }: FluxObject, source: ObjectRef): boolean {
  const { kind, name, namespace = metadata.namespace } = spec?.sourceRef ?? {};
  return kind === source.kind && name === source.name && namespace === source.namespace;
}
