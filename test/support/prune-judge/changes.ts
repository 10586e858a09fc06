import { type Generator, PRUNE_DISABLED } from "./generator";
import {
  allFolders,
  type Child,
  childrenUnder,
  type File,
  type Folder,
  type Layout,
  manifestsIn,
  type Names,
  SHARED_NAMESPACES,
  zoneVariable,
} from "./layout";

/** Lists the ways in which one kind of change can be made to a layout. */
type Change = (layout: Layout, generator: Generator) => (() => unknown)[];

const remove = <T>(items: T[], item: T) => items.splice(items.indexOf(item), 1);

const children = (layout: Layout) => childrenUnder(layout.root);
const childrenInGit = (layout: Layout) => children(layout).filter((child) => !child.byHand);
const manifests = (layout: Layout) => allFolders(layout).flatMap(({ files }) => files.flatMap((f) => f.manifests));
const isPatched = (file: File) => file.manifests.some((manifest) => manifest.patched);
const holdsNamespace = (folder: Folder) => manifestsIn(folder).some(({ kind }) => kind === "Namespace");
const isRemovable = (file: File) => !file.hidden && !file.ignored && !isPatched(file);

const files = (layout: Layout) =>
  allFolders(layout).flatMap((folder) => folder.files.map((file) => ({ folder, file })));

const generators = (layout: Layout) => allFolders(layout).flatMap((folder) => folder.kustomization?.generators ?? []);

const parents = (layout: Layout) => [
  { folder: layout.root, prune: true },
  ...children(layout).map(({ folder, prune }) => ({ folder, prune })),
];

/** The specs and kustomization.yaml files that can hold components and patches, each with the folder that it builds. */
const overlays = (layout: Layout) => [
  ...childrenInGit(layout).map((child) => ({ overlay: child, folder: child.folder })),
  ...children(layout).flatMap(({ folder }) =>
    folder.kustomization ? [{ overlay: folder.kustomization, folder }] : [],
  ),
];

/** The specs and kustomization.yaml files whose names and namespace reach no Kustomization. */
function leafOverlays(layout: Layout): { overlay: Names; folder: Folder }[] {
  const bases = children(layout).flatMap((child) => child.folder.folders);
  return [
    ...overlays(layout).filter(({ folder }) => folder.children.length === 0),
    ...bases.flatMap((folder) => (folder.kustomization ? [{ overlay: folder.kustomization, folder }] : [])),
  ];
}

function changeableVariables(layout: Layout) {
  return childrenInGit(layout).flatMap(({ variables }) =>
    variables && !["parent", "stack"].includes(variables.from) ? [variables] : [],
  );
}

function componentFiles(layout: Layout) {
  const holders = [...children(layout), ...allFolders(layout).flatMap((folder) => folder.kustomization ?? [])];
  return holders.flatMap(({ components }) => components).filter((component) => component.files.length > 0);
}

const canBeEmptied = ({ folder, components, ownsNamespace }: Child) =>
  !manifestsIn(folder).some((manifest) => manifest.patched) && !(ownsNamespace && components.length > 0);

const readsStack = (layout: Layout) => children(layout).filter(({ variables }) => variables?.from === "stack");

const canMove = (file: File) =>
  isRemovable(file) && !file.shared && !JSON.stringify(file).includes("${") && file.manifests[0]?.kind !== "Namespace";

function moveFolder(child: Child): void {
  child.formerFolder ??= child.folder.name;
  child.folder.name += "-moved";
}

const setZone =
  (value: string): Change =>
  (layout) =>
    readsStack(layout).map(() => () => (layout.stackVariables[zoneVariable(layout.name)] = value));

