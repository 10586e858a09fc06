import {
  type Child,
  type Component,
  type ConfigMapGenerator,
  type File,
  type Folder,
  type Layout,
  type Manifest,
  manifestsIn,
  type Metadata,
  type Names,
  type Patch,
  SHARED_NAMESPACES,
  type Variables,
  zoneVariable,
} from "./layout";
import type { Random } from "./random";

const FLUX = "kustomize.toolkit.fluxcd.io";

export const PRUNE_DISABLED = { [`${FLUX}/prune`]: "disabled" };

/** Opt-outs, and metadata that only looks like one. */
const METADATA: Metadata[] = [
  { annotations: PRUNE_DISABLED },
  { labels: PRUNE_DISABLED },
  { annotations: { [`${FLUX}/prune`]: "Disabled" } },
  { annotations: { [`${FLUX}/prune`]: "enabled" } },
  { annotations: { [`${FLUX}/ssa`]: "IfNotPresent" } },
];

/** Flux does not create such an object. It would wait in vain for a ClusterRole to appear. */
const NEVER_APPLIED: Metadata = { annotations: { [`${FLUX}/reconcile`]: "disabled" } };

const LIVE_OPT_OUTS: Record<string, string>[] = [
  PRUNE_DISABLED,
  { [`${FLUX}/reconcile`]: "disabled" },
  { [`${FLUX}/ssa`]: "Ignore" },
];

/** Makes a random layout that Flux can apply, and new parts for it. */
export class Generator {
  private names = 0;

  constructor(
    private readonly caseName: string,
    readonly random: Random,
  ) {}

  /** No name starts with another, so that a live object can be found whatever the build adds to its name. */
  name(noun: string): string {
    return `${this.caseName}-${++this.names}-${noun}`;
  }

  layout({ submodule }: { submodule: boolean }): Layout {
    const { random } = this;
    const child = this.child(submodule ? 0 : 2);
    if (submodule) child.folder.folders.push({ ...this.subfolder(child.folder), shared: false, submodule });
    child.included = random.chance(0.07);
    const hasOwnVariables = !child.variables || child.variables.from === "substitute";
    child.byHand = !child.included && hasOwnVariables && random.chance(0.08);
    const files = random.chance(0.25) ? [this.file()] : [];
    const children = [child, ...(random.chance(0.4) ? [this.plainChild()] : [])];
    return { name: this.caseName, root: { name: this.caseName, files, folders: [], children }, stackVariables: {} };
  }

  /** A child that changes no name, so that an object can move there. It reads the stack's variables. */
  plainChild(): Child {
    const { random } = this;
    const zone = `\${${zoneVariable(this.caseName)}:=north}`;
    const zoned = { ...this.manifest(), variable: zone };
    const release = { releaseName: random.maybe(0.5, `${this.name("helm")}-${zone}`) };
    const helm: Manifest = {
      kind: "HelmRelease",
      name: this.name("release"),
      namespace: "default",
      release,
      version: 1,
    };
    const files = [this.file(), ...[zoned, ...(random.chance(0.4) ? [helm] : [])].map((one) => this.fileOf(one))];
    return {
      name: this.name("sync"),
      folder: { name: this.name("folder"), files, folders: [], children: [] },
      prune: true,
      components: [],
      patches: [],
      variables: { from: "stack", values: {} },
    };
  }

  private fileOf(manifest: Manifest): File {
    return { name: `${this.name("file")}.yaml`, manifests: [manifest] };
  }

  child(depth: number, parent?: Child): Child {
    const { random } = this;
    const variables = random.chance(0.4) ? this.variables(parent) : undefined;
    const folder = this.folder(variables !== undefined);
    const child: Child = {
      name: this.name("sync"),
      folder,
      ...this.affixesAndNamespace(),
      prune: random.chance(0.87),
      deletionPolicy: random.maybe(0.35, "MirrorPrune", "Delete", "WaitForTermination", "Orphan"),
      metadata: random.maybe(0.12, { annotations: PRUNE_DISABLED }, { labels: PRUNE_DISABLED }),
      components: random.chance(0.25) ? [this.component(folder)] : [],
      patches: random.chance(0.25) ? this.patches(folder) : [],
      variables,
    };

    // Kustomize renames every Namespace to the namespace that it sets.
    if (random.chance(0.1)) {
      child.ownsNamespace = true;
      child.namespace = this.name("tenant");
    } else if (!child.namespace && !folder.kustomization?.namespace && random.chance(0.2)) {
      folder.files.push(this.namespaceFile());
    }
    if (depth > 0 && random.chance(0.35)) folder.children.push(this.child(depth - 1, child));
    return child;
  }

