import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { run } from "../../sandbox/host/child";
import { ARGS } from "./harness";

const CHECKOUT = join(__dirname, "..", "..");

test("a program that a bundler has made into one file finds the scripts of its Commands", async () => {
  const contents = `
    const pulumi = require("@pulumi/pulumi");
    const { FluxBootstrap } = require("./dist");
    const { withFluxMocks } = require("./dist/testing");
    pulumi.runtime.setMocks(withFluxMocks()).then(() => {
      new FluxBootstrap("flux", ${JSON.stringify(ARGS)}).revision.apply(console.log);
    });`;
  const folder = mkdtempSync(join(tmpdir(), "bundled-"));
  try {
    const outfile = join(folder, "program.js");
    const stdin = { contents, resolveDir: CHECKOUT };
    buildSync({ stdin, outfile, bundle: true, platform: "node", external: ["@pulumi/*"] });
    const env = { ...process.env, NODE_PATH: join(CHECKOUT, "node_modules") };
    expect(await run(process.execPath, [outfile], { cwd: folder, env })).toMatch(/^main@sha1:/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
