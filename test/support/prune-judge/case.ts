import { isDeepStrictEqual } from "node:util";
import { DESTRUCTIVE, HARMLESS, OF_THE_STACK, RACY } from "./changes";
import { Generator } from "./generator";
import { allFolders, caseName, type Manifest } from "./layout";
import { Random } from "./random";
import { render, type Rendered } from "./render";

/** A part of a repository and of a stack's arguments, and two or three changes to them, all made from the seed. */
export interface Case {
  seed: number;
  name: string;
  changes: string[];
  before: Rendered;
  /** What somebody has pushed to the tracked branch, and Flux has not fetched. */
  tip: Rendered;
  after: Rendered;
  /** The manifests whose objects get annotations that are not in Git. */
  annotated: Manifest[];
}

export interface Circumstances {
  libraryUrl: string;
  /** The root's path before and after. */
  paths: [string, string];
  /** Without a change of branch, a run can change only the stack's arguments. */
  changesBranch: boolean;
  /** False for a pull request, which changes only files. The tip may then delete objects too. */
  changesStack?: boolean;
  isBehindTip: boolean;
  /** How often a case gets a change that deletes. */
  destructive: number;
}

export function generateCase(seed: number, circumstances: Circumstances): Case {
  const { libraryUrl, paths, changesBranch, changesStack = true, isBehindTip, destructive } = circumstances;
  const name = caseName(seed);
  const random = new Random(name);
  const generator = new Generator(name, random);
  // At a fixed rate, so that even a short run has submodules.
  const layout = generator.layout({ submodule: seed % 15 === 0 });
  if (!changesBranch) layout.root.children.push(generator.plainChild());
  const before = render(layout, libraryUrl, paths[0]);
  const manifests = allFolders(layout).flatMap(({ files }) => files.flatMap((file) => file.manifests));
  const annotated = structuredClone(manifests.filter((manifest) => manifest.liveAnnotations));

  const changes: string[] = [];
  const change = (kinds: typeof HARMLESS) => {
    const last = render(layout, libraryUrl, paths[0]);
    for (let attempt = 0; attempt < 50; attempt++) {
      const [description, ways] = random.pick(Object.entries(kinds))!;
      random.pick(ways(layout, generator))?.();
      if (!isDeepStrictEqual(render(layout, libraryUrl, paths[0]), last)) return changes.push(description);
    }
  };
  if (isBehindTip) change(changesStack || random.chance(0.5) ? HARMLESS : DESTRUCTIVE);
  const tip = render(layout, libraryUrl, paths[0]);
  if (changesBranch) {
    change(random.chance(changesStack ? 0.6 : 0.2) ? RACY : HARMLESS);
    change(random.chance(destructive) ? DESTRUCTIVE : HARMLESS);
  }
  while (changesStack && (changes.length < 2 || (changes.length < 3 && random.chance(0.5))))
    if (!change(OF_THE_STACK)) break;
  if (!changesBranch && changes.length < 3) change(OF_THE_STACK);
  return { seed, name, changes, before, tip, after: render(layout, libraryUrl, paths[1]), annotated };
}

/** The case's seed, files and change, for the message of a failure. */
export function describeCase({ seed, changes, before, tip, after, annotated }: Case): string {
  const show = (path: string, content?: string | Buffer) => {
    if (content === undefined) return `--- ${path} is deleted\n`;
    return `--- ${path}\n${Buffer.isBuffer(content) ? `(binary) ${content.toString("hex")}\n` : content}`;
  };
  const paths = Object.keys({ ...before.files, ...after.files }).sort();
  const changed = paths.filter((path) => !isDeepStrictEqual(before.files[path], after.files[path]));
  return [
    `Seed ${seed}: ${changes.join("; ")}\n`,
    `The stack: ${JSON.stringify(after.stack)}\n`,
    ...before.submodules.map((path) => `Submodule: ${path}\n`),
    ...before.byHand.map((object) => `Applied with kubectl: ${JSON.stringify(object)}\n`),
    ...annotated.map((live) => `Annotated with kubectl: ${live.name} ${JSON.stringify(live.liveAnnotations)}\n`),
    "=== Before\n",
    ...Object.entries(before.files).map(([path, content]) => show(path, content)),
    "=== The change\n",
    ...changed.map((path) => show(path, after.files[path])),
    "=== Of that, the tip's\n",
    ...paths.filter((path) => !isDeepStrictEqual(before.files[path], tip.files[path])).map((path) => `${path}\n`),
  ].join("");
}
