import type { Config } from "../../args/config";
import type { Manifest } from "../../kube/object";
import { renderProfiles } from "../../profiles";
import { withoutCrdSubstitution } from "../../variables/substitute-object";
import type { Release } from "../release/release";
import { renderComponents } from "./components";
import type { ManagedFiles } from "./managed-files";
import { allPatches } from "./patches";
import { renderSync } from "./sync";

export interface RenderedInstall {
  readonly version: string;
  readonly release: Release & { version: string };
  readonly managedFiles: ManagedFiles;
  /** The objects in the files, before any patch. */
  readonly objects: readonly Manifest[];
}

export function renderInstall(config: Config, release: Release & { version: string }): RenderedInstall {
  const { path, namespace, rootResources } = config;
  const { version } = release;
  const components = renderComponents(release, { ...config, version });
  const sync = renderSync(config);
  const profiles = renderProfiles(config, version, components.objects);
  const optOuts = config.variables?.root ? withoutCrdSubstitution(components.objects).patches : [];
  const patches = [...optOuts, ...allPatches(config)];
  const texts = { components: components.text, sync: sync.text, profiles: profiles.text };
  return {
    version,
    release,
    managedFiles: { path, namespace, ...texts, patches, rootResources },
    objects: [...components.objects, ...profiles.objects, ...sync.objects],
  };
}
