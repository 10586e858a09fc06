import { textAt, valueAt } from "../../lib/json";
import type { RestApi } from "../api/rest-api";

export const GITHUB: RestApi = {
  name: "GitHub",
  tokenSetting: "github:token",
  tokenVariable: "GITHUB_TOKEN",
  rights:
    "A classic token needs the repo scope. A fine-grained one needs Webhooks for webhook, and Pull requests and Contents for git.pushBranch.",
  statusRights: "It needs the scope repo:status, or write access to Commit statuses.",

  repository: (reply) => ({
    id: Number(reply.id),
    createdAt: textAt(reply, "created_at"),
    fullName: textAt(reply, "full_name"),
    sshUrl: textAt(reply, "ssh_url"),
  }),

  webhook({ url, token }) {
    const expected = { active: true, events: ["push"], config: { url, content_type: "json" } };
    const body = { ...expected, config: { ...expected.config, secret: token } };
    return { what: "webhook", path: "/hooks", identity: { field: ["config", "url"], value: url }, expected, body };
  },

  receiver: { type: "github", events: ["ping", "push"] },

  pullRequests: {
    path: "/pulls",
    updateMethod: "PATCH",
    openBetween: ({ base }) => ({ state: "open", base }),
    body: (request) => ({ ...request }),
    read: (reply) => ({
      number: Number(reply.number),
      url: textAt(reply, "html_url"),
      state: reply.state === "open" ? "open" : reply.merged_at ? "merged" : "closed",
      title: textAt(reply, "title"),
      body: textAt(reply, "body"),
      head: textAt(reply, "head", "ref"),
      base: textAt(reply, "base", "ref"),
      isFromFork: valueAt(reply, ["head", "repo", "id"]) !== valueAt(reply, ["base", "repo", "id"]),
    }),
  },
};
