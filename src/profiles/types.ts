/** How much work the controllers are set up for. */
export const Size = {
  /** source-, kustomize- and helm-controller run 2 reconciles at a time, within 1 CPU and 512Mi. */
  Small: "small",
  /**
   * source-, kustomize- and helm-controller run 10 reconciles at a time, within 2 CPUs and 2Gi, and check dependencies
   * every 5 s. source-controller caches 10 Helm indexes for an hour.
   */
  Medium: "medium",
  /**
   * As `medium`, but with 20 reconciles at a time, 4 CPUs, 4Gi and 100 Helm indexes. kustomize-controller builds in
   * memory, which counts against its limit.
   */
  Large: "large",
} as const;

/** How much work the controllers are set up for. */
export type Size = (typeof Size)[keyof typeof Size];

/** The kind of cluster that the controllers are set up for. */
export const Platform = {
  /** The controllers keep Flux's own settings. */
  Kubernetes: "kubernetes",
  /** The controllers run under the `nonroot` security context constraint, as user 65534. */
  OpenShift: "openshift",
} as const;

/** The kind of cluster that the controllers are set up for. */
export type Platform = (typeof Platform)[keyof typeof Platform];

/** A PersistentVolumeClaim for source-controller's artifacts. */
export interface Storage {
  /** A quantity such as `10Gi`. */
  readonly size: string;
  /** The cluster's default class by default. Its driver cannot be one that Flux installs. */
  readonly storageClass?: string;
}

/** Further sets of source-, kustomize- and helm-controller. */
export interface Sharding {
  /** Each shard serves the objects whose label `sharding.fluxcd.io/key` has its name. */
  readonly shards: string[];
}
