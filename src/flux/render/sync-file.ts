import { isCollection, isNode, parseDocument } from "yaml";
import { idOf, type Manifest } from "../../kube/object";
import { objectsIn } from "../../kube/parse-manifests";
import { canonicalJson, isObject, type Json, objectsAt, valueAt } from "../../lib/json";
import type { TextFile } from "../build/kustomization";
import { FLUX_KINDS } from "../model/kinds";
import { samePath } from "../model/paths";
import { describeReference } from "../model/reference";
import { badGeneratedFile, documentsIn, hasOwnComment, joinDocuments, type WrittenDocument } from "./documents";
import type { ManagedFiles } from "./managed-files";

type Place = Pick<ManagedFiles, "path" | "namespace">;

/** Fields of `spec` that an argument renders only when it is set, and two that only the beta APIs had. */
const REMOVED_UNLESS_RENDERED = ["provider", "recurseSubmodules", "sparseCheckout", "gitImplementation", "validation"];

/** The text of gotk-sync.yaml with the fields that the arguments decide. Other fields, documents and comments stay. */
export function updatedSync(file: TextFile, managedFiles: Place & Pick<ManagedFiles, "sync">): string {
  const { sync } = managedFiles;
  if (file.text === "" || file.text === sync) return sync;
  const documents = documentsIn(file);
  const former = syncDocuments(documents, managedFiles);
  const missing: WrittenDocument[] = [];
  const edited = new Map<WrittenDocument, string>();
  for (const wanted of documentsIn({ path: file.path, text: sync })) {
    const { object } = wanted;
    if (!object) continue;
    const found =
      documents.find((document) => document.object && idOf(document.object) === idOf(object)) ??
      (object.kind === FLUX_KINDS.kustomization.kind ? former.root : former.source);
    if (found) edited.set(found, withDecidedFields(file, found, wanted));
    else missing.push(wanted);
  }
  if (edited.size === 0) return sync + joinDocuments(documents);

  const kept = documents.map((document) => edited.get(document) ?? document.text).join("");
  const text = missing.length === 0 ? kept : kept.replace(/\n?$/, "\n") + joinDocuments(missing);
  const isPlain = !documents.some(hasOwnComment) && canonicalJson(objectsIn(text)) === canonicalJson(objectsIn(sync));
  return text !== file.text && isPlain ? sync : text;
}

/** The text of gotk-sync.yaml without our source and root, which leaves the documents that people added. */
export function withoutSync(file: TextFile, place: Place): string {
  const documents = documentsIn(file);
  const { root, source } = syncDocuments(documents, place);
  return joinDocuments(documents.filter((document) => document !== root && document !== source));
}

/** The root Kustomization and its source, under whichever names they were written. */
function syncDocuments(
  documents: readonly WrittenDocument[],
  { path, namespace }: Place,
): { root?: WrittenDocument; source?: WrittenDocument } {
  const kustomizations = documents.filter(
    ({ object }) => object?.kind === FLUX_KINDS.kustomization.kind && object.metadata.namespace === namespace,
  );
  const buildsPath = ({ object }: WrittenDocument): boolean => {
    const found = valueAt(object, ["spec", "path"]);
    return samePath(typeof found === "string" ? found : "", path);
  };
  const root =
    kustomizations.find(buildsPath) ?? kustomizations.find(({ object }) => object?.metadata.name === namespace);
  const [{ kind, name } = {}] = objectsAt(root?.object, "spec", "sourceRef");
  const source = documents.find(
    ({ object }) =>
      object && object.kind === kind && object.metadata.name === name && object.metadata.namespace === namespace,
  );
  return { root, source };
}

function withDecidedFields(file: TextFile, found: WrittenDocument, wanted: WrittenDocument): string {
  // No argument decides `prune`, and turning it back on would let Flux delete what somebody meant to keep.
  const isDecided = (path: string[]): boolean => path.at(-1) !== "prune" || valueAt(found.object, path) === undefined;
  const followed = ({ object }: WrittenDocument): string => describeReference(objectsAt(object, "spec", "ref")[0]);
  const decided = [
    ...(followed(found) === followed(wanted) ? [] : ["branch", "tag", "semver"].map((key) => ["spec", "ref", key])),
    ...fieldsOf(wanted.object).filter(isDecided),
    ...REMOVED_UNLESS_RENDERED.map((key) => ["spec", key]),
  ];
  const differing = (object: Manifest | undefined): string[][] =>
    decided.filter((path) => canonicalJson([valueAt(object, path)]) !== canonicalJson([valueAt(wanted.object, path)]));
  const changes = differing(found.object);
  if (changes.length === 0) return found.text;

  const refusal = badGeneratedFile(file, "uses an anchor or a value of another type where an argument sets a field");
  // The failsafe schema writes each scalar back as it was spelled.
  const document = parseDocument(found.text, { schema: "failsafe", uniqueKeys: false });
  const rendered = parseDocument(wanted.text, { schema: "failsafe" });
  let text: string;
  try {
    for (const path of changes) {
      const [before, after] = [document.getIn(path, true), rendered.getIn(path, true)];
      if (isNode(before) && isNode(after) && !isCollection(after)) after.comment = before.comment;
      if (after === undefined) document.deleteIn(path);
      else document.setIn(path, after);
    }
    text = document.toString({ indentSeq: false, lineWidth: 0, flowCollectionPadding: /[{[] /.test(found.text) });
  } catch {
    throw refusal;
  }
  if (differing(objectsIn(text)[0]).length > 0) throw refusal;
  return found.text.includes("\r\n") ? text.replace(/\r?\n/g, "\r\n") : text;
}

/** The path of each value that is not a mapping. */
function fieldsOf(value: Json | undefined): string[][] {
  if (!isObject(value)) return [[]];
  return Object.entries(value).flatMap(([key, member]) => fieldsOf(member).map((path) => [key, ...path]));
}
