import { runDelete } from "../command/run-delete";
import { removeProviderCopies } from "../kube/provider-copies";
import { environment } from "../lib/environment";
import type { Claimed } from "./claim-namespace";
import { destroy, type TeardownInput } from "./destroy";

// The main program of the teardown's delete. scripts/build.ts bundles it, and each stack's state stores it.

declare const input: TeardownInput;
declare const output: Claimed | undefined;

runDelete(input, (step) => {
  removeProviderCopies(environment().tmpdir);
  return destroy(input, output, step);
});
