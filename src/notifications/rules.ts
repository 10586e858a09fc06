import type { Validation } from "../args/fields";
import type { Settings } from "../args/settings";
import type { Forge } from "../forges/forge";
import { hasUnknown } from "../lib/unknown";

export function checkNotifications(settings: Settings, forge: Forge | undefined, { refuse }: Validation): void {
  const { webhook, commitStatus, components, gitlab, gitea } = settings;
  for (const argument of ["webhook", "commitStatus"] as const) {
    if (!settings[argument]) continue;
    if (!forge) refuse(argument, "needs a forge; set github, gitlab or gitea in place of git.url");
    if (!components.includes("notification-controller"))
      refuse(argument, "needs notification-controller; add it to components");
  }
  if (gitlab && !gitlab.allowInsecure && webhook?.url.startsWith("http:")) {
    refuse("webhook.url", "GitLab sends the hook's token as it is; use https://, or set gitlab.allowInsecure");
  }
  const server = (gitlab ?? gitea)?.baseUrl;
  if (commitStatus && server !== undefined && !hasUnknown(server) && new URL(server).pathname !== "/") {
    refuse("commitStatus", "notification-controller cannot reach a forge whose address has a path; remove it");
  }
}
