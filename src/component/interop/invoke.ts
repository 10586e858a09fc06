import * as pulumi from "@pulumi/pulumi";
import { Failure, INTERRUPTED, messageOf, type Problem } from "../../lib/failure";

/**
 * Calls a provider function, and reports a failure as `problem` where Pulumi would print an unhandled exception. The
 * result is empty in a preview that does not know the provider's settings.
 */
export async function invokeFunction<T>(
  parent: pulumi.Resource,
  call: (options: pulumi.InvokeOptions) => Promise<T | undefined>,
  problem: Problem,
): Promise<Partial<T>> {
  try {
    return (await call({ parent })) ?? {};
  } catch (error) {
    throw new Failure({ ...problem, evidence: [providerMessage(error)] });
  }
}

/** The provider's message for a failed function. Throws `interrupted` when the engine cancelled the call. */
export function providerMessage(error: unknown): string {
  // A provider that is bridged from Terraform puts even a single error in a list.
  const message = messageOf(error)
    .replace(/^invocation of \S+ returned an error: (1 error occurred:\s+\* )?/, "")
    .trimEnd();
  // The engine closes every provider as soon as one resource has failed.
  if (!/client connection is closing|monitor is terminating/.test(message)) return message;
  throw new Failure(INTERRUPTED);
}
