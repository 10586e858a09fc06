import { generatesKeys } from "../args/git-source";
import type { SourceState } from "../flux/sources/source";
import { idOf, type Manifest } from "../kube/object";
import { digest } from "../lib/digest";
import type { Desired } from "./inputs";
import type { PlannedObject } from "./objects";

/** What the state ConfigMap records of an update's arguments, so that the next run can tell their change from drift. */
export interface ProgramRecord {
  /** A digest of our files. */
  readonly files?: string;
  /** A short digest of each object's id. */
  readonly objects?: string;
  /** The settings of the generated keys. */
  readonly keys?: string;
}

const shortDigest = (manifest: Manifest): string => digest(idOf(manifest)).slice(0, 4);

export function filesDigest({ rendered }: Desired): string {
  // These patches depend on what Git holds, which a preview may fail to read.
  return digest({ ...rendered.managedFiles, neededPatches: undefined });
}

export function programRecord(desired: Desired, manifests: readonly Manifest[]): ProgramRecord {
  const { source } = desired.config;
  const record = { files: filesDigest(desired), objects: manifests.map(shortDigest).sort().join(" ") };
  if (source.kind !== "GitRepository" || !generatesKeys(source.access)) return record;
  const { generation, algorithm, ecdsaCurve, rsaBits, syncKeyCanWrite, pushKeyIsReadOnly } = source.keys;
  const size = { ecdsa: ` ${ecdsaCurve}`, rsa: ` ${rsaBits}` }[algorithm] ?? "";
  const rights = `${syncKeyCanWrite ? ", sync key can write" : ""}${pushKeyIsReadOnly ? ", push key is read-only" : ""}`;
  return { ...record, keys: `generation ${generation}, ${algorithm}${size}${rights}` };
}

/** Whether the last update did not have this object, so that its absence is no drift. */
export function isNewObject(manifest: Manifest, last: ProgramRecord): boolean {
  return last.objects !== undefined && !last.objects.split(" ").includes(shortDigest(manifest));
}

/** A changed token in a diff shows that something is done again. These lines say why. */
export function repairsIn(
  objects: readonly PlannedObject[],
  faults: readonly string[],
  source: SourceState | undefined,
  [last, current]: readonly [ProgramRecord, ProgramRecord],
): string[] {
  const drift = objects.flatMap(({ manifest, drift }) =>
    drift && !isNewObject(manifest, last) ? [`${idOf(manifest)} ${drift}`] : [],
  );
  const hasSameFiles = (last.files ?? current.files) === current.files;
  const { missingRef, changes = [] } = (hasSameFiles ? source : undefined) ?? {};
  return [
    ...(drift.length > 8 ? [...drift.slice(0, 6), `and so on for ${drift.length - 6} more objects`] : drift),
    ...faults,
    ...(missingRef ? [`${missingRef} does not exist`] : []),
    ...changes.map(({ path, action }) => `${path} ${action === "add" ? "is missing" : "differs"} in Git`),
  ];
}