/** Changes in Git after which Flux should delete nothing, in whatever order it meets their parts. */
export const HARMLESS: Record<string, Change> = {
  "an object is edited": (layout) => manifests(layout).map((manifest) => () => manifest.version++),
  "a file is added": (layout, generator) =>
    allFolders(layout).map((folder) => () => folder.files.push(generator.file())),
  "a child is added": (layout, generator) => [() => layout.root.children.push(generator.child(0))],
  "a component is added": (layout, generator) =>
    overlays(layout).map(
      ({ overlay, folder }) =>
        () =>
          overlay.components.push(generator.component(folder, "label")),
    ),
  "a file is renamed": (layout) =>
    files(layout).map(
      ({ file }) =>
        () =>
          (file.name = `renamed-${file.name}`),
    ),
  "two files are joined": (layout) =>
    allFolders(layout).flatMap((folder) => {
      const [first, second] = folder.files.filter((file) => !file.hidden);
      return first && second ? [() => first.manifests.push(...remove(folder.files, second)[0]!.manifests)] : [];
    }),
  "a folder moves together with the child's path": (layout) =>
    childrenInGit(layout).map(
      ({ folder }) =>
        () =>
          (folder.name += "-moved"),
    ),
  "a discovered folder gets a kustomization.yaml": (layout) =>
    children(layout)
      .filter(({ folder }) => !folder.kustomization && folder.folders.every((base) => base.kustomization))
      .map(
        ({ folder }) =>
          () =>
            (folder.kustomization = { components: [], patches: [], generators: [] }),
      ),
  "a hidden file is deleted": (layout) =>
    files(layout).flatMap(({ folder, file }) => (file.hidden ? [() => remove(folder.files, file)] : [])),
  "a hidden file is shown": (layout) =>
    files(layout).flatMap(({ file }) => (file.hidden ? [() => (file.hidden = false)] : [])),
  "prune is switched": (layout) => childrenInGit(layout).map((child) => () => (child.prune = !child.prune)),
  "an opt-out is switched": (layout) =>
    manifests(layout).map((manifest) => () => {
      manifest.metadata = manifest.metadata ? undefined : { annotations: PRUNE_DISABLED };
    }),
  "a name is spelled out that came from the stack's variable": (layout) =>
    readsStack(layout).map(({ folder }) => () => {
      for (const manifest of manifestsIn(folder)) {
        manifest.variable &&= "north";
        if (manifest.release?.releaseName)
          manifest.release.releaseName = manifest.release.releaseName.replace(/\$.*/, "north");
      }
    }),
  "an unused variable is added": (layout) =>
    changeableVariables(layout).map(
      ({ values }) =>
        () =>
          (values.region = "north"),
    ),
};

/** Changes whose final state holds every object, and on the way to which Flux may prune some. */
export const RACY: Record<string, Change> = {
  "a file moves to another Kustomization": (layout) =>
    [layout.root, ...children(layout).map((child) => child.folder)].flatMap((from) =>
      [layout.root, ...readsStack(layout).map((child) => child.folder)]
        .filter((to) => to !== from && !to.emptied)
        .flatMap((to) => from.files.filter(canMove).map((file) => () => to.files.push(...remove(from.files, file)))),
    ),
  "a file moves to a new Kustomization": (layout, generator) =>
    readsStack(layout).flatMap(({ folder }) =>
      folder.files.filter(canMove).map((file) => () => {
        const child = generator.plainChild();
        child.folder.files = remove(folder.files, file);
        layout.root.children.push(child);
      }),
    ),
  "a child's folder moves, and the old one stays empty": (layout) =>
    childrenInGit(layout).map((child) => () => moveFolder(child)),
  "a child's folder moves, and the stack patches its path": (layout) =>
    layout.root.children
      .filter((child) => !child.byHand)
      .map((child) => () => {
        moveFolder(child);
        child.patchedByStack = true;
      }),
  "a name is spelled out, and the stack's variable changes": (layout, generator) =>
    HARMLESS["a name is spelled out that came from the stack's variable"]!(layout, generator).map((spellOut) => () => {
      spellOut();
      layout.stackVariables[zoneVariable(layout.name)] = "south";
    }),
};

/** Changes of the stack's arguments alone. */
export const OF_THE_STACK: Record<string, Change> = {
  "the stack sets a variable to its default": setZone("north"),
  "the stack's variable changes": setZone("south"),
  "the stack sets a variable that nothing uses": (layout) => [
    () => (layout.stackVariables[`${layout.name}_other`] = "x"),
  ],
  "the stack ignores a file": (layout) =>
    files(layout).flatMap(({ folder, file }) =>
      !folder.kustomization && !folder.submodule && !isPatched(file) ? [() => (file.ignored = true)] : [],
    ),
};

