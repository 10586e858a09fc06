import { sha256 } from "../../lib/digest";
import { Failure } from "../../lib/failure";
import type { RetryContext } from "../../lib/retry";
import { compareVersions } from "../../lib/version";
import { OLDEST_FLUX } from "../model/version";
import { readCache, writeCache } from "./cache";
import { exportFromCli } from "./cli";
import { displayUrl, downloadManifests, downloadRelease } from "./download";
import { readFiles, type ReleaseFiles, unpack } from "./files";
import { parseRelease } from "./parse";
import { type Release, selectComponents } from "./release";

export interface ReleaseRequest {
  /** `vX.Y.Z` */
  readonly version?: string;
  /** Path or URL of an archive or an export, or the path of a folder. */
  readonly manifests?: string;
  readonly components: string[];
}

const GITHUB_RELEASES = "https://github.com/fluxcd/flux2/releases";

/**
 * Gets the release with the requested components. Tries, in order: `manifests`, the cache, a `flux` of that version on
 * PATH, and a download from `releases`.
 */
export async function obtainRelease(
  { version, manifests, components }: ReleaseRequest,
  context: RetryContext,
  releases: string = GITHUB_RELEASES,
): Promise<Release & { version: string }> {
  if (version !== undefined) requireSupported(version);
  const release = manifests
    ? await fromManifests(manifests.trim(), components, context)
    : await fromVersion(requireVersion(version), components, context, releases);

  if (version !== undefined && release.version !== undefined && release.version !== version) {
    throw new Failure({
      code: "version-mismatch",
      cause: `\`version\` is ${version}, but \`manifests\` was exported from Flux ${release.version}`,
      remedy: `Leave \`version\` out to install ${release.version}, or export the manifests with flux ${version}.`,
    });
  }
  const resolvedVersion = requireVersion(version ?? release.version);
  requireSupported(resolvedVersion);
  requireSameMinor(resolvedVersion, release);
  return { ...selectComponents(release, components), version: resolvedVersion };
}

async function fromManifests(location: string, components: string[], context: RetryContext): Promise<Release> {
  const files = await filesAt(location, context);
  // The files are read on every run, so an edit always takes effect. The cache only saves parsing them.
  const key = sha256(JSON.stringify([files, components]));
  const cached = await readCache(key);
  if (cached) return cached;
  const release = parseRelease(files, components);
  await writeCache(key, release);
  return release;
}

async function filesAt(location: string, context: RetryContext): Promise<ReleaseFiles> {
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase() ?? "file";
  if (scheme === "file" && !location.includes("\n")) return readFiles(location);
  if (/^https?$/.test(scheme) && URL.canParse(location)) {
    const url = new URL(location);
    return unpack(await downloadManifests(url, context), displayUrl(url));
  }
  throw new Failure({
    code: "manifests-unreadable",
    cause: "`manifests` is neither a path nor a valid http:// or https:// URL",
    remedy: "Save the manifests to a file and give its path.",
  });
}

async function fromVersion(
  version: string,
  components: string[],
  context: RetryContext,
  releases: string,
): Promise<Release> {
  const cached = await readCache(version);
  if (cached && components.every((name) => name in cached.components)) return cached;

  const exported = await exportFromCli(version, components);
  const files =
    exported === undefined
      ? await unpack(await downloadRelease(releases, version, context), `the archive of Flux ${version}`)
      : { "the flux CLI's export": exported };
  const release = parseRelease(files);
  await writeCache(version, release);
  return release;
}

/** An archive does not state its version, but Flux 2.N has source-controller 1.N. */
function requireSameMinor(version: string, { components }: Release): void {
  const minor = /source-controller:v1\.(\d+)\./.exec(JSON.stringify(components["source-controller"] ?? []))?.[1];
  if (minor === undefined || !version.startsWith("v2.") || version.startsWith(`v2.${minor}.`)) return;
  throw new Failure({
    code: "version-mismatch",
    cause: `\`version\` is ${version}, but \`manifests\` has source-controller 1.${minor}, which belongs to Flux 2.${minor}`,
    remedy: `Give the manifests of Flux ${version}, or set \`version\` to the release that they come from.`,
  });
}

function requireVersion(version: string | undefined): string {
  if (version !== undefined) return version;
  throw new Failure({
    code: "version-missing",
    cause: "`version` is not set, and only an export in `manifests` can state it instead",
    remedy: 'Set `version` to the Flux release to install, such as "v2.8.8".',
  });
}

/** The version that an export states has not been through argument validation. */
function requireSupported(version: string): void {
  if (/^v\d+\.\d+\.\d+([-+][\w.+-]+)?$/.test(version) && compareVersions(version, OLDEST_FLUX) >= 0) return;
  throw new Failure({
    code: "version-unsupported",
    cause: `Flux ${version} is not supported`,
    remedy: `Use ${OLDEST_FLUX} or a later release.`,
  });
}
