import type * as pulumi from "@pulumi/pulumi";
import type { Gitea, GitHub, GitLab } from "../../forges/types";
import type { CommitStatus, Webhook } from "../../notifications/types";
import type { Platform, Sharding, Size, Storage } from "../../profiles/types";
import type { Git, Sync } from "../../sources/git/types";
import type { Oci } from "../../sources/oci/types";
import type { Variables } from "../../variables/types";
import type { Consent } from "../consent";
import type {
  Decryption,
  Multitenancy,
  Patch,
  Proxy,
  RegistryCredentials,
  Resources,
  Toleration,
} from "./customization";

/** The arguments of `FluxBootstrap`. */
export interface FluxBootstrapArgs {
  /**
   * The Flux release, such as `v2.8.8`; v2.7.2 or later. It has no default, so that updating this package never
   * upgrades a cluster, and is optional only when `manifests` states it. Changing it upgrades Flux in one commit.
   */
  readonly version?: string;
  /**
   * The path or URL of a release's `manifests.tar.gz`, a folder that holds it unpacked, or a file with the output of
   * `flux install --export`. By default they come from the cache, a `flux` of that version on PATH, or the GitHub
   * release. Changing it changes only what differs in the manifests.
   */
  readonly manifests?: string;
  /**
   * The cluster's kubeconfig: its text, the same as an object, or its path. With only `context`, it defaults to
   * `$KUBECONFIG` or `~/.kube/config`. A path or an exec plugin keeps expiring tokens out of the state. Changing it to
   * another cluster installs Flux there and leaves the old one running.
   */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Pulumi's schema has no other type for "text or object".
  readonly kubeconfig?: pulumi.Input<any>;
  /**
   * The context to use. It defaults to the current one of `kubeconfig`; at least one of the two is required. Changing it
   * does what changing `kubeconfig` does.
   */
  readonly context?: pulumi.Input<string>;
  /**
   * A repository on GitHub, whose deploy keys are made through your `github` provider. It has no default: set one forge or
   * `git.url`. Changing from one to the other is a change of source.
   */
  readonly github?: GitHub;
  /**
   * A project on GitLab, whose deploy keys are made with your token. It has no default. Changing to it from `git.url`
   * keeps the generated keys that you have registered.
   */
  readonly gitlab?: GitLab;
  /**
   * A repository on Gitea or Forgejo, whose deploy keys are made with your token. It has no default. Changing to it from
   * `git.url` keeps the generated keys that you have registered.
   */
  readonly gitea?: Gitea;
  /** Where and how we push. By default, over SSH with a generated key. Each member says what changing it does. */
  readonly git?: Git;
  /**
   * An OCI artifact to sync from, in place of `git` and a forge. None by default. Changing from one to the other is
   * refused if Flux would prune anything.
   */
  readonly oci?: Oci;
  /**
   * How the cluster fetches. By default with a generated read-only key, or else with the credentials in `git`. Each
   * member says what changing it does.
   */
  readonly sync?: Sync;
  /** Has the forge tell Flux of each push at once. Off by default. Removing it deletes the hook and the Receiver. */
  readonly webhook?: Webhook;
  /** Has Flux post a status on each commit. Off by default. Removing it deletes the Provider and the Alert. */
  readonly commitStatus?: CommitStatus;
  /**
   * The folder that this cluster syncs, such as `clusters/prod`. It has no default. Changing it needs `path-change` in
   * `allow`, and is refused if Flux would prune anything.
   */
  readonly path: pulumi.Input<string>;
  /**
   * The branch that Flux tracks; `main` by default. A missing one starts from the branch tracked so far, or else from
   * the repository's default branch. Changing it is refused if Flux would prune anything.
   */
  readonly branch?: pulumi.Input<string>;
  /** Flux's namespace, and its folder inside `path`; `flux-system` by default. Changing it on a running Flux is refused. */
  readonly namespace?: string;
  /**
   * The controllers. By default `source-controller`, `kustomize-controller`, `helm-controller` and
   * `notification-controller`; the first two are required. Removing one keeps its CRDs, and needs `component-removal` in
   * `allow` while it has objects.
   */
  readonly components?: string[];
  /**
   * More controllers, such as `image-reflector-controller`, `image-automation-controller` and `source-watcher`. None by
   * default. Changing it does what changing `components` does.
   */
  readonly componentsExtra?: string[];
  /** Where the controllers' images come from; `ghcr.io/fluxcd` by default. Changing it restarts the controllers. */
  readonly registry?: pulumi.Input<string>;
  /** The name of a Secret to pull the images with. None by default. Changing it restarts the controllers. */
  readonly imagePullSecret?: string;
  /**
   * A login for `registry`, from which the `imagePullSecret` is made before the controllers. By default that Secret is
   * yours to provide. Changing it updates the Secret.
   */
  readonly registryCredentials?: RegistryCredentials;
  /** Keys of taints that the controllers tolerate. None by default. Changing it restarts the controllers. */
  readonly tolerationKeys?: pulumi.Input<string>[];
  /** Whether the controllers watch every namespace or only their own; true by default. Changing it restarts them. */
  readonly watchAllNamespaces?: boolean;
  /** Whether network policies keep other namespaces out of Flux's; true by default. Changing it adds or removes them. */
  readonly networkPolicy?: boolean;
  /** `debug`, `info` or `error`; `info` by default. Changing it restarts the controllers. */
  readonly logLevel?: pulumi.Input<string>;
  /** The cluster's DNS domain; `cluster.local` by default. Changing it restarts the controllers. */
  readonly clusterDomain?: pulumi.Input<string>;
  /** How often Flux checks the repository, as a Go duration; `1m` by default. Changing it updates the source in place. */
  readonly interval?: pulumi.Input<string>;
  /**
   * The name of the Secret that the cluster fetches with; `flux-system` by default. Changing it makes the new Secret and
   * deletes the old one if we made it.
   */
  readonly secretName?: string;
  /** The type of generated keys: `ed25519` (the default), `ecdsa` or `rsa`. Changing it rotates them. */
  readonly sshKeyAlgorithm?: string;
  /** The curve of generated ECDSA keys: `p256`, `p384` (the default) or `p521`. Changing it rotates them. */
  readonly sshEcdsaCurve?: string;
  /** The size of generated RSA keys; 2048 by default. Changing it rotates them. */
  readonly sshRsaBits?: number;
  /**
   * Counts the generated keys; 1 by default. Raising it rotates them and the webhook's token: the old deploy keys are revoked only after Flux
   * has fetched with the new one.
   */
  readonly keyGeneration?: number;
  /**
   * Kustomize patches to Flux's own objects. They go into `kustomization.yaml`, beside any that you keep there, and into
   * the first apply. None by default. Changing them updates the objects that they select.
   */
  readonly patches?: Patch[];
  /** Tolerations for every controller, after those of `tolerationKeys`. None by default. Changing them restarts the controllers. */
  readonly tolerations?: Toleration[];
  /** Node labels that every controller requires. By default only Linux. Changing them restarts the controllers. */
  readonly nodeSelector?: Record<string, pulumi.Input<string>>;
  /** Requests and limits by controller name, or `*` for all. By default Flux's own. Changing them restarts that controller. */
  readonly resources?: Record<string, Resources>;
  /**
   * Service account annotations by controller name, or `*` for all, as workload identity needs them. None by default.
   * Changing them restarts that controller.
   */
  readonly serviceAccountAnnotations?: Record<string, Record<string, pulumi.Input<string>>>;
  /** Proxy variables for every controller. None by default. Changing them restarts the controllers. */
  readonly proxy?: Proxy;
  /** Flux's multi-tenancy lockdown; `{}` turns it on. Off by default. Changing it restarts the controllers. */
  readonly multitenancy?: Multitenancy;
  /** SOPS decryption for the root Kustomization. Off by default. Changing it updates the root in place. */
  readonly decryption?: Decryption;
  /**
   * Values of the stack for Flux to substitute, in a ConfigMap and a Secret that exist before the first sync. None by
   * default. Changing a value makes no commit, is live when the update ends, and is refused if Flux would prune anything.
   */
  readonly variables?: Variables;
  /**
   * Concurrency, limits and caches: `small`, `medium` or `large`. `resources` wins over it. By default Flux's own.
   * Changing it restarts source-, kustomize- and helm-controller.
   */
  readonly size?: Size;
  /**
   * Keeps source-controller's artifacts on a volume, which a destroy deletes. By default they are fetched again after each
   * restart. Changing it replaces the claim and restarts source-controller.
   */
  readonly storage?: Storage;
  /**
   * Deployments named `<controller>-<shard>`, as in Flux's sharding guide. None by default. Removing a shard needs
   * `component-removal` in `allow` while objects name it.
   */
  readonly sharding?: Sharding;
  /** `openshift` adapts the controllers to OpenShift. Plain Kubernetes by default. Changing it restarts the controllers. */
  readonly platform?: Platform;
  /** Labels for Flux's objects and pods. None by default. Changing them restarts the controllers. */
  readonly commonLabels?: Record<string, pulumi.Input<string>>;
  /** Annotations for Flux's objects and pods. None by default. Changing them restarts the controllers. */
  readonly commonAnnotations?: Record<string, pulumi.Input<string>>;
  /**
   * The PriorityClass of every controller. By default Flux's own choice, which for most is `system-cluster-critical`.
   * Changing it restarts the controllers.
   */
  readonly priorityClassName?: pulumi.Input<string>;
  /**
   * Feature gates by controller name, such as `{ "helm-controller": { OOMWatch: true } }`. By default Flux's own.
   * Changing them restarts that controller.
   */
  readonly featureGates?: Record<string, Record<string, boolean>>;
  /**
   * What the root Kustomization applies besides Flux, relative to `path`. It is written to `kustomization.yaml` there. By
   * default Flux applies every YAML file under `path`. Changing it is refused if Flux would prune anything.
   */
  readonly rootResources?: pulumi.Input<string>[];
  /**
   * Kustomizations and HelmReleases that must be Ready before this component is. None by default. Changing it runs the
   * last gate again.
   */
  readonly waitFor?: WaitFor[];
  /**
   * Kustomizations and HelmReleases in the source that Flux cannot start without, such as the network plugin. The component
   * installs them in this order as Flux would, and waits until Flux has adopted them. None by default. A preview must know
   * each entry. Removing an entry uninstalls nothing.
   */
  readonly beforeFlux?: pulumi.Input<BeforeFlux>[];
  /**
   * The codes of refusals that you consent to. None by default. Changing it changes no resource; remove a code once the
   * change has been made.
   */
  readonly allow?: Consent[];
  /**
   * The objects that this change may make Flux delete, written as the `prune` refusal prints them, such as
   * `Deployment/shop/web` or `Namespace/shop`. A Kustomization or a namespace covers its contents. None by default.
   * The guard denies every other deletion. Changing it changes no resource; an entry that matches nothing gives a warning.
   */
  readonly allowPrune?: string[];
  /** How long each wait may last, as a Go duration; `10m` by default. */
  readonly timeout?: string;
  /**
   * How often one run may restart a controller that is Ready but cut off; 2 by default. With 0, no pod is ever deleted.
   * Changing it runs the gates again.
   */
  readonly maxRestarts?: number;
  /**
   * Whether a preview fails when it cannot read the cluster or the repository, as a scheduled drift check should. By
   * default it warns. Changing it changes no resource.
   */
  readonly requireDriftCheck?: boolean;
  /**
   * A branch, a commit or a ref such as `refs/pull/12/head`. A preview then also reports what Flux would do to this cluster
   * if that were merged, and fails on a deletion without consent or a broken build. None by default, or when empty. An
   * update ignores it, and it changes no resource.
   */
  readonly previewRef?: string;
  /**
   * A file to which a preview with `previewRef` writes its report as Markdown that fits one comment. None by default, or
   * when empty. It changes no resource.
   */
  readonly previewReportFile?: string;
  /**
   * What a destroy does. By default it removes Flux and leaves the workloads and the files. A change takes effect once
   * `pulumi up` has stored it.
   */
  readonly destroy?: Destroy;
}

