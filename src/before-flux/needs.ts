import { kindsDefinedIn, type ServedKind } from "../kube/discovery";
import { isKind, KINDS } from "../kube/live";
import { idOf, type Manifest, type ObjectRef } from "../kube/object";
import { isObject, type Json, objectsAt, valuesUnder } from "../lib/json";
import { awaitsAdoption } from "./adoption";
import { distinctDeclarations } from "./declared";
import { type EntryObject, invalidEntry } from "./entry";
import type { Inputs } from "./inputs";

const PRIORITY_CLASS = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };

/** The keys under which a pod names an object of each kind. */
const POD_REFERENCES = [
  [KINDS.secret, /^(secretKeyRef|secretRef|secret|imagePullSecrets)$/],
  [KINDS.configMap, /^(configMapKeyRef|configMapRef|configMap)$/],
  [KINDS.serviceAccount, /^serviceAccountName$/],
  [PRIORITY_CLASS, /^priorityClassName$/],
] as const;

export interface Surroundings {
  /** The kinds that the cluster will serve when the entry's turn comes. */
  readonly kinds: readonly ServedKind[];
  /** What will be there by then: Flux's namespace, and the objects of the earlier entries. */
  readonly earlier: ReadonlySet<string>;
  /** For a HelmRelease with `install.createNamespace`. */
  readonly createdNamespace?: Manifest;
}

/** `objects`, after what they need from elsewhere: their CRDs, their namespaces, and what their pods name. */
export async function withNeeds(
  objects: readonly EntryObject[],
  inputs: Inputs,
  { kinds, earlier, createdNamespace }: Surroundings,
): Promise<EntryObject[]> {
  const { declared, live, own: ofStack } = inputs.origins;
  const manifests = objects.map(({ manifest }) => manifest);
  const served = [...kinds, ...kindsDefinedIn(manifests)];
  const unserved = manifests.filter((object) => !served.some((kind) => isKind(kind, object)));
  const crds = distinctDeclarations(declared)
    .filter(({ manifest }) => kindsDefinedIn([manifest]).some((kind) => unserved.some((one) => isKind(kind, one))))
    .map((declaration) => inputs.known(declaration));
  const allKinds = [...served, ...kindsDefinedIn(crds)];
  const scoped = objects.map((object) => withScope(object, allKinds, inputs.entry));

  const own = new Set(scoped.map(({ manifest }) => idOf(manifest)));
  const named = new Map(scoped.flatMap(({ manifest }) => namedBy(manifest)).map((ref) => [idOf(ref), ref]));
  const needed: EntryObject[] = crds.map((manifest) => ({ manifest, manager: "kustomize-controller" }));
  for (const [id, ref] of named) {
    if (own.has(id) || earlier.has(id) || ofStack.some((object) => idOf(object) === id)) continue;
    const [declaration] = declared.objects.get(id) ?? [];
    const isNamespace = ref.kind === KINDS.namespace.kind;
    // Whatever else a pod names may yet be made by a controller or by the program.
    if (!declaration && !isNamespace) continue;
    const existing = await live(ref);
    if (existing && !(declaration && awaitsAdoption(existing))) continue;
    if (declaration) needed.push({ manifest: inputs.known(declaration), manager: "kustomize-controller" });
    else if (createdNamespace?.metadata.name === ref.name)
      needed.push({ manifest: createdNamespace, manager: "helm-controller" });
    else throw inputs.missing(id);
  }
  return [...needed, ...scoped];
}

/** Templates and kustomize give a namespace to kinds that have none. */
function withScope(object: EntryObject, kinds: readonly ServedKind[], entry: ObjectRef): EntryObject {
  const { manifest } = object;
  const namespaced = kinds.find((kind) => isKind(kind, manifest))?.namespaced;
  if (namespaced && !manifest.metadata.namespace) throw invalidEntry(entry, `gives ${idOf(manifest)} no namespace`);
  if (namespaced !== false) return { ...object, lacksCrd: namespaced === undefined };
  return { ...object, manifest: { ...manifest, metadata: { ...manifest.metadata, namespace: undefined } } };
}

function namedBy(object: Manifest): ObjectRef[] {
  const { namespace } = object.metadata;
  if (!namespace) return [];
  const pod = objectsAt(object, "spec", "template", "spec");
  const references = POD_REFERENCES.flatMap(([kind, key]) =>
    (valuesUnder(pod, key) as Json[]).flat().flatMap((value) => {
      const name = isObject(value) ? !value.optional && (value.secretName ?? value.name) : value;
      return typeof name === "string" ? { ...kind, name, ...(kind !== PRIORITY_CLASS && { namespace }) } : [];
    }),
  );
  return [{ ...KINDS.namespace, name: namespace }, ...references];
}
