/** What one case keeps in the repository and the cluster. Every name in it starts with the case's name. */
export interface Layout {
  name: string;
  /** A folder under the root Kustomization's path. */
  root: Folder;
  /** The case's entries in the stack's `variables`. */
  stackVariables: Record<string, string>;
}

export interface Metadata {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface Manifest {
  kind: "ConfigMap" | "Secret" | "ServiceAccount" | "ClusterRole" | "Namespace" | "HelmRelease";
  name: string;
  namespace?: string;
  /** A variable, as postBuild spells it, that ends the name. */
  variable?: string;
  metadata?: Metadata;
  /** Set with kubectl, and so not in Git. */
  liveAnnotations?: Record<string, string>;
  /** Content that can change while the object stays. */
  version: number;
  /** A patch names it, and the build may fail without it. */
  patched?: boolean;
  /** For a HelmRelease, whose chart holds one ConfigMap. */
  release?: { releaseName?: string; targetNamespace?: string };
}

export interface File {
  name: string;
  manifests: Manifest[];
  /** It lies outside the folder whose kustomization.yaml lists it. */
  shared?: boolean;
  /** It is in Git, but kustomization.yaml omits it or .sourceignore matches it. */
  hidden?: boolean;
  /** The stack's `sync.ignore` matches it. */
  ignored?: boolean;
}

export interface Patch {
  target: Manifest;
  effect: "delete" | "label" | "rename";
  /** With a `target` selector. Otherwise the patch itself names the object. */
  selector: boolean;
  /** In a file of its own, where a kustomization.yaml holds it. */
  inFile: boolean;
}

export interface Component {
  name: string;
  files: File[];
  patches: Patch[];
}

export interface ConfigMapGenerator {
  name: string;
  binary: boolean;
  /** In hexadecimal. */
  content: string;
  hashSuffix: boolean;
}

export interface Names {
  namespace?: string;
  namePrefix?: string;
  nameSuffix?: string;
}

export interface Folder {
  name: string;
  files: File[];
  folders: Folder[];
  children: Child[];
  /** Without it, Flux discovers the files. */
  kustomization?: Names & { components: Component[]; patches: Patch[]; generators: ConfigMapGenerator[] };
  /** It lies outside the folder whose kustomization.yaml lists it. */
  shared?: boolean;
  submodule?: boolean;
  /** Only its README is left. */
  emptied?: boolean;
}

export interface Variables {
  /** With "parent", `substitute` passes on the parent's own variable. With "stack", it also reads the stack's. */
  from: "substitute" | "ConfigMap" | "Secret" | "parent" | "stack";
  values: Record<string, string>;
  /** In `substitute`, where they win over the ConfigMap or Secret. */
  overrides?: Record<string, string>;
}

/** A Flux Kustomization. Its `namespace` is the `targetNamespace`. */
export interface Child extends Names {
  name: string;
  folder: Folder;
  prune: boolean;
  deletionPolicy?: string;
  components: Component[];
  patches: Patch[];
  variables?: Variables;
  metadata?: Metadata;
  /** It applies the Namespace that is its `targetNamespace`. */
  ownsNamespace?: boolean;
  /** It reads its folder from a GitRepository that includes ours. */
  included?: boolean;
  /** It is applied with kubectl, and so not in Git. */
  byHand?: boolean;
  /** Its manifest has left Git, and its folder has stayed. */
  dropped?: boolean;
  /** The folder that it has moved out of, in which a README is left. */
  formerFolder?: string;
  /** Its manifest still names the former folder, and the stack patches the root so that the root corrects the path. */
  patchedByStack?: boolean;
}

/** The namespaces that all cases use, and that none deletes. */
export const SHARED_NAMESPACES = ["default", "blue", "green"];

export const caseName = (seed: number) => `case${seed}`;

/** The stack's variable that ends some names of a case. It is not set at first. */
export const zoneVariable = (name: string) => `${name}_zone`;

/** The case that an object belongs to, by its name or its namespace. */
export const caseOf = (id: string) => /case\d+/.exec(id)?.[0];

/** The folder and those that are built with it. */
export function foldersIn(folder: Folder): Folder[] {
  return [folder, ...folder.folders.flatMap(foldersIn)];
}

/** The manifests that a build of the folder reads, apart from those of components. */
export function manifestsIn(folder: Folder): Manifest[] {
  return foldersIn(folder).flatMap(({ files }) => files.flatMap((file) => (file.hidden ? [] : file.manifests)));
}

/** The Kustomizations under the folder, at any depth. */
export function childrenUnder(folder: Folder): Child[] {
  return folder.children.flatMap((child) => [child, ...childrenUnder(child.folder)]);
}

export function allFolders({ root }: Layout): Folder[] {
  return [root, ...childrenUnder(root).map((child) => child.folder)].flatMap(foldersIn);
}
