const isOn = process.env.EXTENDED === "1";

/**
 * For a slow test that guards against no loss and no leak, and that shares its sandbox with tests that CI runs. It is
 * skipped unless EXTENDED=1, so the tests after it must pass both with it and without it.
 */
export const extended = { test: isOn ? test : test.skip, describe: isOn ? describe : describe.skip };
