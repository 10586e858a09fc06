import type { Kustomize } from "../../flux/build/generate";
import { type Patch, withTarget } from "../../flux/render/patch";
import { isKind, KINDS } from "../../kube/live";
import type { Manifest, ObjectRef } from "../../kube/object";
import { type Json, objectsAt } from "../../lib/json";
import { invalidEntry } from "../entry";

export interface PostRenderer {
  readonly kustomize?: { readonly patches?: readonly Patch[]; readonly images?: readonly Json[] };
}

export async function postRender(
  objects: readonly Manifest[],
  renderers: readonly PostRenderer[],
  kustomize: Kustomize,
  entry: ObjectRef,
): Promise<readonly Manifest[]> {
  // Kustomize reads from disk, where a killed run would leave the values of the chart's Secrets.
  const hidden = new Map<string, string>();
  const hide = (value: string): string => {
    const token = `hidden-value-${hidden.size}`;
    hidden.set(token, value);
    return token;
  };
  let result: readonly Manifest[] = objects.map((object) => mapSecretValues(object, hide));
  for (const { kustomize: { patches = [], images } = {} } of renderers) {
    const files = {
      "rendered.yaml": result.map((object) => JSON.stringify(object)).join("\n---\n"),
      // The provider has given each object a namespace, which a patch that was written for the template may lack.
      "kustomization.yaml": JSON.stringify({ resources: ["rendered.yaml"], patches: patches.map(withTarget), images }),
    };
    const built = await kustomize(files, "");
    if (!built.objects) throw invalidEntry(entry, "has postRenderers that fail", [built.error ?? ""]);
    result = built.objects;
  }
  return result.map((object) => mapSecretValues(object, (value) => hidden.get(value) ?? value));
}

function mapSecretValues(object: Manifest, map: (value: string) => string): Manifest {
  if (!isKind(KINDS.secret, object)) return object;
  const secret = structuredClone(object);
  for (const data of [...objectsAt(secret, "data"), ...objectsAt(secret, "stringData")])
    for (const [key, value] of Object.entries(data)) if (typeof value === "string") data[key] = map(value);
  return secret;
}
