import { readFileSync } from "node:fs";
import { join } from "node:path";

test("the manual's Renovate rule finds the marked version, and no other", () => {
  const page = readFileSync(join(__dirname, "../../docs/upgrading.md"), "utf8").split("## With Renovate")[1];
  const [line, config] = [...page.matchAll(/```\w+\n([^]*?)```/g)].map(([, text]) => text);
  const [{ matchStrings, managerFilePatterns }] = JSON.parse(config).customManagers;
  const found = `chart: "v1.2.3",\n${line}`.matchAll(new RegExp(matchStrings[0], "g"));
  expect([...found].map(({ groups }) => groups?.currentValue)).toEqual(["v2.8.8"]);
  expect("infra/index.ts").toMatch(new RegExp(managerFilePatterns[0].slice(1, -1)));
});
