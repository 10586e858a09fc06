import type { Config } from "../../args/config";
import { KINDS, type ObjectKind } from "../../kube/live";
import { isManifest, type ObjectRef } from "../../kube/object";
import type { Json, JsonObject } from "../../lib/json";
import { emitYaml } from "../../lib/yaml/emit";
import { readYaml } from "../../lib/yaml/parse";
import { PART_OF_FLUX } from "../model/metadata";

// Builds kustomize patches. A `name` is a regular expression, or `*` for all of Flux's own objects of the kind.

export type PatchTarget = Partial<Record<string, string>>;

/** An entry of a kustomization's `patches`. */
export type Patch = JsonObject & { patch: string; target?: PatchTarget };

/** Without a target, kustomize wants the patch to spell out the namespace and fails when nothing matches. */
export function withTarget({ patch, target }: Patch): Patch {
  const body = target ? undefined : readYaml(patch);
  return { patch, target: isManifest(body) ? { kind: body.kind, name: body.metadata.name } : target };
}

export function mergePatch(
  { apiVersion, kind }: ObjectKind,
  name: string,
  body: JsonObject,
  metadata: JsonObject = {},
): Patch {
  const object = { apiVersion, kind, metadata: { name: /[*(]/.test(name) ? "all" : name, ...metadata }, ...body };
  return toPatch(object, targetFor(kind, name));
}

export function annotationsPatch(ref: ObjectRef, annotations: JsonObject): Patch {
  return mergePatch(ref, ref.name, {}, { annotations });
}

export function podPatch(name: string, spec: JsonObject): Patch {
  return mergePatch(KINDS.deployment, name, { spec: { template: { spec } } });
}

export function containerPatch(name: string, spec: JsonObject): Patch {
  return podPatch(name, { containers: [{ name: "manager", ...spec }] });
}

/** Appends to a controller's arguments, which a merge patch would replace whole. */
export function flagsPatch(name: string, flags: readonly string[]): Patch {
  const operations = flags.map((value) => ({ op: "add", path: "/spec/template/spec/containers/0/args/-", value }));
  return toPatch(operations, targetFor(KINDS.deployment.kind, name));
}

/** The name that selects those of `controllers` that are installed. */
export function installed({ components }: Config, controllers: readonly string[]): string {
  return `(${controllers.filter((name) => components.includes(name)).join("|")})`;
}

/** Widens the name of controllers to their shards. */
export function withShards({ sharding }: Config, name: string): string {
  return name === "*" || !sharding?.shards?.length ? name : `${name}(-(${sharding.shards.join("|")}))?`;
}

export function toPatch(body: Json, target: PatchTarget): Patch {
  return { patch: emitYaml(body).trimEnd(), target };
}

function targetFor(kind: string, name: string): PatchTarget {
  return name === "*" ? { kind, labelSelector: PART_OF_FLUX } : { kind, name };
}
