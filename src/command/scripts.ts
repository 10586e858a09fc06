import { sha256 } from "../lib/digest";
import { canonicalJson } from "../lib/json";
import type { Call } from "./protocol";

/** Node reads each script from stdin, so no credential is ever in an argument or an environment variable. */
export const INTERPRETER = ["node", "--input-type=commonjs", "-"];

/** The programs that a Command can run when it is deleted, with the words that its resource shows. */
export const DELETE_PROGRAMS = {
  teardown: { create: "claim", delete: "uninstall" },
  revoke: { create: "register", delete: "revoke" },
} as const;

export type DeleteProgram = keyof typeof DELETE_PROGRAMS;

/** All but `client` are compressed, in base64. */
function bundles(): Record<"client" | DeleteProgram, string> {
  // A bundler follows a `require`, but would not copy a file that we read. The path is the same from src/ and from dist/.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require("../../dist/bundles/scripts.json") as Record<"client" | DeleteProgram, string>;
}

export function clientScript(call: Call): string {
  return `globalThis.call = ${canonicalJson(call)};\n${bundles().client}`;
}

/**
 * A destroy runs no program, so the state has to hold the delete's code. It would hold an input twice, and encrypted. So
 * the create prints the code, and the provider hands that to the delete, whose script has the code's digest.
 */
export function scriptWithDelete(call: Call, program: DeleteProgram, input: object): string {
  return `if (process.argv[2] === "${DELETE_PROGRAMS[program].delete}") {
  const { output, __code: code = "" } = JSON.parse(process.env.PULUMI_COMMAND_STDOUT || "{}");
  delete process.env.PULUMI_COMMAND_STDOUT;
  if (require("crypto").createHash("sha256").update(code).digest("hex") === "${sha256(codeOf(program))}") {
    const text = require("zlib").brotliDecompressSync(Buffer.from(code, "base64")).toString();
    new Function("require", "input", "output", text)(require, ${canonicalJson(input)}, output);
  } else {
    console.error("[internal] this resource's stdout in the state has been changed\\n  Next: Restore the state, or run pulumi up --replace on this resource.");
    process.exitCode = 1;
  }
} else {
  ${clientScript(call)}
}`;
}

export const codeOf = (program: DeleteProgram): string => bundles()[program];
