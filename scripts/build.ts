import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { buildSync } from "esbuild";
import { checksum } from "./checksum";

const root = join(__dirname, "..");
// The build goes to a temporary folder first, so that a failed build leaves the previous dist/ intact.
const out = join(root, "temp", "dist");
const bundles = join(out, "bundles");

// Every test command and `npm pack` start with a build, and other tests may be running on dist/ meanwhile.
const stamp = join(root, "temp", "build.sha256");
const inputs = checksum(root, ["src", "scripts/build.ts", "tsconfig.json", "package.json", "package-lock.json"]);
const state = (): string => `${inputs} ${checksum(root, ["dist"])}\n`;
if (existsSync(stamp) && readFileSync(stamp, "utf8") === state()) process.exit();

rmSync(out, { recursive: true, force: true });
// `npm run lint` checks the types.
execFileSync(process.execPath, [require.resolve("typescript/bin/tsc"), "--noCheck", "--outDir", out], {
  cwd: root,
  stdio: "inherit",
});

// Each of these becomes one script that needs nothing but Node.
const { outputFiles, metafile } = buildSync({
  absWorkingDir: root,
  entryPoints: {
    client: "src/command/client.ts",
    teardown: "src/teardown/main.ts",
    revoke: "src/forges/api/revoke-main.ts",
  },
  outdir: bundles,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  // yaml's ES module build can be tree-shaken, and the optional parts of others must not depend on what is installed.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  external: ["supports-color"],
  legalComments: "none",
  metafile: true,
  write: false,
});
const leaked = Object.keys(metafile.inputs).filter((path) => /^src\/args\/|@pulumi/.test(path));
if (leaked.length > 0) throw new Error(`A Command's script must not bundle ${leaked.join(", ")}: use \`import type\`.`);
mkdirSync(bundles, { recursive: true });
const code = outputFiles.map(({ path, contents, text }) => {
  const name = basename(path, ".js");
  // Every stack's state stores the deletes. Compressing them at build time keeps their bytes the same on every Node.
  return [name, name === "client" ? text : brotliCompressSync(contents).toString("base64")] as const;
});
// The provider passes the teardown's code in one variable, which Linux limits to 128 KiB.
if (code.some(([, text]) => text.length > 125_000)) throw new Error("The teardown has grown past 125,000 characters.");
writeFileSync(join(bundles, "scripts.json"), JSON.stringify(Object.fromEntries(code)));

const libraries = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const notices = [...libraries].sort().flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `${folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(join(root, folder, name), "utf8")}`),
);
writeFileSync(join(bundles, "LICENSES.txt"), notices.join(`\n${"-".repeat(80)}\n`));

rmSync(join(root, "dist"), { recursive: true, force: true });
renameSync(out, join(root, "dist"));
writeFileSync(stamp, state());