  manifest(withVariables = false): Manifest {
    const { random } = this;
    const kind = random.oneOf("ConfigMap", "ConfigMap", "ConfigMap", "Secret", "ServiceAccount", "ClusterRole");
    return {
      kind,
      name: this.name(kind.toLowerCase()),
      namespace: kind === "ClusterRole" ? undefined : random.pick(SHARED_NAMESPACES),
      variable: withVariables ? random.maybe(0.55, "${env}", "${env}", "${env:0:3}", "${tier:=web}") : undefined,
      metadata: random.maybe(0.14, ...METADATA, kind === "ClusterRole" ? undefined : NEVER_APPLIED),
      liveAnnotations: random.maybe(0.05, ...LIVE_OPT_OUTS),
      version: 1,
    };
  }

  file(withVariables = false): File {
    return {
      name: `${this.name("file")}.${this.random.oneOf("yaml", "yaml", "yml")}`,
      manifests: this.random.several(1, 2, () => this.manifest(withVariables)),
    };
  }

  component(folder: Folder, effect?: Patch["effect"]): Component {
    const patches = effect || this.random.chance(0.4) ? this.patches(folder, effect) : [];
    const file = this.file();
    // Flux breaks its own inventory when it skips a component's object in a folder that has become empty.
    for (const manifest of file.manifests) if (manifest.metadata === NEVER_APPLIED) manifest.metadata = undefined;
    return { name: this.name("component"), files: [file], patches };
  }

  /** One patch of an object in the folder, or none if no object is left that a patch can name. */
  patches(folder: Folder, effect = this.random.oneOf<Patch["effect"]>("delete", "delete", "label", "rename")): Patch[] {
    const { random } = this;
    const target = random.pick(
      manifestsIn(folder).filter(
        ({ kind, patched, variable, release }) => kind !== "Namespace" && !patched && !variable && !release,
      ),
    );
    if (!target) return [];
    target.patched = true;
    return [{ target, effect, selector: effect === "rename" || random.chance(0.5), inFile: random.chance(0.5) }];
  }

  private folder(withVariables: boolean): Folder {
    const { random } = this;
    const files = random.several(1, 2, () => this.file(withVariables));
    const folder: Folder = { name: this.name("folder"), files, folders: [], children: [] };
    if (random.chance(0.55)) {
      folder.kustomization = { ...this.affixesAndNamespace(), components: [], patches: [], generators: [] };
    }
    if (random.chance(0.15)) files.push({ ...this.file(), hidden: true });
    if (random.chance(0.35)) folder.folders.push(this.subfolder(folder, withVariables));

    const { kustomization } = folder;
    if (!kustomization) return folder;
    if (random.chance(0.35)) files.push({ ...this.file(withVariables), shared: true });
    if (random.chance(0.3)) kustomization.components.push(this.component(folder));
    if (random.chance(0.3)) kustomization.patches.push(...this.patches(folder));
    if (random.chance(0.35)) kustomization.generators.push(this.configMapGenerator());
    return folder;
  }

  private subfolder(parent: Folder, withVariables = false): Folder {
    const files = this.random.several(1, 2, () => this.file(withVariables));
    const folder: Folder = { name: this.name("base"), files, folders: [], children: [] };
    if (parent.kustomization || this.random.chance(0.5)) {
      folder.kustomization = { ...this.affixesAndNamespace(), components: [], patches: [], generators: [] };
    }
    folder.shared = parent.kustomization && this.random.chance(0.5);
    return folder;
  }

  private namespaceFile(): File {
    const name = this.name("namespace");
    const metadata = this.random.maybe(0.15, { annotations: PRUNE_DISABLED });
    const contents = this.random.several(1, 2, (): Manifest => ({
      kind: "ConfigMap",
      name: this.name("configmap"),
      namespace: name,
      metadata: this.random.maybe(0.4, { annotations: PRUNE_DISABLED }),
      version: 1,
    }));
    return { name: `${name}.yaml`, manifests: [{ kind: "Namespace", name, metadata, version: 1 }, ...contents] };
  }

  private configMapGenerator(): ConfigMapGenerator {
    const { random } = this;
    const content = random.bytes().toString("hex");
    return { name: this.name("generated"), binary: random.chance(0.5), content, hashSuffix: random.chance(0.7) };
  }

  private variables(parent?: Child): Variables {
    const { random } = this;
    if (parent?.variables?.values.env && random.chance(0.5)) return { from: "parent", values: { env: "${env}" } };
    const from = random.oneOf("substitute", "ConfigMap", "Secret");
    const overrides = from === "substitute" ? undefined : random.maybe(0.2, { env: "canary" });
    return { from, values: { env: "production" }, overrides };
  }

  private affixesAndNamespace(): Names {
    return {
      namespace: this.random.maybe(0.2, ...SHARED_NAMESPACES),
      namePrefix: this.random.maybe(0.2, "eu-", "us-"),
      nameSuffix: this.random.maybe(0.15, "-v1", "-v2"),
    };
  }
}
