import { runDelete } from "../../command/run-delete";
import { Failure, problemIn } from "../../lib/failure";
import { retry } from "../../lib/retry";
import { ForgeClient, REST_APIS, tokenOf } from "./client";
import { revoke } from "./registrations";
import type { ForgeAccess, RegistrationRef } from "./rest-api";

// The main program that deletes a deploy key or a webhook. scripts/build.ts bundles it, and each stack's state stores it.

export interface RevokeInput {
  readonly access: ForgeAccess;
  readonly registration: RegistrationRef;
  readonly timeoutSeconds: number;
}

declare const input: RevokeInput;

runDelete(input, async (step) => {
  const { access, registration } = input;
  const { name, tokenVariable } = REST_APIS[access.kind];
  const revokeWith = (token: string | undefined): Promise<boolean> => {
    const client = new ForgeClient({ ...access, token }, step);
    return retry(name, step, () => revoke(client, registration));
  };
  const wasThere = await revokeWith(access.token)
    .catch((error: unknown) => {
      // The stored token may have expired, or have been revoked together with a rotation of the keys.
      if (tokenOf({ ...access, token: undefined }) === "" || problemIn(error).code !== "token-rejected") throw error;
      return revokeWith(undefined);
    })
    .catch((error: unknown) => {
      const problem = problemIn(error);
      const remedy = problem.code === "token-rejected" ? `Export a valid ${tokenVariable}, and run again.` : problem.remedy;
      const byHand = `Or delete the ${registration.what} yourself, and remove this resource with \`pulumi state delete\`.`;
      throw new Failure({ ...problem, remedy: `${remedy} ${byHand}` });
    });
  step.report(wasThere ? `Deleted the ${registration.what}` : `The token finds no such ${registration.what} any more`);
});
