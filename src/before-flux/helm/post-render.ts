import type { Kustomize } from "../../flux/build/generate";
import { secretValues } from "../../flux/model/variables";
import { type Patch, withTarget } from "../../flux/render/patch";
import type { Manifest } from "../../kube/object";
import type { Json } from "../../lib/json";
import { invalidEntry } from "../entry";
import type { Inputs } from "../inputs";

export interface PostRenderer {
  readonly kustomize?: { readonly patches?: readonly Patch[]; readonly images?: readonly Json[] };
}

/** A shorter value could be any word of a manifest. */
const MIN_SECRET_LENGTH = 7;

export async function postRender(
  objects: readonly Manifest[],
  renderers: readonly PostRenderer[],
  kustomize: Kustomize,
  { entry, origins }: Inputs,
): Promise<readonly Manifest[]> {
  if (renderers.length === 0) return objects;
  // Kustomize reads from disk, where a killed run would leave the secrets. What a patch selects by has to stay.
  const selectors = JSON.stringify(objects.map(({ apiVersion, kind, metadata }) => [apiVersion, kind, metadata]));
  const secrets = [...new Set([...origins.secrets, ...objects.flatMap(secretValues)])]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH && !selectors.includes(secret))
    .sort((a, b) => b.length - a.length);
  const hide = (text: string): string =>
    secrets.reduce((result, secret, index) => result.replaceAll(secret, `hidden5f0c9e${index}x`), text);
  const show = (text: string): string =>
    text.replace(/hidden5f0c9e(\d+)x/g, (_, index) => secrets[Number(index)] ?? "");

  let result = mapStrings(objects, hide);
  for (const { kustomize: { patches = [], images } = {} } of mapStrings(renderers, hide)) {
    const files = {
      "rendered.yaml": result.map((object) => JSON.stringify(object)).join("\n---\n"),
      // The provider has given each object a namespace, which a patch that was written for the template may lack.
      "kustomization.yaml": JSON.stringify({ resources: ["rendered.yaml"], patches: patches.map(withTarget), images }),
    };
    const built = await kustomize(files, "");
    if (!built.objects) throw invalidEntry(entry, "has postRenderers that fail", [built.error ?? ""]);
    result = built.objects;
  }
  return mapStrings(result, show);
}

function mapStrings<T>(value: T, map: (text: string) => string): T {
  return JSON.parse(JSON.stringify(value, (_, item: unknown) => (typeof item === "string" ? map(item) : item))) as T;
}
