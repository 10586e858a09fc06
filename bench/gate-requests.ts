import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Arena, succeeded } from "./arena";
import { appFiles } from "./prune-proof";

export interface GateRequests {
  readonly requests: number;
  readonly seconds: number;
}

/** Preloaded into every Node process of the run. */
const counter = (path: string): string => `
  if (process.argv.includes("sync-gate")) {
    let requests = 0;
    require("diagnostics_channel").subscribe("http.client.request.start", () => requests++);
    const write = () => require("fs").writeFileSync(${JSON.stringify(path)}, JSON.stringify({ requests, seconds: process.uptime() }));
    process.on("exit", write);
  }`;

/** Counts the sync gate's requests in a first bootstrap that waits for `count` Kustomizations. */
export function syncGateRequests(count: number): Promise<GateRequests> {
  const names = Array.from({ length: count }, (_, index) => `app${index}`);
  const extraArgs = { timeout: "15m", waitFor: names.map((name) => ({ kind: "Kustomization", name })) };
  return Arena.use({ files: Object.fromEntries(names.flatMap(appFiles)), extraArgs }, async (arena) => {
    const [script, result] = [join(arena.stack.dir, "count.js"), join(arena.stack.dir, "count.json")];
    await Promise.all([writeFile(script, counter(result)), arena.registerKey()]);
    const env = { NODE_OPTIONS: `--require=${script}` };
    await succeeded(arena.stack.run(["up", "--yes", "--skip-preview"], { env }));
    return JSON.parse(await readFile(result, "utf8")) as GateRequests;
  });
}
