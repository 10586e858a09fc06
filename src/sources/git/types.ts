import type * as pulumi from "@pulumi/pulumi";

/** Where and how we push. Set at most one of `ssh`, and `http` or `githubApp`. */
export interface Git {
  /**
   * The clone URL, as any forge shows it. It has no default: set this or a forge. Changing it is refused if
   * Flux would prune anything.
   */
  readonly url?: pulumi.Input<string>;
  /** Pushing over SSH, which is the default. Changed credentials are proved before they are used. */
  readonly ssh?: Ssh;
  /** Pushing over HTTPS instead of the default SSH. Changed credentials are proved before they are used. */
  readonly http?: Http;
  /** Pushing over HTTPS as a GitHub App. None by default. Changed credentials are proved before they are used. */
  readonly githubApp?: GitHubApp;
  /** The URL of a proxy for pushes over HTTPS, with its login if any. By default `HTTPS_PROXY`. A change affects only our pushes. */
  readonly proxy?: pulumi.Input<string>;
  /** The author of our commits; `Flux` by default. A change applies from the next commit. */
  readonly authorName?: pulumi.Input<string>;
  /** The author's address; empty by default. A change applies from the next commit. */
  readonly authorEmail?: pulumi.Input<string>;
  /** Text that ends each commit message, such as `[ci skip]`. None by default. A change applies from the next commit. */
  readonly commitMessageAppendix?: pulumi.Input<string>;
  /** Signs our commits; a commit that cannot be signed is not pushed. Off by default. A change applies from the next commit. */
  readonly signing?: Signing;
  /**
   * Whether we push at all; true by default. When false, an update only verifies that the branch holds the files. A change
   * applies from the next commit.
   */
  readonly push?: boolean;
  /**
   * A side branch to push to when `branch` is protected; the update then opens a pull request on a forge, and waits
   * for the merge. By default we push to
   * `branch`. A change applies from the next commit.
   */
  readonly pushBranch?: pulumi.Input<string>;
}

/** How the cluster fetches, and what it makes of the source. */
export interface Sync {
  /** The URL that the cluster fetches from, such as a mirror. By default the one that we push to. Changing it updates the source. */
  readonly url?: pulumi.Input<string>;
  /**
   * The tag that the cluster follows. By default it follows the tip of `branch`. With a tag, nothing is committed, and
   * Pulumi alone manages Flux's objects. Changing it rolls forward or back, and is refused if Flux would prune anything.
   */
  readonly ref?: Ref;
  /** Has Flux fetch only commits or tags with a trusted signature. Off by default. Changing it updates the source. */
  readonly verify?: Verify;
  /** The cluster's SSH settings. By default those of `git.ssh`. A change is proved before it reaches the Secret. */
  readonly ssh?: Ssh;
  /**
   * The cluster's HTTPS credentials; `{}` fetches anonymously. By default those of `git.http`, except on another server,
   * and with a forge, where the cluster gets a read-only deploy key. A change is proved before it reaches the Secret.
   */
  readonly http?: Http;
  /** Fetching as a GitHub App. By default `git.githubApp`. A change is proved before it reaches the Secret. */
  readonly githubApp?: GitHubApp;
  /**
   * The URL of a proxy for the cluster's fetches, with its login if any. It is kept in the Secret `<secretName>-proxy`.
   * None by default. Changing it updates that Secret.
   */
  readonly proxy?: pulumi.Input<string>;
  /**
   * Whether you provide the Secret named by `secretName`, which we then never read, change or delete; false by default.
   * Turning it on hands over the one that we made.
   */
  readonly existingSecret?: boolean;
  /**
   * Whether the cluster gets a generated, read-only key although you push with your own credentials at a `git.url`; false
   * by default. Register `syncPublicKey`. The key is proved before it reaches the Secret.
   */
  readonly generateKey?: boolean;
  /** Whether the generated sync key may write, as image automation needs; false by default. Changing it rotates that key. */
  readonly readWriteKey?: boolean;
  /**
   * The GitRepository's `provider`: `generic`, `github`, or `aws` or `azure` to fetch over HTTPS with the controller's
   * cloud identity. By default `github` for an App, else `generic`. Changing it updates the source.
   */
  readonly provider?: string;
  /** The source's name; the namespace by default. Changing it on a running Flux is refused. */
  readonly name?: string;
  /** The root Kustomization's name; `name` by default. Changing it on a running Flux is refused. */
  readonly kustomizationName?: string;
  /** How often the root Kustomization corrects drift; `10m` by default. Changing it updates the root in place. */
  readonly rootInterval?: pulumi.Input<string>;
  /** How soon the root tries again after a failure; `rootInterval` by default. Changing it updates the root in place. */
  readonly retryInterval?: pulumi.Input<string>;
  /**
   * Patterns in `.gitignore` form for files that Flux must not see. By default Flux's own list, which any pattern turns
   * off. Changing them is refused if Flux would prune anything.
   */
  readonly ignore?: pulumi.Input<string>[];
  /** Whether the cluster fetches submodules; false by default. Changing it updates the source. */
  readonly recurseSubmodules?: boolean;
  /** The only folders that the cluster checks out. By default all. Changing them is refused if Flux would prune anything. */
  readonly sparseCheckout?: pulumi.Input<string>[];
}

