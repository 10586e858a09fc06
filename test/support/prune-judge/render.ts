import { posix } from "node:path";
import { stringify } from "yaml";
import type { KubeObject } from "../../../sandbox";
import type { Child, Component, ConfigMapGenerator, File, Folder, Layout, Manifest, Names, Patch } from "./layout";

export interface Rendered {
  /** By path, those inside submodules too. */
  files: Record<string, string | Buffer>;
  submodules: string[];
  /** What somebody applies with kubectl. */
  byHand: KubeObject[];
  /** The case's part of the stack's arguments. `patches` are those of the root's spec. */
  stack: { variables: Record<string, string>; ignore: string[]; patches: object[] };
}

export const CHART = {
  "charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
  "charts/app/templates/app.yaml":
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  version: {{ .Values.version }}\n",
};

const yaml = (...documents: unknown[]) =>
  documents.map((document) => stringify(document, { aliasDuplicateObjects: false, lineWidth: 0 })).join("---\n");

const base64 = (text: string) => Buffer.from(text).toString("base64");
const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined);
const withAffixes = (name: string, names: Names = {}) => `${names.namePrefix ?? ""}${name}${names.nameSuffix ?? ""}`;

/** Turns a layout into files. `libraryUrl` is the repository of the GitRepositories that include ours. */
export function render(layout: Layout, libraryUrl: string, rootPath: string): Rendered {
  const renderer = new Renderer(layout.name, libraryUrl);
  renderer.folder(layout.root, `${rootPath}/${layout.name}`);
  renderer.rendered.stack.variables = { ...layout.stackVariables };
  return renderer.rendered;
}

class Renderer {
  readonly rendered: Rendered = {
    files: {},
    submodules: [],
    byHand: [],
    stack: { variables: {}, ignore: [], patches: [] },
  };
  private readonly files = this.rendered.files;
  /** Holds all that the root Kustomization must not discover. */
  private readonly home: string;

  constructor(
    private readonly caseName: string,
    private readonly libraryUrl: string,
  ) {
    this.home = `cases/${caseName}`;
  }

  /** `owner` is given for the folder that is a child's `path`. */
  folder(folder: Folder, path: string, owner?: Child): void {
    const locate = ({ name, shared }: File | Folder) => `${shared ? this.home : path}/${name}`;
    const resources: string[] = [];
    const add = (file: string, objects: object[]) => {
      this.files[file] = yaml(...objects);
      resources.push(file);
    };

    this.files[`${path}/README.md`] = "Manifests.\n";
    if (folder.submodule) this.rendered.submodules.push(path);
    for (const file of folder.files) {
      if (file.ignored) this.rendered.stack.ignore.push(`/${locate(file)}`);
      if (file.hidden) this.files[locate(file)] = yaml(...file.manifests.map(object));
      else add(locate(file), file.manifests.map(object));
    }
    for (const base of folder.folders) {
      this.folder(base, locate(base));
      resources.push(locate(base));
    }
    if (owner?.ownsNamespace && !folder.emptied) {
      add(`${path}/namespace.yaml`, [object({ kind: "Namespace", name: `${this.caseName}-placeholder`, version: 1 })]);
    }
    for (const child of folder.children) {
      const objects = this.child(child, owner);
      if (child.byHand) this.rendered.byHand.push(...objects);
      else if (!child.dropped) add(`${path}/${child.name}.yaml`, objects);
    }

    if (!folder.kustomization) {
      const ignored = folder.files.filter((file) => file.hidden).map((file) => `${file.name}\n`);
      if (ignored.length > 0) this.files[`${path}/.sourceignore`] = ignored.join("");
      return;
    }
    const { components, patches, generators, ...names } = folder.kustomization;
    this.files[`${path}/kustomization.yaml`] = yaml({
      apiVersion: "kustomize.config.k8s.io/v1beta1",
      kind: "Kustomization",
      ...names,
      resources: resources.map((resource) => posix.relative(path, resource)),
      components: unlessEmpty(components.map((component) => this.component(component, path))),
      patches: unlessEmpty(patches.map((patch) => this.patch(patch, path))),
      configMapGenerator: unlessEmpty(generators.map((generator) => this.generator(generator, path))),
    });
  }

