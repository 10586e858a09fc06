import { diagnose } from "../../../src/gates/diagnosis/diagnose";
import { readPods } from "../../../src/gates/diagnosis/pods";
import { type Symptom, symptomsIn } from "../../../src/gates/diagnosis/symptoms";
import { configOf } from "../../support/arguments";

// A gate may give up early only on an underlying error that time cannot cure.

const context = { namespace: "flux-system", clusterDomain: "cluster.local", components: [], endpoints: {} };
const outcomeOf = (symptoms: Symptom[], more = {}) => {
  const { code, retryForSeconds } = diagnose(symptoms, [], { ...context, ...more }).problem;
  return `${retryForSeconds === Infinity ? "waits for" : "gives up on"} ${code}`;
};

describe("a pod", () => {
  interface Case {
    status: object;
    log?: string;
    events?: string[];
  }
  const podOutcome = ({ status, log, events = [] }: Case) => {
    const containerStatuses = [{ name: "manager", ready: false, restartCount: 3, ...status }];
    const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "p", uid: "p" }, status: { containerStatuses } };
    const recorded = events.map((message) => ({ ...pod, involvedObject: { uid: "p" }, message }));
    return outcomeOf(symptomsIn({ pods: [{ pod, log }], replicaSets: [], events: recorded }, [], configOf().install));
  };

  const IMAGE = 'failed to pull and unpack image "r/a:1": failed to resolve reference "r/a:1":';
  const pulling = (message: string, reason = "ErrImagePull") => ({ state: { waiting: { reason, message } } });
  const backOff = pulling('Back-off pulling image "r/a:1"', "ImagePullBackOff");
  const crashed = (terminated: object = { reason: "Error", exitCode: 2 }) => ({
    state: { waiting: { reason: "CrashLoopBackOff" } },
    lastState: { terminated },
  });
  const oom = { reason: "OOMKilled", exitCode: 137 };
  const liveness = ["Liveness probe failed: dial tcp 10.0.0.7:9440: connect: connection refused"];
  const logged = (error: string) => JSON.stringify({ level: "error", msg: "unable to start manager", error });

  test.each<[string, string, Case]>([
    ["an unknown tag", "gives up on image-pull", { status: pulling(`${IMAGE} r/a:1: not found`) }],
    [
      "an unknown tag, named only by an event",
      "gives up on image-pull",
      { status: backOff, events: [`${IMAGE} r/a:1: not found`] },
    ],
    [
      "an invalid image name",
      "gives up on image-pull",
      { status: pulling("invalid reference format", "InvalidImageName") },
    ],
    [
      "a registry that refuses connections",
      "waits for image-pull",
      { status: pulling(`${IMAGE} dial tcp 10.0.0.1:443: connect: connection refused`) },
    ],
    [
      "a registry that refuses the node's role",
      "waits for image-pull",
      { status: pulling(`${IMAGE} 401 Unauthorized`) },
    ],
    ["a backoff with no known cause", "waits for image-pull", { status: backOff }],
    ["repeated kills for memory", "gives up on out-of-memory", { status: crashed(oom) }],
    ["one kill for memory", "waits for out-of-memory", { status: { state: { terminated: oom }, restartCount: 0 } }],
    ["a new run that awaits its lease", "waits for not-ready", { status: { ...crashed(oom), state: { running: {} } } }],
    ["an unknown flag", "gives up on crash-loop", { status: crashed(), log: "unknown flag: --typo\n" }],
    [
      "a crash with an unknown cause",
      "waits for crash-loop",
      { status: crashed(), log: logged("leader election lost") },
    ],
    [
      "a Secret that is yet to be made",
      "waits for crash-loop",
      { status: pulling('secret "a" not found', "CreateContainerConfigError") },
    ],
    [
      "liveness kills with an empty log",
      "waits for controller-api-unreachable",
      { status: crashed(), log: "", events: liveness },
    ],
    [
      "liveness kills with a log that could not be read",
      "waits for crash-loop",
      { status: crashed(), events: liveness },
    ],
  ])("with %s %s", (_, outcome, pod) => {
    expect(podOutcome(pod)).toBe(outcome);
  });

  test.each(["Failed", "Succeeded"])("that was evicted, and is now %s, is not read", async (phase) => {
    const owned = (uid: string, owner?: string, status = {}) => ({
      metadata: { name: uid, uid, ownerReferences: [{ uid: owner }] },
      status,
    });
    const lists: any = {
      ReplicaSet: [owned("set", "deployment")],
      Pod: [owned("evicted", "set", { phase }), owned("successor", "set", { phase: "Running" })],
    };
    const cluster: any = { get: async () => undefined, list: async ({ kind }: any) => lists[kind] ?? [] };
    const { pods } = await readPods(cluster, "flux-system", [owned("deployment") as any], []);
    expect(pods.map(({ pod }) => pod.metadata.name)).toEqual(["successor"]);
  });
});

