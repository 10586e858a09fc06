import { idOf, type Manifest } from "../../kube/object";
import { objectsIn } from "../../kube/parse-manifests";
import { canonicalJson } from "../../lib/json";
import type { TextFile } from "../build/kustomization";
import { PART_OF_FLUX, VERSION } from "../model/metadata";
import { documentsIn, joinDocuments } from "./documents";
import { type ManagedFiles, statedVersion } from "./managed-files";

/** The text of gotk-components.yaml with our objects, followed by the documents that people added. */
export function updatedComponents(file: TextFile, { components }: Pick<ManagedFiles, "components">): string {
  if (file.text === "" || file.text === components) return components;
  const wanted = objectsIn(components);
  const wantedIds = new Set(wanted.map(idOf));
  const isOurs = (object: Manifest): boolean => wantedIds.has(idOf(object)) || isGenerated(object);
  const documents = documentsIn(file);
  const found = documents.flatMap(({ object }) => (object && isOurs(object) ? [object] : []));
  if (statedVersion(file.text) === statedVersion(components) && normalized(found) === normalized(wanted))
    return file.text;
  return components + joinDocuments(documents.filter(({ object }) => !object || !isOurs(object)));
}

/** The text of gotk-components.yaml without Flux's objects, which leaves the documents that people added. */
export function withoutComponents(file: TextFile): string {
  return joinDocuments(documentsIn(file).filter(({ object }) => !object || !isGenerated(object)));
}

export function holdsComponents({ text }: TextFile): boolean {
  return objectsIn(text).some(isGenerated);
}

/** Every release puts these labels on all its objects, so they also identify an object that a later release drops. */
function isGenerated({ metadata: { labels = {} } }: Manifest): boolean {
  return VERSION in labels && Object.entries(labels).some(([name, value]) => `${name}=${value}` === PART_OF_FLUX);
}

/** The Terraform provider writes the same objects as the CLI, but sorts the controllers and the tolerations. */
function normalized(objects: readonly Manifest[]): string {
  return objects.map(withSortedTolerations).sort().join();
}

function withSortedTolerations(object: Manifest): string {
  const sorted = JSON.stringify(object, (key, value: unknown) =>
    key === "tolerations" && Array.isArray(value) ? value.map(canonicalJson).sort() : value,
  );
  return canonicalJson(JSON.parse(sorted));
}
