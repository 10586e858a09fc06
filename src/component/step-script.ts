import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../lib/digest";
import { canonicalJson } from "../lib/json";
import type { InputOf, StepName } from "../steps";
import { type ProgressAddress, RUN_FOLDER_PREFIX } from "../steps/runtime/protocol";
import type { ComponentContext } from "./context";
import { runFolderIn } from "./run-folder";

// A step is a script that `node` reads from stdin, so no credential is ever in an argument or an environment variable.
// The state stores that script. Pulumi rewrites the whole state twice per resource, so a larger state slows every
// update. Therefore the script names its code and its large inputs by digest, and finds them in a temporary folder.

/** Finds an attachment in the folder of any run, and verifies its digest. */
const LOADER = `function attachment(digest) {
  const fs = require("fs"), tmp = require("os").tmpdir();
  for (const folder of fs.readdirSync(tmp).filter((name) => name.startsWith("${RUN_FOLDER_PREFIX}"))) try {
    const data = fs.readFileSync([tmp, folder, digest].join("/"));
    if (require("crypto").createHash("sha256").update(data).digest("hex") === digest) return data.toString();
  } catch {}
  console.error("[internal] the files of this step are gone from " + tmp + "\\n  Next: Run pulumi up again.");
  process.exit(1);
}`;

/** The code of a step. The teardown's is compressed, in base64. */
function bundleOf(step: StepName): string {
  // A bundler follows a `require`, but would not copy a file that we read. The path is the same from src/ and from dist/.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return (require("../../dist/bundles/steps.json") as Record<StepName, string>)[step];
}

/** Writes `text`, which must hold no secret, to the temporary folder. Returns the expression that loads it. */
function attach(tmpdir: string, text: string): string {
  const folder = runFolderIn(tmpdir);
  const digest = sha256(text);
  try {
    writeFileSync(join(folder, digest), text, { flag: "wx" });
  } catch (error) {
    // An existing file is not written again, because a step may be reading it.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  return `attachment("${digest}")`;
}

/** Only the teardown's script holds its code, because `pulumi destroy` does not run the program. */
export function stepScript(
  step: StepName,
  input: InputOf<StepName>,
  { config, tmpdir }: ComponentContext,
  progress?: ProgressAddress,
): string {
  const timeoutSeconds = progress ? undefined : config.timeoutSeconds;
  const envelope = (input: object): string =>
    `globalThis.envelope = ${canonicalJson({ input, timeoutSeconds, progress })};`;
  const run = (code: string): string => `new Function("require", ${code})(require);`;
  if (step === "teardown") {
    const packed = `Buffer.from("${bundleOf(step)}", "base64")`;
    return [envelope(input), run(`require("zlib").brotliDecompressSync(${packed}).toString()`)].join("\n");
  }
  const code = run(attach(tmpdir, bundleOf(step)));
  const [smallInput, ...restore] = detach(tmpdir, input);
  return [envelope(smallInput), LOADER, ...restore, code].join("\n");
}

/** The input without its large members, and the statement that loads those members from attachments. */
function detach(tmpdir: string, input: InputOf<StepName>): [smallInput: object, ...restore: string[]] {
  if ("crds" in input) {
    const { crds, ...rest } = input;
    return [rest, `envelope.input.crds = JSON.parse(${attach(tmpdir, canonicalJson(crds))});`];
  }
  if (!("managedFiles" in input)) return [input];
  const { components, ...managedFiles } = input.managedFiles;
  return [{ ...input, managedFiles }, `envelope.input.managedFiles.components = ${attach(tmpdir, components)};`];
}