const APP =
  "AuthenticationFailed: failed to configure authentication options: could not refresh installation id 1's token:";
const DECRYPT = "BuildFailed: decryption failed for 'a': cannot get sops data key:";

test.each<[string, Symptom["from"], string, object?]>([
  ["waits for sync-dns", "source", `${APP} dial tcp: lookup api.github.com on 10.96.0.10:53: server misbehaving`],
  ["waits for sync-unreachable", "source", `${APP} received non 2xx response status "503 Service Unavailable"`],
  ["gives up on sync-credentials", "source", `${APP} received non 2xx response status "401 Unauthorized"`],
  ["waits for sync-credentials", "source", "AuthenticationFailed: AADSTS70021: No matching federated identity record"],
  ["waits for sync-credentials", "source", "GitOperationFailed: authorization failed", { usesCloudIdentity: true }],
  ["gives up on sync-credentials", "source", "GitOperationFailed: authorization failed"],
  ["waits for sync-secret", "source", `AuthenticationFailed: failed to get secret 'a/b': Secret "b" not found`],
  ["gives up on sync-secret", "source", "AuthenticationFailed: invalid 'ssh' auth option: 'identity' is required"],
  ["waits for missing-branch", "source", "GitOperationFailed: couldn't find remote ref", { usesMirror: true }],
  ["gives up on missing-branch", "source", "GitOperationFailed: couldn't find remote ref"],
  ["waits for build-failed", "root", "BuildFailed: accumulating resources: Could not resolve host: example.com"],
  ["waits for build-failed", "root", `BuildFailed: substitute from 'ConfigMap/a' error: configmaps "a" not found`],
  ["gives up on build-failed", "root", "BuildFailed: accumulating resources: open a.yaml: no such file or directory"],
  [
    "waits for encrypted-secret",
    "root",
    `${DECRYPT} failed to decrypt sops data key with AWS KMS: AccessDeniedException`,
  ],
  ["gives up on encrypted-secret", "root", `${DECRYPT} no identity matched any of the recipients`],
  [
    "gives up on cluster-domain",
    "log",
    "lookup source-controller.flux-system.svc.wrong. on 10.96.0.10:53: no such host",
  ],
])("the gate %s when the %s says %s", (outcome, from, text, ...[more]) => {
  expect(outcomeOf([{ from, subject: "Thing/flux-system/a", text }], more)).toBe(outcome);
});

test.each([
  ["ArtifactGenerator", "source.extensions.fluxcd.io/v1beta1", 'Add "source-watcher" to componentsExtra.'],
  ["ImagePolicy", "image.toolkit.fluxcd.io/v1", 'Add "image-reflector-controller" to componentsExtra.'],
  ["Alert", "notification.toolkit.fluxcd.io/v1beta3", 'Add "notification-controller" to components.'],
  ["HelmRelease", "helm.toolkit.fluxcd.io/v2beta1", "flux migrate"],
])("the remedy for a missing %s CRD is Flux's own", (kind, version, remedy) => {
  const text = `ReconciliationFailed: no matches for kind "${kind}" in version "${version}"`;
  const { problem } = diagnose([{ from: "root", subject: "a", text }], [], {
    ...context,
    components: ["helm-controller"],
  });
  expect(problem.remedy).toContain(remedy);
});
