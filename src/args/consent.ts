/** The refusals that `allow` can consent to. */
export const Consent = {
  /** A `kustomization.yaml` in the sync path that does not list Flux's folder. */
  RootOmitsFlux: "root-omits-flux",
  /** Taking the install over from another Pulumi stack. */
  OtherOwner: "other-owner",
  /** Installing into the cluster that a kubeconfig file now leads to, while the former one still answers. */
  OtherCluster: "other-cluster",
  /** Taking the install over from Helm or flux-operator. */
  ForeignManager: "foreign-manager",
  /** Overwriting a Secret that somebody else made. */
  ForeignSecret: "foreign-secret",
  /** Moving a running Flux to another path. */
  PathChange: "path-change",
  /** Removing a controller or a shard that is in use, or that this package did not install. */
  ComponentRemoval: "component-removal",
  /** Dropping the patches that only Git holds, when the cluster moves to a tag or an artifact. */
  PatchesInGit: "patches-in-git",
  /** Going back to an earlier minor release. */
  Downgrade: "downgrade",
  /** Reverting a newer Flux that somebody else committed. */
  NewerInGit: "newer-in-git",
  /** Adopting a Flux older than v2.7.2. */
  OldFlux: "old-flux",
} as const;

/** The refusals that `allow` can consent to. */
export type Consent = (typeof Consent)[keyof typeof Consent];
