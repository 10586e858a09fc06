import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { type Environment, environment } from "../lib/environment";
import {
  type Address,
  addressFile,
  type Call,
  type ClientRequest,
  type Reply,
  RERUN_TOKEN,
  RUN_FOLDER_PREFIX,
} from "./protocol";

// The main program of every Command. scripts/build.ts bundles it.

declare const call: Call;

/** A killed run may have left the same file, so this takes the newest. */
function findAddress(key: string, own: Environment): Address {
  const file = addressFile(key, own.variables[RERUN_TOKEN], own);
  const [newest] = readdirSync(own.tmpdir)
    .filter((name) => name.startsWith(RUN_FOLDER_PREFIX))
    .map((name) => join(own.tmpdir, name))
    .filter((folder) => lstatSync(folder, { throwIfNoEntry: false })?.uid === (process.getuid?.() ?? 0))
    .map((folder) => ({ folder, written: lstatSync(join(folder, file), { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.written - a.written);
  return JSON.parse(readFileSync(join(newest?.folder ?? own.tmpdir, file), "utf8")) as Address;
}

async function ask(): Promise<Reply> {
  const own = environment();
  const { port, secret } = "address" in call ? call.address : findAddress(call.key, own);
  const request: ClientRequest =
    "address" in call ? { secret, environment: own } : { secret, stdout: own.variables.PULUMI_COMMAND_STDOUT };
  const socket = connect(port, "127.0.0.1");
  socket.write(`${JSON.stringify(request)}\n`);
  return (await json(socket)) as Reply;
}

const PROGRAM_IS_GONE =
  "[interrupted] the program has ended, or its temporary folder is gone\n  Next: Act on the other error, if there is one, and run again.\n";

void ask()
  .catch((): Reply => ({ stderr: PROGRAM_IS_GONE }))
  .then(({ stdout = "", stderr }) => {
    process.stdout.write(stdout);
    if (stderr === undefined) return;
    process.stderr.write(stderr);
    process.exitCode = 1;
  });
