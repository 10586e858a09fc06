const { default: Sequencer } = require("@jest/test-sequencer");

/** The e2e files that take least time, shortest last. Any other file starts before them. */
const LAST = [
  "repair",
  "authentication",
  "variables",
  "oci",
  "removal",
  "profiles",
  "library",
  "automation-api",
  "plugin",
];

const rank = ({ path }) => LAST.findIndex((name) => path.endsWith(`/e2e/${name}.test.ts`));

/**
 * Ends with short files, so that the two workers finish together. Jest knows no durations in a fresh clone, and goes by
 * the size of a file, which says little about a test of the engine.
 */
module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).sort((a, b) => rank(a) - rank(b));
  }
};