/** Changes after which Flux deletes something, unless `prune`, `deletionPolicy` or an opt-out spares it. */
export const DESTRUCTIVE: Record<string, Change> = {
  "a file is deleted": (layout) =>
    files(layout).flatMap(({ folder, file }) => (isRemovable(file) ? [() => remove(folder.files, file)] : [])),
  "a shared file is emptied": (layout) =>
    files(layout).flatMap(({ file }) => (file.shared && isRemovable(file) ? [() => (file.manifests = [])] : [])),
  "a file is unlisted or ignored": (layout) =>
    files(layout).flatMap(({ file }) => (isRemovable(file) ? [() => (file.hidden = true)] : [])),
  "a file moves out of a base, which may have changed its names": (layout) =>
    children(layout).flatMap(({ folder }) =>
      folder.folders.flatMap((base) =>
        base.files.filter(isRemovable).map((file) => () => folder.files.push(...remove(base.files, file))),
      ),
    ),
  "a namespace is deleted": (layout) =>
    files(layout)
      .filter(({ file }) => isRemovable(file) && file.manifests[0]?.kind === "Namespace")
      .map(
        ({ folder, file }) =>
          () =>
            remove(folder.files, file),
      ),
  "a base is deleted": (layout) =>
    allFolders(layout).flatMap(({ folders }) =>
      folders.filter((base) => !base.files.some(isPatched)).map((base) => () => remove(folders, base)),
    ),
  "a file is deleted in a submodule": (layout) =>
    files(layout)
      .filter(({ folder, file }) => folder.submodule && isRemovable(file))
      .map(
        ({ folder, file }) =>
          () =>
            remove(folder.files, file),
      ),
  "an object is renamed": (layout, generator) =>
    manifests(layout)
      .filter(({ kind, patched }) => kind !== "Namespace" && !patched)
      .map((manifest) => () => (manifest.name = generator.name("renamed"))),
  "an object moves to another namespace": (layout) =>
    manifests(layout)
      .filter(({ namespace, patched }) => namespace && !patched)
      .map((manifest) => () => (manifest.namespace = manifest.namespace === "blue" ? "green" : "blue")),
  "a child is dropped and its folder stays": (layout) =>
    childrenInGit(layout).map((child) => () => (child.dropped = true)),
  "a child is deleted with its folder": (layout) =>
    parents(layout).flatMap(({ folder, prune }) =>
      folder.children
        .filter((child) => prune && !child.metadata && !child.byHand && child.folder.children.length === 0)
        .map((child) => () => remove(folder.children, child)),
    ),
  "a child that is not pruned is dropped, and a file of its folder is deleted": (layout) =>
    parents(layout).flatMap(({ folder, prune }) =>
      folder.children
        .filter((child) => (!prune || child.metadata) && !child.byHand)
        .flatMap((child) =>
          child.folder.files.filter(isRemovable).map((file) => () => {
            child.dropped = true;
            remove(child.folder.files, file);
          }),
        ),
    ),
  "a folder is emptied but for a README": (layout) =>
    children(layout)
      .filter(canBeEmptied)
      .map((child) => () => {
        for (const nested of child.folder.children) nested.dropped = true;
        Object.assign(child.folder, { files: [], folders: [], kustomization: undefined, emptied: true });
      }),
  "a child's path points to a copy that lacks a file": (layout) =>
    childrenInGit(layout).flatMap(({ folder }) =>
      folder.files
        .filter((file) => isRemovable(file) && !file.shared)
        .map((file) => () => {
          folder.name += "-copy";
          remove(folder.files, file);
        }),
    ),
  "a component is dropped": (layout) =>
    overlays(layout).flatMap(({ overlay }) => (overlay.components.length > 0 ? [() => overlay.components.pop()] : [])),
  "a component loses a file": (layout) => componentFiles(layout).map((component) => () => component.files.pop()),
  "a component that deletes an object is added": (layout, generator) =>
    overlays(layout).map(
      ({ overlay, folder }) =>
        () =>
          overlay.components.push(generator.component(folder, "delete")),
    ),
  "a patch that deletes or renames an object is added": (layout, generator) =>
    overlays(layout).map(({ overlay, folder }) => () => {
      overlay.patches.push(...generator.patches(folder, generator.random.oneOf("delete", "delete", "rename")));
    }),
  "a patch is dropped": (layout) =>
    overlays(layout).flatMap(({ overlay }) => (overlay.patches.length > 0 ? [() => overlay.patches.pop()] : [])),
  "a name prefix or suffix changes": (layout) =>
    leafOverlays(layout).flatMap(({ overlay }) => [
      () => (overlay.namePrefix = overlay.namePrefix ? undefined : "new-"),
      () => (overlay.nameSuffix = "-v3"),
    ]),
  "a namespace that kustomize sets changes": (layout, { random }) =>
    leafOverlays(layout)
      .filter(({ overlay, folder }) => !holdsNamespace(folder) && !("ownsNamespace" in overlay))
      .map(({ overlay }) => () => {
        overlay.namespace = random.pick(SHARED_NAMESPACES.filter((name) => name !== overlay.namespace));
      }),
  "a targetNamespace that the child applies changes": (layout, generator) =>
    childrenInGit(layout)
      .filter(({ ownsNamespace, folder }) => ownsNamespace && folder.children.length === 0)
      .map((child) => () => (child.namespace = generator.name("tenant"))),
  "a variable changes": (layout, { random }) =>
    changeableVariables(layout).map(
      ({ values }) =>
        () =>
          (values.env = random.oneOf("staging", "staging", "proof")),
    ),
  "a variable that had a default is set": (layout) =>
    changeableVariables(layout).map(
      ({ values }) =>
        () =>
          (values.tier = "db"),
    ),
  "a child is renamed": (layout, generator) =>
    childrenInGit(layout)
      .filter(({ prune, metadata, included }) => prune && !metadata && !included)
      .filter((child) => layout.root.children.includes(child))
      .map((child) => () => (child.name = generator.name("sync"))),
  "a release gets another name or namespace": (layout, generator) =>
    manifests(layout).flatMap(({ release }) =>
      release ? [() => (release.targetNamespace = "blue"), () => (release.releaseName = generator.name("helm"))] : [],
    ),
  "a generator's file is edited": (layout) => generators(layout).map((generator) => () => (generator.content += "00")),
};
