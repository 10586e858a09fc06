import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Arena, succeeded } from "./arena";
import { appFiles } from "./prune-proof";

export interface GateRequests {
  readonly requests: number;
  readonly seconds: number;
}

/** Runs in the program, and wraps the sync gate's wait. */
const counter = (path: string): string => `
  const gate = require(require("path").dirname(require.resolve("@pulumi-gitops/flux-bootstrap")) + "/gates/sync");
  const { waitForSync } = gate;
  gate.waitForSync = async (...args) => {
    let requests = 0;
    require("diagnostics_channel").subscribe("http.client.request.start", () => requests++);
    const started = Date.now();
    const revision = await waitForSync(...args);
    const seconds = (Date.now() - started) / 1000;
    require("fs").writeFileSync(${JSON.stringify(path)}, JSON.stringify({ requests, seconds }));
    return revision;
  };`;

/** Counts the sync gate's requests in a first bootstrap that waits for `count` Kustomizations. */
export function syncGateRequests(count: number): Promise<GateRequests> {
  const names = Array.from({ length: count }, (_, index) => `app${index}`);
  const extraArgs = { timeout: "15m", waitFor: names.map((name) => ({ kind: "Kustomization", name })) };
  return Arena.use({ files: Object.fromEntries(names.flatMap(appFiles)), extraArgs }, async (arena) => {
    const result = join(arena.stack.dir, "count.json");
    await Promise.all([arena.setArguments(extraArgs, counter(result)), arena.registerKey()]);
    await succeeded(arena.bootstrap("pulumi"));
    return JSON.parse(await readFile(result, "utf8")) as GateRequests;
  });
}
