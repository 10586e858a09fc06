import { hasUnknown, whenKnown } from "../../lib/unknown";
import type { ForgeType } from "../forge";
import { githubDeployKeys } from "./deploy-keys";
import { GITHUB_API, type GitHubProvider, readGitHubProvider, withAccountDetails } from "./provider";

const GITHUB_COM = /^https:\/\/(api\.)?github\.com\/?$/;

/** GitHub or GitHub Enterprise, through the caller's `github` provider. */
export const githubType: ForgeType<GitHubProvider> = {
  argument: "github",
  readSettings: readGitHubProvider,
  // With a token or an App on both sides, the provider needs no credentials.
  withDetails: ({ component, config }, settings) =>
    config.source.hasDeployKeys ? withAccountDetails(component, settings) : Promise.resolve(settings),
  open({ github }, { baseUrl, owner, token, deployKeys } = { baseUrl: GITHUB_API }) {
    if (!github) return undefined;
    const { repository } = github;
    const cloneUrl = (transport: "ssh" | "http"): string =>
      whenKnown([repository, baseUrl], () => githubUrl(baseUrl, repository, transport));
    const appBaseUrl = GITHUB_COM.test(baseUrl) ? undefined : whenKnown(baseUrl, restApiUrl);
    return {
      argument: "github",
      repository,
      access: { kind: "github", url: `${appBaseUrl ?? "https://api.github.com"}/repos/${repository}`, token },
      cloneUrl,
      providerAddress: cloneUrl("http").replace(/\.git$/, ""),
      appBaseUrl,
      checkSettings({ refuse, secretValues }) {
        const [named = ""] = repository.split("/");
        if (!owner || hasUnknown([named, owner, baseUrl]) || named.toLowerCase() === owner.toLowerCase()) return;
        const shown = secretValues.has(repository) ? "[secret]" : JSON.stringify(named);
        const fix = "set github:owner, or pass a provider for that owner (GITHUB_OWNER overrides both)";
        refuse("github.repository", `belongs to ${shown}, but the github provider acts for "${owner}"; ${fix}`);
      },
      deployKeys: (context, keys) => githubDeployKeys(context, { ...github, deployKeys }, keys),
    };
  },
};

/** The URLs that `flux bootstrap github` writes, so that adopting its repositories needs no commit. */
function githubUrl(api: string, repository: string, transport: "ssh" | "http"): string {
  const { protocol, host, hostname } = new URL(api);
  const webHost = (name: string): string => name.replace(/^api\.(?=github\.com$|.+\.ghe\.com$)/, "");
  if (transport === "http") return `${protocol}//${webHost(host)}/${repository}.git`;
  const tenant = /([^.]+)\.ghe\.com$/.exec(hostname)?.[1];
  return `ssh://${tenant ?? "git"}@${webHost(hostname)}/${repository}`;
}

function restApiUrl(api: string): string {
  const { origin, hostname } = new URL(api);
  return hostname.endsWith(".ghe.com") ? `https://api.${hostname.replace(/^api\./, "")}` : `${origin}/api/v3`;
}