/** The kinds that `waitFor` and `beforeFlux` can name. */
export const WaitForKind = {
  /** A Flux Kustomization. */
  Kustomization: "Kustomization",
  /** A HelmRelease. */
  HelmRelease: "HelmRelease",
} as const;

/** The kinds that `waitFor` and `beforeFlux` can name. */
export type WaitForKind = (typeof WaitForKind)[keyof typeof WaitForKind];

/** An object that must be Ready. */
export interface WaitFor {
  /** `Kustomization` or `HelmRelease`. */
  readonly kind: WaitForKind;
  /** Its name. */
  readonly name: pulumi.Input<string>;
  /** Its namespace; Flux's own by default. */
  readonly namespace?: pulumi.Input<string>;
}

/** An object that the root or one of its descendants applies, and that is installed before Flux. */
export interface BeforeFlux {
  /** `Kustomization` or `HelmRelease`. */
  readonly kind: WaitForKind;
  /** Its name. */
  readonly name: pulumi.Input<string>;
  /** Its namespace; Flux's own by default. */
  readonly namespace?: string;
}

/** The kinds of object that a drain can leave running. */
export const KeepKind = {
  /** A Kustomization, with all that it has applied. */
  Kustomization: "Kustomization",
  /** A HelmRelease, whose release stays installed. */
  HelmRelease: "HelmRelease",
  /** A namespace, with all that is in it. */
  Namespace: "Namespace",
} as const;

