import type { RestApi } from "../api/rest-api";
import { GITHUB } from "../github/api";

/** Gitea follows GitHub's API and sends GitHub's headers with a webhook. Forgejo has the same API. */
export const GITEA: Required<RestApi> = {
  ...GITHUB,
  name: "Gitea",
  tokenSetting: "gitea.token",
  tokenVariable: "GITEA_TOKEN",
  rights: "The token needs the scope write:repository, and its user must be an administrator of the repository.",
  statusRights: "It needs the scope write:repository, and a user with write access.",

  deployKey: ({ title, publicKey, canWrite }) => ({
    what: "deploy key",
    path: "/keys",
    identity: { field: ["key"], value: publicKey },
    expected: { read_only: !canWrite },
    body: { title, key: publicKey, read_only: !canWrite },
  }),

  webhook(hook) {
    const registration = GITHUB.webhook(hook);
    return { ...registration, body: { ...registration.body, type: "gitea" } };
  },
};
