import { apiForge } from "./api-forge";
import type { ForgeType } from "./forge";
import { GITEA } from "./gitea/api";
import { githubType } from "./github";
import { GITLAB } from "./gitlab/api";

export const FORGE_TYPES: readonly ForgeType[] = [
  githubType,
  apiForge("gitlab", GITLAB, {
    defaultBaseUrl: "https://gitlab.com",
    // Under its former path, a project that has moved takes no write.
    apiPath: (repository, details) => `/api/v4/projects/${details?.id ?? encodeURIComponent(repository)}`,
    providerPath: ({ id }) => String(id),
  }),
  apiForge("gitea", GITEA, {
    apiPath: (repository) => `/api/v1/repos/${repository}`,
    providerPath: ({ fullName }) => fullName,
  }),
];
