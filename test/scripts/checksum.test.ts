import { mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Scope } from "../../sandbox/host/scope";
import { checksum } from "../../scripts/checksum";

const scope = new Scope();
afterAll(() => scope.close());

test.each<[string, (file: string) => void, boolean]>([
  ["an edit", (file) => writeFileSync(file, "two"), true],
  ["a rename", (file) => renameSync(file, `${file}x`), true],
  ["a removal", (file) => rmSync(file), true],
  ["a new empty file", (file) => writeFileSync(`${file}x`, ""), true],
  ["a new modification time", (file) => utimesSync(file, 0, 0), false],
])("the build notices only contents and names: %s", async (_, change, noticed) => {
  const root = await scope.directory("checksum");
  const file = join(root, "src", "steps", "a.ts");
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, "one");
  const before = checksum(root, ["src", "missing"]);
  change(file);
  expect(checksum(root, ["src", "missing"]) !== before).toBe(noticed);
});
