import type * as pulumi from "@pulumi/pulumi";

/** A webhook on the forge, and the Receiver that it calls. */
export interface Webhook {
  /**
   * The address at which the forge reaches the Service `webhook-receiver`, such as `https://flux.example.com`. The hook
   * calls it with the output `webhookPath` added. It has no default. Changing it updates the hook.
   */
  readonly url: pulumi.Input<string>;
}

/** A status on each commit that the root Kustomization applies, or fails to apply. */
export interface CommitStatus {
  /**
   * A token that may post statuses. It goes to the cluster, and so may not be the forge's own token. It has no default.
   * Changing it updates its Secret.
   */
  readonly token: pulumi.Input<string>;
  /** The name of this cluster's status; `project/stack/component` by default. A change applies from the next status. */
  readonly name?: pulumi.Input<string>;
}
