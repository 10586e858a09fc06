import { cp, mkdir, readFile, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../../sandbox";
import { cached } from "../../sandbox/programs/cache";
import { withProgress } from "../../sandbox/programs/report";
import { CHECKOUT } from "./consumer";

/** Every released commit. The upgrade test starts from each, so add one with each release and never remove one. */
export const RELEASED_COMMITS = [
  "4c48a959361aed8ec0874f154d0622a9f7e9de0b",
  "5127653916c109efea175ab935e72db7c3e6a371",
];

/**
 * Installs the package of `commit` in a sandbox project, where it hides the working tree's. Returns the function that
 * removes it again.
 */
export async function installRelease(project: string, commit: string): Promise<() => Promise<void>> {
  const built = await cached(`flux-bootstrap-${commit}`, (directory) =>
    withProgress(`building the package of commit ${commit.slice(0, 7)}`, build(commit, directory)),
  );
  const modules = join(project, "node_modules");
  await cp(built, join(modules, "@pulumi-gitops", "flux-bootstrap"), { recursive: true });
  // Version 2 loads these without declaring them. npm installs them for Pulumi's SDK.
  for (const name of ["https-proxy-agent", "socks-proxy-agent"])
    await symlink(join(CHECKOUT, "node_modules", name), join(modules, name));
  return () => rm(modules, { recursive: true });
}

async function build(commit: string, directory: string): Promise<void> {
  await run("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: CHECKOUT }).catch((cause: unknown) => {
    const remedy = "In a shallow clone, run `git fetch --unshallow`.";
    throw new Error(`The upgrade test needs the released commit ${commit}, which this checkout lacks. ${remedy}`, {
      cause,
    });
  });
  const source = join(directory, "source");
  await mkdir(source, { recursive: true });
  await run("git", ["archive", `--output=${join(source, "source.tar")}`, commit], { cwd: CHECKOUT });
  await run("tar", ["-xf", "source.tar"], { cwd: source });
  // The package's `prepare` script builds it.
  await run("npm", ["ci", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"], { cwd: source });

  // Pulumi's SDKs come from the working tree, since the sandbox has plugins for those versions only.
  const { dependencies } = JSON.parse(await readFile(join(source, "package.json"), "utf8"));
  const libraries = Object.keys(dependencies).filter((name) => !name.startsWith("@pulumi/"));
  for (const path of ["package.json", "dist", ...libraries.map((name) => join("node_modules", name))]) {
    await cp(join(source, path), join(directory, path), { recursive: true });
  }
  await rm(source, { recursive: true });
}
