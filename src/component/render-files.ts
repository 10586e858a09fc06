import type * as pulumi from "@pulumi/pulumi";
import { InvalidArguments, readConfig } from "../args/read-config";
import type { FluxBootstrapArgs } from "../args/types/flux-bootstrap";
import { parseRelease } from "../flux/release/parse";
import { renderInstall } from "../flux/render/install";
import { defaultFiles } from "../flux/render/managed-files";

/**
 * The files that `FluxBootstrap` would commit to a repository that has none of them, by their paths. It is pure: no
 * engine, network or disk.
 *
 * `args` are the component's, as plain values; no cluster and no credentials are needed. `release` holds the files of an
 * unpacked `manifests.tar.gz` by name, or the output of `flux install --export` under any name.
 */
export function renderFiles(
  args: pulumi.Unwrap<FluxBootstrapArgs>,
  release: Record<string, string>,
): Record<string, string> {
  const subject = "renderFiles";
  const config = readConfig({ ...args, manifests: "release" }, { subject, offline: true });
  if (config.source.kind !== "GitRepository")
    throw new InvalidArguments(subject, ["oci: needs no files; remove it, or do not render"]);
  const parsed = parseRelease(release, config.components);
  const version = parsed.version ?? config.version;
  if (version === undefined || version !== (config.version ?? version)) {
    throw new InvalidArguments(subject, [
      `version: must be the release's own, ${version ?? "which its files do not state"}`,
    ]);
  }
  return defaultFiles(renderInstall(config, { ...parsed, version }).managedFiles);
}
