import { runDelete } from "../../command/run-delete";
import { environment } from "../../lib/environment";
import { Failure, problemIn } from "../../lib/failure";
import { retry } from "../../lib/retry";
import { ForgeClient } from "./client";
import { revoke } from "./registrations";
import type { ForgeAccess, RegistrationRef } from "./rest-api";

// The main program that deletes a deploy key or a webhook. scripts/build.ts bundles it, and each stack's state stores it.

export interface RevokeInput {
  readonly access: ForgeAccess;
  readonly registration: RegistrationRef;
  readonly timeoutSeconds: number;
}

declare const input: RevokeInput;

/** The stored token may have expired, or been revoked with the keys. The forge's own variable may be for another server. */
const TOKEN_VARIABLE = "FLUX_BOOTSTRAP_REVOKE_TOKEN";

runDelete(input, async (step) => {
  const { access, registration } = input;
  const { what } = registration;
  const token = environment().variables[TOKEN_VARIABLE]?.trim() || access.token;
  const client = new ForgeClient({ ...access, token }, step);
  const count = await retry(client.api.name, step, () => revoke(client, registration)).catch((error: unknown) => {
    const problem = problemIn(error);
    const anotherToken = `Export a valid token for ${new URL(access.url).host} as ${TOKEN_VARIABLE}, and run again.`;
    const byHand = `Or delete the ${what} yourself, and remove this resource with \`pulumi state delete\`.`;
    throw new Failure({ ...problem, remedy: `${problem.code.startsWith("token-") ? anotherToken : problem.remedy} ${byHand}` });
  });
  if (count === undefined) step.report(`The token finds no such repository. If that still exists, delete the ${what} there yourself.`);
  else step.report(count > 0 ? `Deleted the ${what}` : `The ${what} was gone already`);
});
