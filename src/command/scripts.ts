import { canonicalJson } from "../lib/json";
import type { Call } from "./protocol";

/** Node reads each script from stdin, so no credential is ever in an argument or an environment variable. */
export const INTERPRETER = ["node", "--input-type=commonjs", "-"];

/** `teardown` is compressed, in base64. */
function bundles(): Record<"client" | "teardown", string> {
  // A bundler follows a `require`, but would not copy a file that we read. The path is the same from src/ and from dist/.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require("../../dist/bundles/scripts.json") as Record<"client" | "teardown", string>;
}

export function clientScript(call: Call): string {
  return `globalThis.call = ${canonicalJson(call)};\n${bundles().client}`;
}

/** A destroy runs no program, so the teardown's delete holds its own code and input. */
export function teardownScript(call: Call, input: object): string {
  const code = `require("zlib").brotliDecompressSync(Buffer.from("${bundles().teardown}", "base64")).toString()`;
  const destroy = `new Function("require", "input", ${code})(require, ${canonicalJson(input)});`;
  return `if (process.argv[2] === "uninstall") ${destroy}\nelse { ${clientScript(call)} }`;
}
