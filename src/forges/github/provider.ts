import * as github from "@pulumi/github";
import * as pulumi from "@pulumi/pulumi";
import { invokeFunction } from "../../component/interop/invoke";
import { resolveInputs } from "../../component/interop/values";
import type { Problem } from "../../lib/failure";
import { isObject, tryParseJson } from "../../lib/json";
import { hasUnknown, orUnknown } from "../../lib/unknown";

export const GITHUB_API = "https://api.github.com/";

/** The settings of the caller's `github` provider, and of the account that the provider acts for. */
export interface GitHubProvider {
  readonly baseUrl: string;
  readonly owner?: string;
  /** For our own calls to the API. Unset when it is GITHUB_TOKEN, or the provider logs in another way. */
  readonly token?: string;
  /** The organization's setting. `hidden` when the token may not read it, and unset when nothing forbids deploy keys. */
  readonly deployKeys?: "disabled" | "hidden";
}

/** Reads the settings of the caller's provider in the provider's own order of precedence. It calls no API. */
export async function readGitHubProvider(
  component: pulumi.ComponentResource,
  variables: NodeJS.ProcessEnv,
): Promise<GitHubProvider> {
  const explicit = component.getProvider("github:index/repositoryDeployKey:RepositoryDeployKey") as
    github.Provider | undefined;
  const setting = async (name: "owner" | "organization" | "baseUrl" | "token"): Promise<string | undefined> => {
    const { value } = await resolveInputs(explicit ? explicit[name] : new pulumi.Config("github").getSecret(name));
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  const { GITHUB_OWNER, GITHUB_ORGANIZATION, GITHUB_BASE_URL, GITHUB_TOKEN } = variables;
  const token = await setting("token");
  return {
    token: token === GITHUB_TOKEN ? undefined : token?.trim(),
    baseUrl: (await setting("baseUrl")) ?? (GITHUB_BASE_URL || GITHUB_API),
    owner: [await setting("organization"), GITHUB_ORGANIZATION, GITHUB_OWNER, await setting("owner")].find(Boolean),
  };
}

export async function withAccountDetails(parent: pulumi.Resource, provider: GitHubProvider): Promise<GitHubProvider> {
  if (provider.owner !== undefined) return { ...provider, deployKeys: await deployKeysSetting(parent, provider.owner) };
  // With no owner, the provider acts for the token's user.
  const getUser = (options: pulumi.InvokeOptions): Promise<github.GetUserResult> =>
    github.getUser({ username: "" }, options);
  const { login } = await invokeFunction(parent, getUser, apiProblem("the token's user"));
  return { ...provider, owner: orUnknown(login) };
}

async function deployKeysSetting(parent: pulumi.Resource, owner: string): Promise<GitHubProvider["deployKeys"]> {
  if (hasUnknown(owner)) return undefined;
  // The call fails for an owner that is a user, and users have no such setting.
  const organization = await github
    .getRestApi({ endpoint: `orgs/${owner}` }, { parent })
    .then(({ code, body }) => (code === 200 ? tryParseJson(body) : undefined))
    .catch(() => undefined);
  if (!isObject(organization)) return undefined;
  const enabled = organization.deploy_keys_enabled_for_repositories;
  if (enabled === undefined) return "hidden";
  return enabled === false ? "disabled" : undefined;
}

export function apiProblem(subject: string): Problem {
  return {
    code: "github-api",
    cause: `GitHub's API did not tell the github provider ${subject}`,
    remedy: "Set GITHUB_TOKEN or github:token to a token that may administer the repository, and check github:baseUrl.",
  };
}
