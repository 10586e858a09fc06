import type * as pulumi from "@pulumi/pulumi";
import { type Config, readConfig } from "../args/config";
import type { GitHubProvider } from "../args/git-access";
import { generatesKeys } from "../args/git-source";
import type { Environment } from "../lib/environment";
import { isObject } from "../lib/json";
import { readGitHubProvider, withAccountDetails } from "./forges/github-provider";
import type { ResolvedInputs } from "./interop/values";

const hasDeployKeys = ({ source }: Config): boolean => source.kind === "GitRepository" && generatesKeys(source.access);

/** Validates the arguments, together with the settings of the forge's provider. */
export async function configure(
  component: pulumi.ComponentResource,
  name: string,
  { value, secretPaths }: ResolvedInputs,
  { variables }: Environment,
): Promise<Config> {
  const read = (github?: GitHubProvider): Config =>
    readConfig(value, { subject: `FluxBootstrap "${name}"`, secretPaths, github });
  if (!isObject(value) || !value.github) return read();

  const provider = await readGitHubProvider(component, variables);
  const first = read(provider);
  // With a token or an App on both sides, the provider needs no credentials.
  return hasDeployKeys(first) ? read(await withAccountDetails(component, provider)) : first;
}
