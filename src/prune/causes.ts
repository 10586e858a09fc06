import type { BuildInputs } from "../flux/build/inputs";
import { changedFields } from "../flux/build/specs";
import type { BuildSettings } from "./cluster-model";

/** The differences between a Kustomization's present and final state, as a refusal names them. */
export function causesOf(
  present: BuildSettings,
  final: BuildSettings,
  before: BuildInputs | undefined,
  after: BuildInputs | undefined,
): string[] {
  const fields = changedFields(present.spec, final.spec).map((field) => `its spec.${field} changes`);
  const variables = (final.spec.postBuild?.substituteFrom ?? []).flatMap(({ kind, name }, index) =>
    final.variables[index] === "live" ? [] : [`its variables in ${kind} ${name} change`],
  );
  // If the path changes, every file differs, and listing them would hide that cause.
  const files = before && after && present.spec.path === final.spec.path ? changedFiles(before, after) : [];
  const shown = files.length > 6 ? [...files.slice(0, 5), `${files.length - 5} more files differ`] : files;
  return [...fields, ...variables, ...shown];
}

/** Files that are gone come first, since they are the likeliest cause. */
function changedFiles({ ids: before }: BuildInputs, { ids: after }: BuildInputs): string[] {
  const paths = Object.keys(before);
  return [
    ...paths.filter((path) => !Object.hasOwn(after, path)).map((path) => `${path} is no longer part of its build`),
    ...paths
      .filter((path) => Object.hasOwn(after, path) && after[path] !== before[path])
      .map((path) => `${path} differs`),
    ...Object.keys(after)
      .filter((path) => !Object.hasOwn(before, path))
      .map((path) => `${path} is new`),
  ];
}