/** A Git tag. Set one of the two members. */
export interface Ref {
  /** One tag, such as `v1.4.0`. */
  readonly tag?: pulumi.Input<string>;
  /** A range such as `1.x`, whose highest tag Flux follows. */
  readonly semver?: pulumi.Input<string>;
}

/** Whose signatures Flux trusts in Git. */
export interface Verify {
  /** Armored PGP public keys, or SSH public keys, which need Flux 2.9. The key in `git.signing` must be among them. */
  readonly publicKeys: pulumi.Input<string>[];
  /** What must be signed: `HEAD` for the commit, which is the default, `Tag` or `TagAndHEAD`. */
  readonly mode?: string;
}

/** Git over SSH. */
export interface Ssh {
  /** An Ed25519, ECDSA or RSA key in OpenSSH, PEM or PKCS#8 form. By default one is generated. */
  readonly privateKey?: pulumi.Input<string>;
  /** Opens `privateKey`. None by default. */
  readonly passphrase?: pulumi.Input<string>;
  /** Pushes with the keys in `SSH_AUTH_SOCK`, and gives the cluster a generated key; false by default. Not for `sync`. */
  readonly agent?: boolean;
  /** The server's host keys, as in `known_hosts`. By default GitHub's from its API, or else scanned once and pinned. */
  readonly knownHosts?: pulumi.Input<string>;
  /** The SSH user. By default the URL's, or else `git`. */
  readonly username?: pulumi.Input<string>;
  /** The SSH server as `host` or `host:port`, such as `ssh.github.com:443`. By default the URL's. */
  readonly hostname?: string;
  /** The host key algorithms to accept, best first. By default OpenSSH's. Changing them scans the host key again. */
  readonly hostKeyAlgorithms?: pulumi.Input<string>[];
}

/** Git over HTTPS. */
export interface Http {
  /** Goes with `password`; `git` by default. */
  readonly username?: pulumi.Input<string>;
  /** A password or an access token, for basic authentication. None by default. */
  readonly password?: pulumi.Input<string>;
  /** A token for bearer authentication, instead of `password`. None by default. */
  readonly bearerToken?: pulumi.Input<string>;
  /** The PEM of a private certificate authority. By default the system's are trusted, and `sync` takes that of `git`. */
  readonly caCertificate?: pulumi.Input<string>;
  /** Permits an `http://` URL, over which credentials travel in the clear; false by default. */
  readonly allowInsecure?: boolean;
}

/** A GitHub App. Set exactly one of `installationId` and `installationOwner`. */
export interface GitHubApp {
  /** The App's ID. */
  readonly appId: pulumi.Input<string>;
  /** The installation's ID. None by default. */
  readonly installationId?: pulumi.Input<string>;
  /** The user or organisation that installed the App; the cluster needs Flux 2.8 for it. None by default. */
  readonly installationOwner?: pulumi.Input<string>;
  /** The App's private key, as GitHub generated it. */
  readonly privateKey: pulumi.Input<string>;
  /** The REST API of an Enterprise Server, such as `https://ghe.example.com/api/v3`. By default the `github` provider's. */
  readonly baseUrl?: pulumi.Input<string>;
}

/** How commits are signed. Set exactly one of `gpgKeyRing`, `sshKey` and `reusePushKey`. */
export interface Signing {
  /** The output of `gpg --export-secret-keys --armor`. It needs `gpg` on PATH. None by default. */
  readonly gpgKeyRing?: pulumi.Input<string>;
  /** Which key of the ring signs; the first by default. */
  readonly gpgKeyId?: pulumi.Input<string>;
  /** An SSH private key. None by default. */
  readonly sshKey?: pulumi.Input<string>;
  /** Signs with the SSH key that pushes; false by default. */
  readonly reusePushKey?: boolean;
  /** Opens `gpgKeyRing` or `sshKey`. None by default. */
  readonly passphrase?: pulumi.Input<string>;
}
