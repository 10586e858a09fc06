import { SYNC_KINDS } from "../flux/model/kinds";
import { COMPONENT, VERSION } from "../flux/model/metadata";
import { EXTERNAL_ARTIFACT_GATE } from "../flux/release/deployment";
import { type Field, fieldsIn, missingFrom } from "../flux/render/fields";
import { KINDS } from "../kube/live";
import { idOf, type Manifest } from "../kube/object";
import { objectsIn } from "../kube/parse-manifests";

/** A value in one of the generated files that our commit would change or remove. */
export interface OverwrittenValue {
  readonly path: string;
  /** By `idOf`. */
  readonly object: string;
  /** Absent when the whole object goes. */
  readonly field?: Field;
  /** Set when no arguments render this field with this value, so a person must have written it. */
  readonly handAdded: boolean;
}

/** No argument renders these into a file, and releases agree on them. */
const TUNED = /^spec\.replicas$|\]\.resources\./;

export function overwrittenFields(path: string, before: string, after: string): OverwrittenValue[] {
  const kept = objectsIn(after);
  const byId = new Map(kept.map((object) => [idOf(object), object]));
  const releases = new Set(kept.map(releaseOf));
  const groups = new Set(kept.map(groupOf));
  return objectsIn(before).flatMap((found): OverwrittenValue[] => {
    const object = idOf(found);
    const written = byId.get(object);
    const isUpgraded = !releases.has(releaseOf(found));
    // The arguments leave out a whole controller or all network policies, but never one object of several.
    if (!written) return groups.has(groupOf(found)) && !isUpgraded ? [{ path, object, handAdded: false }] : [];
    const names = new Set(fieldsIn(written).map(({ name }) => name));
    const overwritten = missingFrom(written, fieldsIn(found)).map((field) => {
      const isOptional = field.value === EXTERNAL_ARTIFACT_GATE || isOptionalField(found, field);
      return { path, object, field, handAdded: (!names.has(field.name) || TUNED.test(field.name)) && !isOptional };
    });
    // Releases differ in their CRDs, roles and values, but none takes a field away from a Deployment.
    return isUpgraded
      ? overwritten.filter(({ handAdded }) => handAdded && found.kind === KINDS.deployment.kind)
      : overwritten;
  });
}

const releaseOf = ({ metadata }: Manifest): string | undefined => metadata.labels?.[VERSION];

function isOptionalField({ kind }: Manifest, { name }: Field): boolean {
  return SYNC_KINDS.includes(kind) || /\.(tolerations|imagePullSecrets)\[/.test(name);
}

const groupOf = ({ kind, metadata }: Manifest): string => `${kind} ${metadata.labels?.[COMPONENT] ?? ""}`;
