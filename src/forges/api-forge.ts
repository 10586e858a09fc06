import { normalizeGitUrl } from "../args/urls";
import { describe } from "../lib/failure";
import { InvalidValue } from "../lib/invalid-value";
import { orUnknown } from "../lib/unknown";
import type { ForgeAccess, RepositoryDetails, RestApi } from "./api/rest-api";
import { apiDeployKeys } from "./deploy-keys";
import type { ForgeType } from "./forge";
import { readForge } from "./registration";

/** How a forge's addresses follow from its `baseUrl`. */
interface Addresses {
  readonly defaultBaseUrl?: string;
  apiPath(repository: string, details?: RepositoryDetails): string;
  providerPath(details: RepositoryDetails): string;
}

/** A forge that needs no Pulumi provider, because we call its API with a token. */
export function apiForge(
  kind: "gitlab" | "gitea",
  api: Required<RestApi>,
  addresses: Addresses,
): ForgeType<{ details?: RepositoryDetails }> {
  return {
    argument: kind,
    readSettings: () => Promise.resolve({}),

    async withDetails(context) {
      const { forge } = context.config;
      if (!forge) return {};
      const { state, problem } = await readForge(context, "repository", [forge.access], (client) =>
        client.repository(),
      );
      if (!problem) return { details: state };
      // The same update may be about to create the repository.
      if (!context.preview || context.config.requireDriftCheck || problem.code !== "repository-not-found")
        throw context.error(problem);
      context.log("warn", `The update fails unless it creates the repository first.\n${describe(problem)}`);
      return {};
    },

    open(args, settings, validation) {
      const given = args[kind];
      if (!given) return undefined;
      const { repository, token, caCertificate, allowInsecure, keyTitle } = given;
      const baseUrl = orUnknown(given.baseUrl ?? addresses.defaultBaseUrl);
      if (!settings)
        validation.refuse(kind, "gets the clone URL from the forge, which renderFiles does not ask; set git.url");
      if (baseUrl.startsWith("http:") && !allowInsecure)
        validation.refuse(
          `${kind}.baseUrl`,
          `plain HTTP exposes the token; use https://, or set ${kind}.allowInsecure`,
        );

      const details = settings?.details;
      const access: ForgeAccess = { kind, url: baseUrl + addresses.apiPath(repository, details), token, caCertificate };
      const sshUrl = ({ sshUrl: url }: RepositoryDetails): string => {
        if (url === "") throw new InvalidValue("is on a server that offers no SSH; set git.http and sync.http");
        return normalizeGitUrl(url);
      };
      return {
        argument: kind,
        repository,
        access,
        http: { caCertificate, allowInsecure },
        // Credentials for HTTP go to the server that the arguments name, whatever address that gives for itself.
        cloneUrl: (transport) =>
          transport === "http"
            ? `${baseUrl}/${orUnknown(details?.fullName)}.git`
            : orUnknown(details && validation.attempt(`${kind}.repository`, () => sshUrl(details))),
        providerAddress: `${baseUrl}/${orUnknown(details && addresses.providerPath(details))}`,
        deployKeys: (context, keys) => apiDeployKeys(context, { api, access, keyTitle }, keys),
      };
    },
  };
}
