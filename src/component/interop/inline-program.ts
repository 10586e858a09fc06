import * as pulumi from "@pulumi/pulumi";
import { cached } from "../../lib/batch";
import { messageOf } from "../../lib/failure";

// The Automation API runs inline programs in its caller's process, one after another or at the same time. They share that
// process's modules, environment and error handlers.

/** The CLI passes the monitor's address in a variable. A plugin has no stack resource, and mocks have no engine. */
export function isInlineProgram(): boolean {
  const { getEngine, getStackResource } = pulumi.runtime;
  return !process.env.PULUMI_NODEJS_MONITOR && getStackResource() !== undefined && getEngine() !== undefined;
}

function isPlugin(): boolean {
  return pulumi.runtime.getStackResource() === undefined && pulumi.runtime.getEngine() !== undefined;
}

/** Returns a function that gives each preview or update a value of its own. */
export function perRun<T extends object>(create: () => T): () => T {
  const values = new WeakMap<object, T>();
  // A plugin has no stack resource, but its process serves a single run.
  return () => cached(values, pulumi.runtime.getStackResource() ?? process, create);
}

/** The engine's built-in provider has no such type, and so ends a preview or an update that registers it. */
class Failed extends pulumi.CustomResource {
  constructor(name: string, parent: pulumi.Resource) {
    super("pulumi:flux-bootstrap:Failed", name, {}, { parent });
  }
}

/**
 * Fails this run and no other. A rejected Output is an unhandled rejection, which the SDK blames on every inline program
 * that is running. Logging the error is not enough, because the engine would delete the children that are not registered.
 * So an inline program logs the error and has a resource fail, after which the SDK leaves all outputs pending. A plugin does
 * the same, because the engine would print its error three times, and Python would add a traceback.
 */
export async function failRun(component: pulumi.ComponentResource, name: string, error: unknown): Promise<never> {
  if (isInlineProgram() || isPlugin()) {
    // The SDK sends the messages of all runs in order, so one that waited for a URN for ever would block the rest.
    await registration(component);
    const isBug = error instanceof Error && !pulumi.ResourceError.isInstance(error);
    await pulumi.log.error((isBug ? error.stack : undefined) ?? messageOf(error), component);
    // This returns only if the engine skips the resource, as it does with `--target`.
    await registration(new Failed(name, component));
  }
  throw error;
}

function registration(resource: pulumi.Resource): Promise<unknown> {
  return new Promise((resolve) => resource.urn.apply(resolve));
}
