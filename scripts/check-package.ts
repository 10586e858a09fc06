// Checks the tarball, that the generated files are current, and that the changelog lists each break of the public API.
import { generate } from "./package/generated";
import { readCommitted } from "./package/root";
import { tarballProblems } from "./package/tarball";

async function main(): Promise<void> {
  // First, because packing builds the dist/ that the API report is made from.
  const problems = await tarballProblems();
  const { files, broken } = await generate();
  for (const [path, text] of Object.entries(files)) {
    if (readCommitted(path) !== text) problems.push(`${path} is stale: run \`npm run generate\`.`);
  }
  if (broken.length > 0) {
    const remedy =
      "Restore them, or list each in CHANGELOG.md as CONTRIBUTING.md describes, and run `npm run generate`.";
    problems.push(["The public API has lost or changed these:", ...broken].join("\n  "), remedy);
  }
  console.log(problems.join("\n") || "The package is in order.");
  if (problems.length > 0) process.exitCode = 1;
}

void main();
