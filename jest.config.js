// The sandbox's Go programs, and the engine's, spend less of the two cores on garbage collection.
process.env.GOGC ??= "300";

const project = (displayName, ...files) => ({
  displayName,
  testMatch: files.map((pattern) => `<rootDir>/test/${pattern}.test.ts`),
  transform: { "\\.ts$": ["ts-jest", { tsconfig: "<rootDir>/test/tsconfig.json" }] },
});

module.exports = {
  // Two sandboxes at a time is what two cores carry.
  maxWorkers: 2,
  // A ceiling for hangs. No test measures speed.
  testTimeout: 600_000,
  testSequencer: "<rootDir>/scripts/test-sequencer.js",
  projects: [
    project("modules", "!(e2e|extended|node)/**/*"),
    project("e2e", "e2e/*"),
    // The failures that the component exists for run on both nodes.
    project("node", "node/*", "extended/reported-failures"),
    project("extended", "extended/*"),
  ],
};