/** The kinds of object that a drain can leave running. */
export type KeepKind = (typeof KeepKind)[keyof typeof KeepKind];

/** An object that a drain leaves running. */
export interface Keep {
  /** `Kustomization`, `HelmRelease` or `Namespace`. */
  readonly kind: KeepKind;
  /** Its name. */
  readonly name: pulumi.Input<string>;
  /** The namespace of a Kustomization or a HelmRelease; Flux's own by default. */
  readonly namespace?: pulumi.Input<string>;
}

/** What a destroy does. */
export interface Destroy {
  /** Deletes the workloads that Flux has deployed, with their data, before Flux itself; false by default. */
  readonly drain?: boolean;
  /**
   * How long a drain may take; `15m` by default. After that the destroy fails, and Flux stays installed. It needs `drain`
   * to be set.
   */
  readonly drainTimeout?: string;
  /**
   * What a drain leaves running, such as the CNI, with all that it depends on. Nothing by default. It needs `drain` to be
   * set, unless it names only Flux's namespace, which then stays as with `keepNamespace`.
   */
  readonly keep?: Keep[];
  /**
   * Keeps the namespace; false by default. One that we did not create, or that holds anything of somebody else's, stays
   * in any case.
   */
  readonly keepNamespace?: boolean;
  /** Deletes our files from Git, after Flux is gone; false by default. What people wrote in a kustomization stays. */
  readonly deleteGitFiles?: boolean;
  /**
   * Lets a destroy succeed when the cluster does not answer; false by default. Setting
   * `FLUX_BOOTSTRAP_FORGET_UNREACHABLE=true` for `pulumi destroy` does the same for a cluster that is already gone.
   */
  readonly forgetUnreachable?: boolean;
}
