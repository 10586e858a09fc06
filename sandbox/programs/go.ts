import { cp, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../host/child";
import { cached, cachePath, isCached } from "./cache";
import { withProgress } from "./report";
import type { Source } from "./source";

export interface GoBuild {
  /** The cache key. Change it with anything else in the recipe. */
  name: string;
  /** `module@version` of each requirement. */
  require: string[];
  /** `module=replacement`. */
  replace?: string[];
  /** The main package of each program, by the program's file name. */
  programs: Record<string, string>;
  /** `package.Variable=value`, set at link time. */
  stamp?: string;
  /** Sources of our own to build with. */
  sources?: string;
  /** Set for a program whose speed matters to the benchmark. `SANDBOX_OPTIMIZE=1` builds it with optimisation. */
  isMeasured?: boolean;
}

const FLAGS = ["-v", "-mod=mod", "-buildvcs=false", "-trimpath"];

/** The program `file`, built from Go modules. Builds run side by side, so one compiles while another downloads. */
export function goBuild(build: GoBuild, file: string, toolchain: () => Promise<string>): Source {
  // Outside the benchmark, these programs are compiled far longer than they compute.
  const optimize = build.isMeasured === true && process.env.SANDBOX_OPTIMIZE === "1";
  const compile = `-gcflags=all=${optimize ? "" : "-N -l "}-dwarf=false`;
  const key = `go-${build.name}${optimize ? "-optimized" : ""}`;
  const path = join(cachePath(key), file);

  async function fill(directory: string): Promise<void> {
    const go = await toolchain();
    const cwd = join(directory, "module");
    await mkdir(cwd, { recursive: true });
    if (build.sources) await cp(build.sources, cwd, { recursive: true });
    await writeFile(join(cwd, "go.mod"), "module sandbox\n\ngo 1.26.0\n");

    const count = { modules: 0, packages: 0 };
    const onOutput = (text: string): void => {
      count.modules += text.match(/^go: downloading/gm)?.length ?? 0;
      count.packages += text.match(/^\S+$/gm)?.length ?? 0;
    };
    const options = { cwd, onOutput, env: { ...process.env, CGO_ENABLED: "0", GOWORK: "off" } };
    const edits = [
      ...build.require.map((module) => `-require=${module}`),
      ...(build.replace ?? []).map((replacement) => `-replace=${replacement}`),
    ];
    if (edits.length > 0) await run(go, ["mod", "edit", ...edits], options);
    const link = `-ldflags=-s -w${build.stamp ? ` -X ${build.stamp}` : ""}`;
    for (const [name, main] of Object.entries(build.programs)) {
      await withProgress(
        `building ${name} with Go`,
        run(go, ["build", ...FLAGS, compile, link, "-o", join(directory, name), main], options),
        () => `${count.modules} modules downloaded, ${count.packages} packages compiled`,
      );
    }
    await rm(cwd, { recursive: true });
  }

  return {
    origin: `${optimize ? "optimised " : ""}Go build of ${build.name}`,
    find: () => (isCached(key) ? path : undefined),
    obtain: () => cached(key, fill).then(() => path),
  };
}
