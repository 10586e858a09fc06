import type * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import type { ComponentContext, Dependencies } from "../component/context";
import { resolveString } from "../component/interop/values";
import { warnOrFail } from "../component/live-state";
import { CHILD } from "../component/names";
import { openCluster } from "../flux/operations/open-cluster";
import { REST_APIS, tokenOf } from "../forges/api/client";
import { findRegistered } from "../forges/api/registrations";
import { readForge, registerOnForge } from "../forges/registration";
import { sha256 } from "../lib/digest";
import { withEnvironment } from "../lib/environment";
import type { ErrorCode } from "../lib/error-codes";
import { hasUnknown, whenKnown } from "../lib/unknown";
import type { Plan } from "../plan/plan";
import { awaitReceiver } from "./receiver";
import { webhookPathOf } from "./render";

export interface Webhook {
  readonly token: string;
  readonly path: string;
  /** Set when the forge lacks the hook, or has it with settings that do not work. */
  readonly fault?: string;
  register(plan: Plan, after: Dependencies): Promise<pulumi.Resource>;
}

/** Generates the webhook's token, and looks for the hook. So a token that may not manage hooks fails before any write. */
export async function observeWebhook(context: ComponentContext): Promise<Webhook | undefined> {
  const { webhook, forge, namespace } = context.config;
  if (!webhook || !forge) return undefined;
  const { access } = forge;
  const api = REST_APIS[access.kind];
  // The tls provider is our source of random secrets, which spares users another plugin.
  const name = context.childName(CHILD.webhookToken(webhook.generation));
  const generated = new tls.PrivateKey(name, { algorithm: "ED25519" }, context.childOptions());
  const token = whenKnown(await resolveString(generated.privateKeyOpenssh), sha256);
  const path = webhookPathOf(token, namespace);
  const registration = api.webhook({ url: webhook.url + path, token });
  const { state: isListed, problem } = await readForge(
    context,
    "webhook",
    [access, registration],
    async (client) => (await findRegistered(client, registration)) !== undefined,
  );
  warnOrFail(context, "the webhook", problem);

  return {
    token,
    path,
    fault: isListed === false ? `${api.name} has no working webhook for this cluster` : undefined,
    async register(plan, after) {
      const options = {
        after: [...after, generated],
        rerunToken: plan.rerunTokens.phases,
        keepToken: plan.unreadable,
        resourceOptions: { retainOnDelete: context.opts.retainOnDelete ?? false },
      };
      const child = CHILD.webhook(webhook.generation);
      const { resource } = await registerOnForge(context, child, { access, registration }, options, (step) =>
        awaitReceiver(openCluster(plan.cluster, step), namespace, path, step),
      );
      return resource;
    },
  };
}

const REJECTIONS: readonly ErrorCode[] = ["token-rejected", "token-rights", "repository-not-found"];

/** Only notification-controller's log would show that the token does not work. */
export async function checkStatusToken(context: ComponentContext): Promise<void> {
  const { commitStatus, forge } = context.config;
  if (!commitStatus || !forge || hasUnknown([commitStatus.token, forge.providerAddress])) return;
  const { token } = commitStatus;
  const remedy = `Give commitStatus.token a token of its own. ${REST_APIS[forge.access.kind].statusRights}`;
  if (token === withEnvironment(context.environment, () => tokenOf(forge.access))) {
    const cause = "commitStatus.token is the token that administers the repository, and it would go to the cluster";
    throw context.error({ code: "status-token", cause, remedy });
  }
  const { problem } = await readForge(context, "statusToken", [{ ...forge.access, token }], (client) =>
    client.repository(),
  );
  if (!problem || !REJECTIONS.includes(problem.code)) {
    warnOrFail(context, "commitStatus.token", problem);
    return;
  }
  // GitHub's scope repo:status does not show the repository itself.
  if (forge.access.kind === "github" && problem.code !== "token-rejected") return;
  throw context.error({ ...problem, code: "status-token", cause: `for commitStatus, ${problem.cause}`, remedy });
}
