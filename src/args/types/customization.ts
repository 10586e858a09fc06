import type * as pulumi from "@pulumi/pulumi";

/** A kustomize patch. */
export interface Patch {
  /** A strategic merge patch or a list of JSON 6902 operations, as YAML. It is committed, so it cannot be a secret. */
  readonly patch: pulumi.Input<string>;
  /** The objects to patch. By default the one whose kind and name the patch gives. */
  readonly target?: PatchTarget;
}

/** Selects objects as kustomize does. An object must match every member that is set. */
export interface PatchTarget {
  /** The API group; any by default. */
  readonly group?: pulumi.Input<string>;
  /** The API version; any by default. */
  readonly version?: pulumi.Input<string>;
  /** The kind; any by default. */
  readonly kind?: pulumi.Input<string>;
  /** A regular expression for the whole name; any by default. */
  readonly name?: pulumi.Input<string>;
  /** The namespace; any by default. */
  readonly namespace?: pulumi.Input<string>;
  /** A label selector; any labels by default. */
  readonly labelSelector?: pulumi.Input<string>;
  /** A selector on annotations; any by default. */
  readonly annotationSelector?: pulumi.Input<string>;
}

/** A pod's toleration. */
export interface Toleration {
  /** The taint's key; any by default. */
  readonly key?: pulumi.Input<string>;
  /** `Equal` (the default) or `Exists`. */
  readonly operator?: pulumi.Input<string>;
  /** The taint's value; empty by default. */
  readonly value?: pulumi.Input<string>;
  /** `NoSchedule`, `PreferNoSchedule` or `NoExecute`; any by default. */
  readonly effect?: pulumi.Input<string>;
  /** How long a `NoExecute` taint is tolerated; for ever by default. */
  readonly tolerationSeconds?: number;
}

/** A container's resources, as quantities such as `{ memory: "2Gi" }`. */
export interface Resources {
  /** Merged into Flux's default requests. */
  readonly requests?: Record<string, pulumi.Input<string>>;
  /** Merged into Flux's default limits. */
  readonly limits?: Record<string, pulumi.Input<string>>;
}

/** Proxy variables for the controllers. They are committed, so they cannot hold a login; `sync.proxy` can. */
export interface Proxy {
  /** `HTTP_PROXY`; unset by default. */
  readonly httpProxy?: pulumi.Input<string>;
  /** `HTTPS_PROXY`; unset by default. */
  readonly httpsProxy?: pulumi.Input<string>;
  /** More entries for `NO_PROXY`, which by default covers the cluster's own names and its API server. */
  readonly noProxy?: pulumi.Input<string>[];
}

/** Forbids references across namespaces and remote bases, and keeps tenants from using the controllers' rights. */
export interface Multitenancy {
  /** The account of a Kustomization or HelmRelease that names none; `default` by default. */
  readonly defaultServiceAccount?: pulumi.Input<string>;
}

/** SOPS decryption. With neither member, Flux decrypts with the controller's cloud identity. */
export interface Decryption {
  /** The contents of an age key file, from which the Secret is made before the first sync. None by default. */
  readonly ageKey?: pulumi.Input<string>;
  /** The Secret with the keys; `sops-age` by default when `ageKey` is set. Without `ageKey` it is yours to provide. */
  readonly secretName?: string;
}

/** A login for the image registry. */
export interface RegistryCredentials {
  /** The user. */
  readonly username: pulumi.Input<string>;
  /** The password or token. */
  readonly password: pulumi.Input<string>;
}
