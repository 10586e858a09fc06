import { queue } from "../../lib/batch";
import type { ErrorCode } from "../../lib/error-codes";
import { problemIn } from "../../lib/failure";
import { canonicalJson } from "../../lib/json";
import { type Artifact, artifactOpener, type OpenCheckout } from "./artifact";
import { entryAt, type FileTree } from "./file-tree";
import { type BuildInputs, findBuildInputs, readBuildInputs } from "./inputs";

/** A folder of an artifact, and the `components` that a Kustomization adds to the folder. */
export interface BuildLocation {
  readonly artifact: Artifact;
  readonly path: string;
  readonly components: readonly string[];
}

export interface ComparisonRequest {
  /** When the inputs of `before` and `after` are equal, no file is read. */
  readonly before?: BuildLocation;
  readonly after: BuildLocation;
}

/** The inputs of a build, or why there is none. Where Flux has no artifact or no such path, it changes nothing. */
export interface InputsResult {
  readonly inputs?: BuildInputs;
  /** The contents of the inputs, by path. */
  readonly files?: Readonly<Record<string, Buffer>>;
  readonly error?: string;
}

export type Comparison = "unchanged" | { readonly before?: InputsResult; readonly after: InputsResult };

/** Errors in one folder's files, which say nothing about the other folders. */
const LOCAL_ERRORS: readonly ErrorCode[] = ["bad-kustomization", "too-large"];

export function inputsComparer(openCheckout: OpenCheckout): (request: ComparisonRequest) => Promise<Comparison> {
  // Each checkout may fetch into the same clone.
  const inTurn = queue();
  const open = artifactOpener((checkout) => inTurn(() => openCheckout(checkout)));
  const asResult = (error: unknown): InputsResult => ({ error: problemIn(error, LOCAL_ERRORS).cause });

  const find = async ({ artifact, path, components }: BuildLocation): Promise<InputsResult> => {
    const tree = await open(artifact);
    const findIn = async (found: FileTree): Promise<InputsResult> =>
      (await entryAt(found, path)) ? { inputs: await findBuildInputs(found, path, components) } : {};
    return tree ? findIn(tree).catch(asResult) : {};
  };
  const read = async ({ artifact, path }: BuildLocation, { inputs, error }: InputsResult): Promise<InputsResult> => {
    const tree = await open(artifact);
    if (!tree || !inputs) return { error };
    return readBuildInputs(tree, path, inputs).then((files) => ({ inputs, files }), asResult);
  };

  return async ({ before, after }) => {
    const [old, current] = await Promise.all([before && find(before), find(after)]);
    // Equal errors prove nothing, because Flux may be able to read the file that we cannot.
    if (canonicalJson([old]) === canonicalJson([current]) && current.error === undefined) return "unchanged";
    const [readOld, readCurrent] = await Promise.all([before && old && read(before, old), read(after, current)]);
    return { before: readOld, after: readCurrent };
  };
}
