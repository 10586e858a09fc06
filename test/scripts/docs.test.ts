import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { version } from "../../package.json";

const ROOT = join(__dirname, "..", "..");
const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const tracked = execFileSync("git", ["ls-files"], { cwd: ROOT, encoding: "utf8" }).split("\n");
const pages = tracked.filter((path) => path.endsWith(".md") && !path.startsWith("api/"));

const anchorsIn = (text: string) =>
  [...text.matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(pages)("each link in %s leads to a file and a heading that exist", (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
  const dead = links.filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsIn(read(target)).includes(anchor));
  });
  expect(dead.map(([link]) => link)).toEqual([]);
});

test.each(["CONTRIBUTING.md", "docs/architecture.md"])("each source file and folder that %s names exists", (page) => {
  const named = [...read(page).matchAll(/`([\w./-]+(?:\.ts|\.mjs|\.js|\/))`/g)].map(([, path]) => path);
  const exists = (path: string) => path === "dist/" || tracked.some((file) => `/${file}`.includes(`/${path}`));
  expect(named.filter((path) => !exists(path))).toEqual([]);
});

test("each install step pins the package's version", () => {
  const pins = execFileSync(
    "git",
    ["grep", "-ohE", "(repository>[#@]v|flux-bootstrap-)[0-9]+\\.[0-9]+\\.[0-9]+", "--", "*.md"],
    { cwd: ROOT },
  ).toString();
  expect(new Set(pins.match(/[\d.]+$/gm))).toEqual(new Set([version]));
});
