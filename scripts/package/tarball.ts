import { join } from "node:path";
import { Child, run } from "../../sandbox/host/child";
import { Scope } from "../../sandbox/host/scope";
import { ROOT } from "./root";

const ALLOWED = [
  /^(package\.json|(README|CHANGELOG|CONTRIBUTING)\.md|LICENSE|docs\/[\w-]+\.md)$/,
  /^dist\/(.+\.(js|d\.ts)|bundles\/(scripts\.json|LICENSES\.txt))$/,
  // Whoever runs an example leaves a stack's configuration in its folder.
  /^examples\/(?!.*Pulumi\.[^/]+\.yaml$)/,
];
const NEEDED = [
  "CHANGELOG.md",
  "LICENSE",
  "docs/troubleshooting.md",
  "examples/README.md",
  "dist/index.js",
  "dist/testing.js",
  "dist/bundles/scripts.json",
  "dist/bundles/LICENSES.txt",
];

/** Packs the checkout into `destination`. npm runs `prepare` first, which builds dist/. */
async function pack(destination: string): Promise<{ tarball: string; files: string[] }> {
  const args = ["pack", "--json", "--foreground-scripts=false", "--pack-destination", destination];
  const [{ filename, files }] = JSON.parse(await run("npm", args, { cwd: ROOT })) as [
    { filename: string; files: { path: string }[] },
  ];
  return { tarball: join(destination, filename), files: files.map(({ path }) => path) };
}

async function lint(tool: string, ...args: string[]): Promise<string[]> {
  const { ok, output } = await new Child(join(ROOT, "node_modules", ".bin", tool), args, { cwd: ROOT }).done;
  return ok ? [] : [`${tool} failed:\n${output}`];
}

/** What is wrong with the package as npm would publish it. */
export async function tarballProblems(): Promise<string[]> {
  const scope = new Scope();
  try {
    const { tarball, files } = await pack(await scope.directory("pack"));
    const linted = await Promise.all([lint("publint", "run", "--strict", tarball), lint("attw", tarball)]);
    return [
      ...files
        .filter((file) => !ALLOWED.some((pattern) => pattern.test(file)))
        .map((file) => `The tarball holds ${file}, which users do not need.`),
      ...NEEDED.filter((file) => !files.includes(file)).map((file) => `The tarball lacks ${file}.`),
      ...linted.flat(),
    ];
  } finally {
    await scope.close();
  }
}
