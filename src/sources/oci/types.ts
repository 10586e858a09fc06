import type * as pulumi from "@pulumi/pulumi";

/** An OCI artifact to sync from. Set at most one of `tag`, `semver` and `digest`. */
export interface Oci {
  /** `oci://host/repository`, without a tag. It has no default. Changing it is refused if Flux would prune anything. */
  readonly url: pulumi.Input<string>;
  /** The tag to follow; `latest` by default. Changing it is refused if Flux would prune anything. */
  readonly tag?: pulumi.Input<string>;
  /** A range such as `1.x`, whose highest tag Flux follows. None by default. Changing it does what changing `tag` does. */
  readonly semver?: pulumi.Input<string>;
  /** One artifact, as `sha256:…`. None by default. Changing it does what changing `tag` does. */
  readonly digest?: pulumi.Input<string>;
  /** Permits plain HTTP, and without `caCertificate` any certificate; false by default. Changing it updates the source. */
  readonly insecure?: boolean;
  /**
   * The user of a login that may pull. Pulls are anonymous by default. With `provider` or `existingSecret`, only the
   * machine that runs Pulumi uses the login. A change is proved before it reaches the Secret.
   */
  readonly username?: pulumi.Input<string>;
  /** The password or token of `username`. None by default. A change is proved before it reaches the Secret. */
  readonly password?: pulumi.Input<string>;
  /**
   * The name of your own `dockerconfigjson` Secret in Flux's namespace, which we never read, change or delete. None by
   * default. Changing it updates the source.
   */
  readonly existingSecret?: string;
  /** `aws`, `azure` or `gcp` to pull with source-controller's cloud identity; `generic` by default. Changing it updates the source. */
  readonly provider?: string;
  /** The PEM of a private authority that signed the registry's certificate. None by default. Changing it updates a Secret. */
  readonly caCertificate?: pulumi.Input<string>;
  /**
   * The URL of a proxy for the machine that runs Pulumi, with its login if any. By default `HTTPS_PROXY`. The cluster's is
   * `sync.proxy`. A change affects only our reads.
   */
  readonly proxy?: pulumi.Input<string>;
  /** Has Flux apply only artifacts with a trusted cosign signature. Off by default. Changing it updates the source. */
  readonly verify?: OciVerify;
}

/** Whose cosign signatures Flux trusts. Set one of the two members. */
export interface OciVerify {
  /** The contents of `cosign.pub` files. */
  readonly publicKeys?: pulumi.Input<string>[];
  /** The signers of keyless signatures. The cluster must be able to reach Sigstore. */
  readonly identities?: OidcIdentity[];
}

/** The signer of a keyless signature. Flux matches each pattern anywhere in the text, so anchor it with `^` and `$`. */
export interface OidcIdentity {
  /** A regular expression for the OIDC issuer. */
  readonly issuer: pulumi.Input<string>;
  /** A regular expression for the subject, such as the URL of a workflow. */
  readonly subject: pulumi.Input<string>;
}
