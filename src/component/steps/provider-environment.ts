import { local } from "@pulumi/command";
import type * as pulumi from "@pulumi/pulumi";
import { clientScript, INTERPRETER } from "../../command/scripts";
import { serveOnce } from "../../command/server";
import { type Environment, environment } from "../../lib/environment";
import { invokeFunction } from "../interop/invoke";
import { isMocked } from "./mocked";

export interface ProviderEnvironment extends Environment {
  /** Called when the component has finished reading. The program cannot end before that. */
  readonly release: () => void;
}

/**
 * Has an invoke send the providers' environment, which thus stays out of the engine's logs. The invoke lasts until
 * `release`. The engine closes every provider as soon as one resource has failed, and that aborts the `signal`.
 */
export async function openProviderEnvironment(component: pulumi.Resource): Promise<ProviderEnvironment> {
  const own = { ...environment(), release: () => undefined };
  if (isMocked()) return own;

  const ended = new AbortController();
  let received: (given: ProviderEnvironment) => void;
  const receiving = new Promise<ProviderEnvironment>((resolve) => (received = resolve));
  const { address, withdraw } = await serveOnce(
    component,
    (request) =>
      new Promise((reply) => {
        const release = (): void => {
          reply({});
        };
        received({ ...own, ...request.environment, signal: ended.signal, release });
      }),
  );
  const args = { command: "environment", interpreter: INTERPRETER, stdin: clientScript({ address }) };
  const invoking = invokeFunction(component, (options) => local.run({ ...args, logging: "none" }, options), {
    code: "internal",
    cause: "the command provider could not run node",
    remedy: "Check that `node` is on the PATH that Pulumi gets, and run again.",
  }).finally(() => {
    withdraw();
    ended.abort();
  });
  // In a preview that does not know the settings of the user's command provider, the invoke does nothing.
  return Promise.race([receiving, invoking.then(() => own)]);
}
