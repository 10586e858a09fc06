import * as pulumi from "@pulumi/pulumi";
import type { Config } from "../../args/config";

/** `withFluxMocks` sets this. Pulumi's own mocks cannot answer for work that the program does in its own process. */
export const stepMocks: { outputOf?: (step: string, config: Config) => unknown } = {};

export function isMocked(): boolean {
  return pulumi.runtime.getEngine() === undefined;
}

export function mockedOutput(step: string, config: Config): unknown {
  if (stepMocks.outputOf) return stepMocks.outputOf(step, config);
  throw new Error("FluxBootstrap needs its own mocks. Use `setMocks(withFluxMocks(yourMocks))`.");
}
