import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { program, run } from "../../sandbox";
import type { Release } from "../../src/flux/release/release";
import { renderInstall } from "../../src/flux/render/install";
import { defaultFiles, fluxFolder } from "../../src/flux/render/managed-files";
import { overlayFiles, readOverlay, buildFromSyncPath } from "../../src/flux-folder/build";
import type { Patch } from "../../src/flux/render/patch";
import { userPatches } from "../../src/flux/render/patches";
import { shardPatches } from "../../src/profiles/shard-patches";
import { parseRelease } from "../../src/flux/release/parse";
import { parseManifests } from "../../src/kube/parse-manifests";
import { configOf } from "./arguments";

/** The release that the real CLI exports, without the CRDs, which are most of the text. */
export async function exportedRelease(components: string[]): Promise<Release> {
  const args = ["install", "--export", `--components=${components.join()}`];
  const release = parseRelease({ exported: await run(await program("flux"), args, { env: { HOME: tmpdir() } }) });
  for (const name of components) {
    release.components[name] = release.components[name].filter(({ kind }) => kind !== "CustomResourceDefinition");
  }
  return release;
}

/** Builds Flux's folder with the real kustomize, after `edit` has played the people who share the folder. */
export async function buildFolder(release: Release, args: object, edit = (files: Record<string, string>) => files) {
  const config = configOf(args);
  const { managedFiles, objects: plain } = renderInstall(config, { ...release, version: config.version! });
  const watched = userPatches(config);
  const root = mkdtempSync(join(tmpdir(), "flux-folder-"));
  const kustomize = async (files: Record<string, string>, folder: string) => {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    return {
      objects: parseManifests(await run(await program("kustomize"), ["build", join(root, folder)]), "the build"),
    };
  };
  try {
    const folder = fluxFolder(managedFiles);
    const build = async (patches: readonly Patch[]) => {
      const files = defaultFiles({ ...managedFiles, patches: [...managedFiles.patches, ...patches] });
      const request = { ...managedFiles, root: config.install.root };
      return (await buildFromSyncPath(kustomize as any, overlayFiles(edit(files), folder, watched), request)).objects!;
    };
    let built = await build([]);
    const forShards = shardPatches(plain, built);
    if (forShards.length > 0) built = await build(forShards);
    const { objects, prerequisites, unmatched } = readOverlay(plain, built, watched, config.source);
    const find = (kind: string, name = "flux-system"): any =>
      objects.find((object) => object.kind === kind && object.metadata.name === name);
    const pod = (name: string, shard?: string) =>
      find("Deployment", `${name}-controller${shard ? `-${shard}` : ""}`).spec.template.spec;
    const container = (name: string, shard?: string) => pod(name, shard).containers[0];
    return { plain, objects, prerequisites, unmatched, find, pod, container };
  } finally {
    rmSync(root, { recursive: true });
  }
}
