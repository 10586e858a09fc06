import { join } from "node:path";
import { buildSync } from "esbuild";
import { dependencies, peerDependencies } from "../../package.json";

test("a program loads no library that the package does not declare", () => {
  const entryPoints = ["index", "testing"].map((name) => join(__dirname, "../../dist", `${name}.js`));
  const external = Object.keys({ ...dependencies, ...peerDependencies });
  const options = { bundle: true, platform: "node", outdir: "unused", write: false, metafile: true } as const;
  const { metafile } = buildSync({ entryPoints, external, ...options });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules"))).toEqual([]);
});
