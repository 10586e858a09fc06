// Usage: tsx scripts/totals.ts REPORT...
// Adds up the reports of `jest --json`. A report that is missing, or a file that did not load, counts as one failure.
import { existsSync, readFileSync } from "node:fs";

interface Report {
  readonly numPassedTests?: number;
  readonly numFailedTests?: number;
  readonly numRuntimeErrorTestSuites?: number;
  readonly numPendingTests?: number;
  readonly numTodoTests?: number;
}

const reports = process.argv
  .slice(2)
  .map((path): Report =>
    existsSync(path) ? (JSON.parse(readFileSync(path, "utf8")) as Report) : { numFailedTests: 1 },
  );
const total = (...keys: (keyof Report)[]): number =>
  reports.flatMap((report) => keys.map((key) => report[key] ?? 0)).reduce((sum, count) => sum + count, 0);

const failed = total("numFailedTests", "numRuntimeErrorTestSuites");
console.log(`${total("numPassedTests")} passed, ${failed} failed, ${total("numPendingTests", "numTodoTests")} skipped`);
if (failed > 0) process.exitCode = 1;
