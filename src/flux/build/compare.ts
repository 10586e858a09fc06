import type { ErrorCode } from "../../lib/error-codes";
import { Failure } from "../../lib/failure";
import { canonicalJson } from "../../lib/json";
import { type Artifact, artifactOpener, type OpenCheckout } from "./artifact";
import { entryAt } from "./file-tree";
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

/** The inputs of a build, or why there is no build. */
export type InputsResult =
  | { readonly inputs: BuildInputs; readonly absent?: undefined; readonly error?: undefined }
  /** Flux has no artifact, or the artifact lacks the path. Flux then changes nothing. */
  | { readonly inputs?: undefined; readonly absent: true; readonly error?: undefined }
  | { readonly inputs?: undefined; readonly absent?: undefined; readonly error: string };

export type Comparison = "unchanged" | { readonly before?: InputsResult; readonly after: InputsResult };

/** Errors in one folder's files, which say nothing about the other folders. */
const LOCAL_ERRORS: readonly ErrorCode[] = ["bad-kustomization", "too-large"];

/** Adds the files of the results to `contents`, by id. */
export async function compareBuildInputs(
  requests: readonly ComparisonRequest[],
  openCheckout: OpenCheckout,
  contents: Map<string, Buffer>,
): Promise<Comparison[]> {
  const open = artifactOpener(openCheckout);

  const attempt = (work: Promise<InputsResult>): Promise<InputsResult> =>
    work.catch((error: unknown) => {
      if (error instanceof Failure && LOCAL_ERRORS.includes(error.problem.code)) return { error: error.problem.cause };
      throw error;
    });
  const find = async ({ artifact, path, components }: BuildLocation): Promise<InputsResult> => {
    const tree = await open(artifact);
    if (!tree || !(await entryAt(tree, path))) return { absent: true };
    return { inputs: await findBuildInputs(tree, path, components) };
  };
  const read = async ({ artifact, path }: BuildLocation, found: InputsResult): Promise<InputsResult> => {
    const tree = await open(artifact);
    const files = tree && found.inputs ? await readBuildInputs(tree, path, found.inputs) : {};
    for (const [file, bytes] of Object.entries(files)) contents.set(found.inputs?.ids[file] ?? "", bytes);
    return found;
  };

  // One at a time, because each may fetch from the same clone.
  for (const { before, after } of requests)
    for (const location of before ? [before, after] : [after]) await open(location.artifact);
  const results = requests.map(async ({ before, after }) => {
    const [old, current] = await Promise.all([before && attempt(find(before)), attempt(find(after))]);
    // Equal errors prove nothing, because Flux may be able to read the file that we cannot.
    if (canonicalJson([old]) === canonicalJson([current]) && current.error === undefined) return "unchanged" as const;
    const [readOld, readCurrent] = await Promise.all([
      before && old && attempt(read(before, old)),
      attempt(read(after, current)),
    ]);
    return { before: readOld, after: readCurrent };
  });
  return Promise.all(results);
}
