import type * as pulumi from "@pulumi/pulumi";
import type { Config } from "../args/config";
import { readConfig } from "../args/read-config";
import { FORGE_TYPES } from "../forges";
import type { Environment } from "../lib/environment";
import { isObject } from "../lib/json";
import type { ResolvedInputs } from "./interop/values";

/** Validates the arguments, together with the settings of the forge's provider. */
export async function configure(
  component: pulumi.ComponentResource,
  name: string,
  { value, secretPaths }: ResolvedInputs,
  { variables }: Environment,
): Promise<Config> {
  const read = (forgeSettings?: unknown): Config =>
    readConfig(value, { subject: `FluxBootstrap "${name}"`, secretPaths, forgeSettings });
  const forge = FORGE_TYPES.find(({ argument }) => isObject(value) && value[argument]);
  if (!forge) return read();

  const settings = await forge.readSettings(component, variables);
  const first = read(settings);
  return first.source.hasDeployKeys ? read(await forge.withAccountDetails(component, settings)) : first;
}
