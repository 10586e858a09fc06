import type * as pulumi from "@pulumi/pulumi";

/** A repository on GitHub or GitHub Enterprise. */
export interface GitHub {
  /**
   * `owner/name`; the owner must be the provider's. It has no default. Changing it is a change of source, and needs a
   * new `keyGeneration` too, since GitHub takes a key for one repository only.
   */
  readonly repository: pulumi.Input<string>;
  /** How the deploy keys' titles begin; `project/stack/component` by default. A change applies from the next rotation. */
  readonly keyTitle?: pulumi.Input<string>;
}

/** A project on gitlab.com or on a GitLab of your own. */
export interface GitLab {
  /**
   * The project's path, such as `acme/platform/fleet`. It has no default. Changing it to another project is a change of
   * source, and needs a new `keyGeneration` too.
   */
  readonly repository: pulumi.Input<string>;
  /**
   * An access token with the scope `api` and the role Maintainer. It never reaches the cluster. By default `GITLAB_TOKEN`,
   * which then stays out of the state. Changing it changes no key.
   */
  readonly token?: pulumi.Input<string>;
  /** The server's address; `https://gitlab.com` by default. A change takes the clone URL from that server. */
  readonly baseUrl?: pulumi.Input<string>;
  /** The PEM of a private certificate authority, for the API and for Git over HTTPS. By default the system's are trusted. */
  readonly caCertificate?: pulumi.Input<string>;
  /** Permits `http://` in `baseUrl` and `webhook.url`, over which tokens travel in the clear; false by default. */
  readonly allowInsecure?: boolean;
  /** How the deploy keys' titles begin; `project/stack/component` by default. A change applies from the next rotation. */
  readonly keyTitle?: pulumi.Input<string>;
}

/** A repository on Gitea or Forgejo. */
export interface Gitea {
  /**
   * `owner/name`. It has no default. Changing it to another repository is a change of source, and needs a new
   * `keyGeneration` too.
   */
  readonly repository: pulumi.Input<string>;
  /** The server's address, such as `https://codeberg.org`. It has no default. A change takes the clone URL from that server. */
  readonly baseUrl: pulumi.Input<string>;
  /**
   * An access token of an administrator of the repository, with the scope `write:repository`. It never reaches the cluster.
   * By default `GITEA_TOKEN`, which then stays out of the state. Changing it changes no key.
   */
  readonly token?: pulumi.Input<string>;
  /** The PEM of a private certificate authority, for the API and for Git over HTTPS. By default the system's are trusted. */
  readonly caCertificate?: pulumi.Input<string>;
  /** Permits an `http://` address, over which tokens travel in the clear; false by default. */
  readonly allowInsecure?: boolean;
  /** How the deploy keys' titles begin; `project/stack/component` by default. A change applies from the next rotation. */
  readonly keyTitle?: pulumi.Input<string>;
}
