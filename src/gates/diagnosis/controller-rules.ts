import { DENIED_BY_ADMISSION, FAILED_WEBHOOK, unreachableWebhook } from "../../kube/admission";
import { type DiagnosisRule, KUSTOMIZATIONS, UNTIL_TIMEOUT } from "./rule";
import { BAD_CONTAINER, NO_SUCH_IMAGE } from "./underlying-errors";

/** Long enough for the kubelet to try twice more. */
const KUBELET_RETRIES_SECONDS = 30;

/** Why a controller does not run, or may not do its work. */
export const CONTROLLER_RULES: readonly DiagnosisRule[] = [
  {
    code: "namespace-terminating",
    from: ["object", "deployment"],
    match: /^Namespace\/\S+ is being deleted|because it is being terminated/,
    cause: ({ namespace }) => `namespace ${namespace} is being deleted`,
    remedy: "Let it finish, removing any finalizers that hold it, then run `pulumi up` again.",
  },
  {
    code: "suspended",
    from: ["object"],
    match: /is suspended/,
    retryForSeconds: 2,
    cause: ({ subject }) => `${subject} is suspended, so Flux does not reconcile it`,
    remedy: "Resume it with `flux resume` when whoever suspended it is done, then run `pulumi up` again.",
  },
  {
    code: "object-changed",
    from: ["object"],
    match: / (?<state>does not exist|is being deleted|is scaled to zero|now has .*)$/,
    retryForSeconds: 15,
    cause: ({ subject, groups }) => `${subject} ${groups.state ?? ""}, although we have just applied it`,
    remedy:
      "Find what else writes to it, such as a patch in a kustomization above Flux's folder, then run `pulumi up` again.",
  },
  {
    code: "quota",
    from: ["deployment"],
    match: /exceeded quota|failed quota|insufficient quota/,
    retryForSeconds: 20,
    cause: ({ subject }) => `a ResourceQuota keeps ${subject} from creating its pod`,
    remedy: "Raise the quota, or lower what the controllers ask for with resources.",
  },
  {
    code: "priority-class",
    from: ["deployment"],
    match: /no PriorityClass with name (?<name>\S+)/,
    // The Pulumi program may be about to create the class.
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ subject, groups }) => `${subject} names the PriorityClass ${groups.name ?? ""}, which does not exist`,
    remedy: "Correct priorityClassName, or create the class: in the program, or in Flux's folder in Git.",
  },
  {
    code: "pod-security",
    from: ["deployment"],
    match: /violates PodSecurity|security context constraint/,
    cause: ({ subject }) => `pod security refuses the pod of ${subject}`,
    remedy: "Meet the rule with patches, or relax the namespace's pod security level.",
  },
  {
    code: "admission-refused",
    from: ["deployment", ...KUSTOMIZATIONS],
    match: DENIED_BY_ADMISSION,
    cause: ({ subject }) => `an admission policy refuses what ${subject} creates`,
    remedy: "Exempt it from the policy that is named above, or meet the policy.",
  },
  {
    code: "webhook-unreachable",
    from: ["deployment", ...KUSTOMIZATIONS],
    match: FAILED_WEBHOOK,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ groups }) => unreachableWebhook(groups.webhook).cause,
    remedy: unreachableWebhook().remedy,
  },
  {
    code: "image-pull",
    from: ["pod"],
    match: /ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull/,
    finalIf: NO_SUCH_IMAGE,
    retryForSeconds: KUBELET_RETRIES_SECONDS,
    cause: ({ subject }) => `the image of ${subject} cannot be pulled`,
    remedy:
      "Check version and registry. Let the nodes reach the registry, or set registry to a mirror, with imagePullSecret and registryCredentials if it needs a login.",
  },
  {
    code: "claim-pending",
    from: ["object"],
    match: /^PersistentVolumeClaim\/\S+ is Pending: (?<why>.*)/,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ subject, groups }) => `${subject} gets no volume: ${groups.why ?? ""}`,
    remedy: "Set storage.storageClass to a class whose driver runs without Flux, or remove storage.",
  },
  {
    code: "no-network",
    from: ["node"],
    match: / (?<state>waits for [^:]*)/,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ groups }) => `Flux's pods cannot start, because every node ${groups.state ?? ""}`,
    remedy:
      "If a HelmRelease or a Kustomization in Git installs that, name it in beforeFlux. Otherwise install it first.",
  },
  {
    code: "unschedulable",
    from: ["pod"],
    match: /Unschedulable: (?<why>[^.]*(?:\.\w[^.]*)*)/,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ subject, groups }) => `no node takes ${subject}: ${groups.why ?? ""}`,
    remedy: "Add a node, or set tolerations, nodeSelector or resources to fit the existing nodes.",
  },
  {
    code: "out-of-memory",
    from: ["pod"],
    match: /OOMKilled/,
    finalIf: /OOMKilled.*after ([2-9]|\d\d+) restarts/,
    retryForSeconds: KUBELET_RETRIES_SECONDS,
    cause: ({ subject }) => `${subject} is killed for using too much memory`,
    remedy: "Raise its memory limit with resources.",
  },
  {
    code: "missing-rbac",
    from: ["log", "source", ...KUSTOMIZATIONS],
    match: /User \\?"system:serviceaccount:(?<account>[^"\\]+)\\?" cannot (?<action>\w+ resource \\?"[^"]+")/,
    retryForSeconds: 10,
    cause: ({ groups }) => `service account ${groups.account ?? ""} may not ${groups.action ?? ""}`,
    remedy: "Grant it that right. Under multitenancy, each Kustomization needs a serviceAccountName of its own.",
  },
  {
    code: "controller-api-unreachable",
    from: ["log", "pod"],
    // A controller serves its probes only once it has reached the API server, and logs nothing until then.
    match:
      /Get \\?"https:\/\/[^"]+\/(api|livez|version)[^"]*": (dial tcp|net\/http|context deadline)|liveness probe with an empty log/,
    retryForSeconds: UNTIL_TIMEOUT,
    cause: ({ subject }) => `${subject} cannot reach the API server`,
    remedy: "Check the cluster's network plugin and egress policy, and that proxy.noProxy covers the API server.",
  },
  {
    code: "crash-loop",
    from: ["pod"],
    match:
      /CrashLoopBackOff|CreateContainer(Config)?Error|RunContainerError|exited with \d+, after ([2-9]|\d\d+) restarts/,
    finalIf: BAD_CONTAINER,
    retryForSeconds: KUBELET_RETRIES_SECONDS,
    cause: ({ subject }) => `the container of ${subject} keeps failing`,
    remedy: "Act on its log above. A flag or a reference added by a patch is the usual cause.",
  },
  {
    code: "cluster-domain",
    from: ["log", "root"],
    match: /lookup (?<host>[\w-]+\.[\w-]+\.svc\.\S+?)(?: on \S+)?: no such host/,
    finalIf: /no such host/,
    // Flux logs its third failed download after 15 s.
    retryForSeconds: 12,
    cause: ({ groups }) => `${groups.host ?? ""} does not resolve inside the cluster`,
    remedy: ({ clusterDomain }) =>
      `Set clusterDomain to the cluster's real DNS domain; it is "${clusterDomain}" now. If that is right, check cluster DNS.`,
  },
];
