import { textAt } from "../../lib/json";
import type { RestApi } from "../api/rest-api";

export const GITLAB: Required<RestApi> = {
  name: "GitLab",
  tokenSetting: "gitlab.token",
  tokenVariable: "GITLAB_TOKEN",
  rights: "The token needs the scope api, and the role Maintainer in the project.",
  statusRights: "It needs the scope api, and a role that may push or merge to the branch.",

  repository: (reply) => ({
    id: Number(reply.id),
    createdAt: textAt(reply, "created_at"),
    fullName: textAt(reply, "path_with_namespace"),
    sshUrl: textAt(reply, "ssh_url_to_repo"),
  }),

  deployKey: ({ title, publicKey, canWrite }) => ({
    what: "deploy key",
    path: "/deploy_keys",
    identity: { field: ["key"], value: publicKey },
    expected: { can_push: canWrite },
    body: { title, key: publicKey, can_push: canWrite },
  }),

  webhook({ url, token }) {
    const events = { push_events: true, tag_push_events: true };
    return {
      what: "webhook",
      path: "/hooks",
      identity: { field: ["url"], value: url },
      // GitLab switches a hook off after deliveries have failed.
      expected: { ...events, alert_status: "executable" },
      body: { ...events, url, token },
    };
  },

  receiver: { type: "gitlab", events: ["Push Hook", "Tag Push Hook"] },

  pullRequests: {
    path: "/merge_requests",
    updateMethod: "PUT",
    openBetween: ({ head, base }) => ({ state: "opened", source_branch: head, target_branch: base }),
    body: ({ head, base, title, body }) => ({ source_branch: head, target_branch: base, title, description: body }),
    read: (reply) => ({
      number: Number(reply.iid),
      url: textAt(reply, "web_url"),
      // A request is "locked" while GitLab merges it.
      state: reply.state === "merged" || reply.state === "closed" ? reply.state : "open",
      title: textAt(reply, "title"),
      body: textAt(reply, "description"),
      head: textAt(reply, "source_branch"),
      base: textAt(reply, "target_branch"),
      isFromFork: reply.source_project_id !== reply.target_project_id,
    }),
  },
};
