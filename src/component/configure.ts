import type * as pulumi from "@pulumi/pulumi";
import { readConfig } from "../args/read-config";
import { FORGE_TYPES } from "../forges";
import type { Environment } from "../lib/environment";
import { isObject } from "../lib/json";
import { ComponentContext, fullNameOf } from "./context";
import { type ResolvedInputs, resolveString } from "./interop/values";

/** Validates the arguments, together with what the forge and its provider say about the repository. */
export async function configure(
  component: pulumi.ComponentResource,
  name: string,
  opts: pulumi.ComponentResourceOptions,
  { value, secretPaths, dependencies }: ResolvedInputs,
  environment: Environment,
): Promise<ComponentContext> {
  const urn = await resolveString(component.urn);
  const contextWith = (forgeSettings?: unknown): ComponentContext => {
    const options = { subject: `FluxBootstrap "${name}"`, fullName: fullNameOf(name), secretPaths, forgeSettings };
    return new ComponentContext(component, name, urn, opts, readConfig(value, options), dependencies, environment);
  };
  const forge = FORGE_TYPES.find(({ argument }) => isObject(value) && value[argument]);
  if (!forge) return contextWith();

  const settings = await forge.readSettings(component, environment.variables);
  return contextWith(await forge.withDetails(contextWith(settings), settings));
}
