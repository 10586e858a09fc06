import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";

/** An output of the component, taken from a stage of its work that is still running. */
export function outputOf<Stage, T>(stage: Promise<Stage>, pick: (stage: Stage) => pulumi.Input<T>): pulumi.Output<T> {
  const picked = stage.then(pick, async (error: unknown) => {
    // Let `initialize` report the error first. Pulumi rewrites the message of an error that passes through an output.
    await setImmediate();
    throw error;
  });
  const output = pulumi.output(picked) as pulumi.Output<T>;
  // A bad argument may reject the output before the stack listens to it, and Node would warn of an unhandled rejection.
  output.apply(() => undefined);
  return output;
}
