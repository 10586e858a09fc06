import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { run } from "../../sandbox";
import { isolatedEnvironment } from "../../sandbox/host/environment";
import { pluginVersion } from "../../sandbox/programs/table";

export const CHECKOUT = join(__dirname, "..", "..");
const NAME = "@pulumi-gitops/flux-bootstrap";

/** The working tree without what Git ignores. Packing the checkout itself would rebuild dist/ under other tests. */
async function copyOfCheckout(parent: string): Promise<string> {
  const copy = await mkdtemp(join(parent, "source-"));
  const files = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: CHECKOUT });
  for (const file of files.split("\0").filter((file) => file && existsSync(join(CHECKOUT, file)))) {
    await cp(join(CHECKOUT, file), join(copy, file));
  }
  return copy;
}

/** The same as a repository with one commit. */
export async function committedCopy(parent: string): Promise<string> {
  const cwd = await copyOfCheckout(parent);
  const env = { ...isolatedEnvironment(), GIT_CONFIG_GLOBAL: "/dev/null" };
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Add the package"]]) {
    await run("git", args, { cwd, env });
  }
  return cwd;
}

/** Each gives what goes in a consumer's `dependencies`. */
export const SOURCES = {
  async tarball(parent: string): Promise<string> {
    const cwd = await copyOfCheckout(parent);
    await cp(join(CHECKOUT, "dist"), join(cwd, "dist"), { recursive: true });
    const manifest = JSON.parse(await readFile(join(cwd, "package.json"), "utf8"));
    await writeFile(join(cwd, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
    return `file:${join(cwd, (await run("npm", ["pack", "--silent"], { cwd })).trim())}`;
  },

  /** Holds no dist/, so the package manager has to build it. */
  async git(parent: string): Promise<string> {
    const cwd = await committedCopy(parent);
    const commit = await run("git", ["rev-parse", "HEAD"], { cwd, env: isolatedEnvironment() });
    return `git+${pathToFileURL(cwd).href}#${commit.trim()}`;
  },
};

const MANAGERS = {
  npm: ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund"],
  pnpm: ["npx", "--yes", "pnpm@10", "install", "--prefer-offline"],
};

export interface Consumer {
  source: keyof typeof SOURCES;
  manager: keyof typeof MANAGERS;
  type: "commonjs" | "module";
}

/** A project that has installed the package. `parent` must have no node_modules above it. It lacks its index.js. */
export async function installConsumer(parent: string, { source, manager, type }: Consumer): Promise<string> {
  const dir = join(parent, `${manager}-${source}-${type}`);
  await mkdir(dir);
  // The versions that the sandbox has plugins for.
  const sdks = ["pulumi", "command", "github", "kubernetes", "tls"].map((sdk) => [
    `@pulumi/${sdk}`,
    pluginVersion(sdk),
  ]);
  const specifier = await SOURCES[source](parent);
  const dependencies = { [NAME]: specifier, ...Object.fromEntries(sdks) };
  // pnpm builds a package from Git only if this names it with its URL and commit.
  const pnpm = source === "git" ? { onlyBuiltDependencies: [`${NAME}@${specifier}`] } : {};
  const manifest = { name: "consumer", type, main: "index.js", dependencies, pnpm };
  await writeFile(join(dir, "package.json"), JSON.stringify(manifest));
  await writeFile(
    join(dir, "Pulumi.yaml"),
    "name: consumer\nruntime: { name: nodejs, options: { typescript: false } }\n",
  );
  const [command, ...args] = MANAGERS[manager];
  await run(command!, args, { cwd: dir });
  return dir;
}