  /** Writes the child's folder, and returns the Kustomization with the objects that it needs. */
  private child(child: Child, parent?: Child): KubeObject[] {
    const path = `${this.home}/${child.folder.name}`;
    this.folder(child.folder, path, child);
    const formerPath = child.formerFolder && `${this.home}/${child.formerFolder}`;
    if (formerPath) this.files[`${formerPath}/README.md`] = "Moved.\n";
    const specPath = (folder: string) => `./${child.included ? folder.replace("cases", "included") : folder}`;
    if (child.patchedByStack) {
      const patch = JSON.stringify([{ op: "replace", path: "/spec/path", value: specPath(path) }]);
      this.rendered.stack.patches.push({ target: { kind: "Kustomization", name: child.name }, patch });
    }
    // What the Kustomization needs must outlive it, or it would never be ready again.
    const metadata = (name: string) => ({ name, namespace: "flux-system", ...child.metadata });
    const objects: KubeObject[] = [];

    let postBuild: object | undefined;
    if (child.variables?.from === "ConfigMap" || child.variables?.from === "Secret") {
      const { from: kind, values, overrides } = child.variables;
      const name = `${child.name}-variables`;
      const data = Object.entries(values).map(([key, value]) => [key, kind === "Secret" ? base64(value) : value]);
      objects.push({ apiVersion: "v1", kind, metadata: metadata(name), data: Object.fromEntries(data) });
      // The affixes of a Kustomization's spec replace those of its kustomization.yaml.
      const namePrefix = parent?.namePrefix ?? parent?.folder.kustomization?.namePrefix;
      const nameSuffix = parent?.nameSuffix ?? parent?.folder.kustomization?.nameSuffix;
      const substituteFrom = [
        { kind, name: withAffixes(name, { namePrefix, nameSuffix }) },
        { kind: "ConfigMap", name: "absent", optional: true },
      ];
      postBuild = { substitute: overrides, substituteFrom };
    } else if (child.variables?.from === "stack") {
      postBuild = { substituteFrom: ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "cluster-variables" })) };
    } else if (child.variables) {
      postBuild = { substitute: child.variables.values };
    }

    const source = child.included ? `${child.name}-source` : "flux-system";
    if (child.included) {
      objects.push({
        apiVersion: "source.toolkit.fluxcd.io/v1",
        kind: "GitRepository",
        metadata: metadata(source),
        spec: {
          interval: "1h",
          url: this.libraryUrl,
          ref: { branch: "main" },
          secretRef: { name: "flux-system" },
          include: [{ repository: { name: "flux-system" }, fromPath: "cases", toPath: "included" }],
        },
      });
    }

    objects.push({
      apiVersion: "kustomize.toolkit.fluxcd.io/v1",
      kind: "Kustomization",
      metadata: metadata(child.name),
      spec: {
        interval: "1h",
        retryInterval: "10s",
        sourceRef: { kind: "GitRepository", name: source, namespace: "flux-system" },
        path: specPath(child.patchedByStack ? formerPath! : path),
        prune: child.prune,
        deletionPolicy: child.deletionPolicy,
        targetNamespace: child.namespace,
        namePrefix: child.namePrefix,
        nameSuffix: child.nameSuffix,
        components: unlessEmpty(child.components.map((component) => this.component(component, path))),
        patches: unlessEmpty(child.patches.map(inlinePatch)),
        postBuild,
      },
    });
    return objects;
  }

  /** Writes the component, and returns its path from the folder that uses it. */
  private component({ name, files, patches }: Component, usedFrom: string): string {
    const path = `${this.home}/components/${name}`;
    for (const file of files) this.files[`${path}/${file.name}`] = yaml(...file.manifests.map(object));
    this.files[`${path}/kustomization.yaml`] = yaml({
      apiVersion: "kustomize.config.k8s.io/v1alpha1",
      kind: "Component",
      resources: files.map((file) => file.name),
      patches: unlessEmpty(patches.map((patch) => this.patch(patch, path))),
    });
    return posix.relative(usedFrom, path);
  }

  private patch(patch: Patch, folder: string): object {
    const inline = inlinePatch(patch);
    if (!patch.inFile) return inline;
    const path = `patches/${patch.target.name}.yaml`;
    this.files[`${folder}/${path}`] = inline.patch;
    return { path, target: inline.target };
  }

  private generator({ name, binary, content, hashSuffix }: ConfigMapGenerator, folder: string): object {
    const file = `${name}.${binary ? "bin" : "txt"}`;
    // No UTF-8 text has the byte ff.
    this.files[`${folder}/${file}`] = binary ? Buffer.from(`ff${content}`, "hex") : `${content}\n`;
    return { name, namespace: "default", files: [file], options: { disableNameSuffixHash: !hashSuffix } };
  }
}

function object({ kind, name, namespace, variable, metadata, version, release }: Manifest): KubeObject {
  const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
  const chart = { spec: { chart: "./charts/app", sourceRef } };
  const content = {
    ConfigMap: { data: { version: `v${version}` } },
    Secret: { stringData: { version: `v${version}` } },
    ClusterRole: { rules: [{ apiGroups: [""], resources: ["pods"], resourceNames: [`v${version}`], verbs: ["get"] }] },
    ServiceAccount: {},
    Namespace: {},
    HelmRelease: { spec: { interval: "1h", chart, values: { version: `v${version}` }, ...release } },
  };
  const groups: Record<string, string> = {
    ClusterRole: "rbac.authorization.k8s.io/v1",
    HelmRelease: "helm.toolkit.fluxcd.io/v2",
  };
  return {
    apiVersion: groups[kind] ?? "v1",
    kind,
    metadata: {
      name: variable ? `${name}-${variable}` : name,
      namespace,
      ...metadata,
      labels: { version: `v${version}`, ...metadata?.labels },
    },
    ...content[kind],
  };
}

function inlinePatch({ target, effect, selector }: Patch): { patch: string; target?: object } {
  const { kind, name, namespace } = target;
  const { apiVersion } = object(target);
  const bodies = {
    delete: { $patch: "delete", apiVersion, kind, metadata: { name, namespace } },
    label: { apiVersion, kind, metadata: { name, namespace, labels: { patched: "by-kustomize" } } },
    rename: [{ op: "replace", path: "/metadata/name", value: `${name}-patched` }],
  };
  return { patch: yaml(bodies[effect]), target: selector ? { kind, name } : undefined };
}
