import type { Config } from "../args/config";
import { FLUX_KINDS } from "../flux/model/kinds";
import { INSTANCE } from "../flux/model/metadata";
import { REST_APIS } from "../forges/api/client";
import type { ObjectKind } from "../kube/live";
import type { Manifest } from "../kube/object";
import { sha256 } from "../lib/digest";
import type { JsonObject } from "../lib/json";
import { whenKnown } from "../lib/unknown";
import { commonMetadataOf } from "../profiles/common-metadata";

/** The name of our Receiver, Provider and Alert. Flux's guides give such objects other names. */
export const NOTIFICATIONS_NAME = "flux-bootstrap";

/** The Service that Flux's release makes for Receivers. */
export const WEBHOOK_SERVICE = "webhook-receiver";

/** The objects of `webhook` and `commitStatus`. Like their Secrets they are never committed, and so they work with a tag. */
export function renderNotifications(config: Config): Manifest[] {
  const { forge, webhook, commitStatus, namespace, install, secretNames } = config;
  if (!forge) return [];
  const { kind, caCertificate } = forge.access;
  const common = commonMetadataOf(config);
  const labels = { ...common.labels, [INSTANCE]: namespace };
  const object = (objectKind: ObjectKind, spec: JsonObject): Manifest => ({
    ...objectKind,
    metadata: { ...common, name: NOTIFICATIONS_NAME, namespace, labels },
    spec,
  });
  const { source, root } = install;
  const receiver = {
    ...REST_APIS[kind].receiver,
    secretRef: { name: secretNames.webhook },
    resources: [{ apiVersion: source.apiVersion, kind: source.kind, name: source.name }],
  };
  const provider = {
    type: kind,
    address: forge.providerAddress,
    secretRef: { name: secretNames.commitStatus },
    ...(caCertificate && { certSecretRef: { name: secretNames.commitStatus } }),
    // A string in JSON is a literal in CEL. Flux's own name for the status would change with the Provider's UID.
    commitStatusExpr: JSON.stringify(commitStatus?.name ?? ""),
  };
  const alert = { providerRef: { name: NOTIFICATIONS_NAME }, eventSources: [{ kind: root.kind, name: root.name }] };
  return [
    ...(webhook ? [object(FLUX_KINDS.receiver, receiver)] : []),
    ...(commitStatus ? [object(FLUX_KINDS.provider, provider), object(FLUX_KINDS.alert, alert)] : []),
  ];
}

/** The path at which notification-controller serves our Receiver. */
export function webhookPathOf(token: string, namespace: string): string {
  return whenKnown(token, () => `/hook/${sha256(token + NOTIFICATIONS_NAME + namespace)}`);
}
