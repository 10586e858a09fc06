import type { Config } from "../../args/config";
import { type Manifest, manifestFor } from "../../kube/object";
import { withoutUndefined } from "../../lib/json";
import { emitYaml } from "../../lib/yaml/emit";
import { GENERATED_WARNING } from "./components";
import { secretRef } from "./secrets";

/** gotk-sync.yaml, byte for byte as `flux bootstrap` makes it, and its source and root Kustomization. */
export function renderSync(config: Config): { text: string; objects: Manifest[] } {
  const { install, interval, secretNames, path } = config;
  const secretRefs = { secretRef: secretRef(secretNames.source), certSecretRef: secretRef(secretNames.certificate) };
  const source = { interval, ...secretRefs, ...config.source.spec };
  const sourceRef = { kind: install.source.kind, name: install.source.name };
  const objects: Manifest[] = [
    { ...manifestFor(install.source), spec: withoutUndefined(source) },
    { ...manifestFor(install.root), spec: { interval: "10m0s", path: `./${path}`, prune: true, sourceRef } },
  ];
  return { text: [`${GENERATED_WARNING}\n`, ...objects.map(emitYaml)].join("---\n"), objects };
}
