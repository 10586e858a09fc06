import type * as pulumi from "@pulumi/pulumi";

/** A repository on GitHub or GitHub Enterprise. */
export interface GitHubArgs {
  /**
   * `owner/name`; the owner must be the provider's. It has no default. Changing it is a change of source, and needs a
   * new `keyGeneration` too, since GitHub takes a key for one repository only.
   */
  readonly repository: pulumi.Input<string>;
  /** How the deploy keys' titles begin; `project/stack/component` by default. A change applies from the next rotation. */
  readonly keyTitle?: pulumi.Input<string>;
}
