import type { ProgramRecord, Stored } from "../flux/model/stored";
import { idOf, type Manifest } from "../kube/object";
import { digest } from "../lib/digest";
import type { SourceState } from "../sources/source";
import type { Desired } from "./inputs";
import type { PlannedObject } from "./objects";

const shortDigest = (manifest: Manifest): string => digest(idOf(manifest)).slice(0, 4);

export function filesDigest({ rendered }: Desired): string {
  // These patches depend on what Git holds, which a preview may fail to read.
  return digest({ ...rendered.managedFiles, neededPatches: undefined });
}

export function programRecord(desired: Desired, objects: readonly PlannedObject[]): ProgramRecord {
  const { config, rendered } = desired;
  const manifests = objects.map(({ manifest }) => manifest);
  const deleted = rendered.objects.map(idOf).filter((id) => !manifests.some((kept) => idOf(kept) === id));
  const secrets = objects.filter(({ manifest }) => manifest.kind === "Secret");
  return {
    version: rendered.version,
    files: filesDigest(desired),
    objects: manifests.map(shortDigest).sort(),
    keys: config.source.generatedKeys,
    deleted: deleted.length > 0 ? deleted : undefined,
    secrets: Object.fromEntries(secrets.map((one) => [one.manifest.metadata.name, one.liveAnnotations])),
    destroy: config.destroy.drain && "drain",
  };
}

/** Whether the last update did not have this object, so that its absence is no drift. */
export function isNewObject(manifest: Manifest, last: Stored): boolean {
  return last.objects !== undefined && !last.objects.includes(shortDigest(manifest));
}

/** A changed token in a diff shows that something is done again. These lines say why. */
export function repairsIn(
  objects: readonly PlannedObject[],
  faults: readonly string[],
  source: SourceState | undefined,
  [last, current]: readonly [Stored, ProgramRecord],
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
