/** The keys of a GitRepository's or an OCIRepository's `spec.ref`, in source-controller's order of precedence. */
const KEYS = ["commit", "name", "digest", "semver", "tag", "branch"] as const;

export type Reference = Partial<Record<(typeof KEYS)[number], string>>;

/** The member of `ref` that Flux follows, such as `tag v1.4.0`. */
export function describeReference(ref: Reference = {}): string {
  const key = KEYS.find((candidate) => ref[candidate]);
  return key === undefined ? "default reference" : `${key} ${ref[key] ?? ""}`;
}

/** Describes each setting with which a source's `spec` fetches something else than `ref` at `url`. */
export function referenceMismatches(
  spec: { url?: string; ref?: Reference } | undefined,
  url: string,
  ref: Reference,
): string[] {
  const followed = describeReference(spec?.ref);
  return [
    ...(spec?.url === url ? [] : [`the URL ${spec?.url ?? ""}`]),
    ...(followed === describeReference(ref) ? [] : [`the ${followed}`]),
  ];
}
