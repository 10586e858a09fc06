import { diagnose } from "../../../src/gates/diagnosis/diagnose";
import { DIAGNOSIS_RULES } from "../../../src/gates/diagnosis/rules";
import { type Symptom, symptomsIn } from "../../../src/gates/diagnosis/symptoms";
import { configOf } from "../../support/arguments";

const context = {
  namespace: "flux-system",
  clusterDomain: "cluster.local",
  components: ["source-controller", "kustomize-controller"],
  endpoints: { "source-controller": ["10.0.0.7"] },
};
const diagnoseOne = (from: Symptom["from"], text: string, more = {}) =>
  diagnose([{ from, subject: "Thing/flux-system/it", text, ...more }], [], context);
const READY_POD = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "p" },
  status: { conditions: [{ type: "Ready", status: "True" }] },
};
const DOWNLOAD =
  'request failed: Get "http://source-controller.flux-system.svc.cluster.local./gitrepository/flux-system/flux-system/a.tar.gz": dial tcp';

const SAMPLES: [code: string, from: Symptom["from"], text: string, kind?: string][] = [
  [
    "namespace-terminating",
    "deployment",
    "pods is forbidden: unable to create new content in namespace flux-system because it is being terminated",
  ],
  ["suspended", "object", "is suspended"],
  ["object-changed", "object", "now has the branch old"],
  ["quota", "deployment", 'pods "a" is forbidden: exceeded quota: tight, requested: pods=1'],
  ["priority-class", "deployment", 'pods "a" is forbidden: no PriorityClass with name gitops was found'],
  ["pod-security", "deployment", 'pods "a" is forbidden: violates PodSecurity "restricted:latest"'],
  [
    "admission-refused",
    "root",
    'ReconciliationFailed: Deployment/a/b dry-run failed (Invalid): admission webhook "policy" denied the request',
  ],
  [
    "webhook-unreachable",
    "deployment",
    'Internal error occurred: failed calling webhook "inject.example.com": service "mesh" not found',
  ],
  ["image-pull", "pod", 'ImagePullBackOff: Back-off pulling image "ghcr.io/fluxcd/source-controller:v1.8.5"'],
  ["claim-pending", "object", 'is Pending: storageclass.storage.k8s.io "fast" not found', "PersistentVolumeClaim"],
  ["no-network", "node", "waits for a network plugin: container runtime network not ready: NetworkReady=false"],
  ["unschedulable", "pod", "Unschedulable: 0/3 nodes are available: 3 Insufficient cpu. preemption: none"],
  ["out-of-memory", "pod", "OOMKilled: container manager exited with 137, after 3 restarts"],
  [
    "missing-rbac",
    "log",
    'secrets is forbidden: User "system:serviceaccount:flux-system:source-controller" cannot list resource "secrets" in API group ""',
  ],
  [
    "controller-api-unreachable",
    "log",
    'unable to create controller: failed to get server groups: Get "https://10.96.0.1:443/api": dial tcp 10.96.0.1:443: i/o timeout',
  ],
  ["crash-loop", "pod", "CrashLoopBackOff: back-off 20s restarting failed container=manager"],
  [
    "cluster-domain",
    "log",
    `${DOWNLOAD}: lookup source-controller.flux-system.svc.cluster.local. on 10.96.0.10:53: no such host`,
  ],
  [
    "sync-secret",
    "source",
    'AuthenticationFailed: failed to get credential: secrets "pull" not found',
    "OCIRepository",
  ],
  [
    "sync-certificate",
    "source",
    "OCIArtifactPullFailed: x509: certificate signed by unknown authority",
    "OCIRepository",
  ],
  ["sync-unreachable", "source", "OCIArtifactPullFailed: dial tcp 192.0.2.1:443: i/o timeout", "OCIRepository"],
  ["sync-credentials", "source", "OCIArtifactPullFailed: UNAUTHORIZED: authentication required", "OCIRepository"],
  ["missing-artifact", "source", "OCIArtifactPullFailed: MANIFEST_UNKNOWN: manifest unknown", "OCIRepository"],
  ["verification-failed", "source", "InvalidCommitSignature: signature verification of commit 'abc' failed"],
  ["sync-host-key", "source", "GitOperationFailed: ssh: handshake failed: knownhosts: key mismatch"],
  [
    "sync-key-rejected",
    "source",
    "GitOperationFailed: ssh: handshake failed: ssh: unable to authenticate, attempted methods [none publickey]",
  ],
  ["sync-secret", "source", "AuthenticationFailed: failed to get secret 'flux-system/flux-system'"],
  [
    "sync-certificate",
    "source",
    "GitOperationFailed: tls: failed to verify certificate: x509: certificate signed by unknown authority",
  ],
  ["sync-dns", "source", "GitOperationFailed: dial tcp: lookup git.example.com on 10.96.0.10:53: no such host"],
  ["missing-branch", "source", 'GitOperationFailed: couldn\'t find remote ref "refs/heads/main"'],
  ["sync-unreachable", "source", "GitOperationFailed: dial tcp 192.0.2.1:22: i/o timeout"],
  ["sync-credentials", "source", "GitOperationFailed: unable to clone: authentication required"],
  [
    "missing-path",
    "root",
    "ArtifactFailed: kustomization path not found: stat /tmp/kustomization-1/clusters/prod: no such file or directory",
  ],
  [
    "stray-yaml",
    "root",
    "BuildFailed: failed to decode Kubernetes YAML from /tmp/kustomization-12/.yamllint.yaml: missing Resource metadata",
  ],
  [
    "duplicate-object",
    "root",
    "BuildFailed: may not add resource with an already registered id: ConfigMap.v1.[noGrp]/twin.default",
  ],
  [
    "missing-crd",
    "root",
    'ReconciliationFailed: SealedSecret/a/b dry-run failed: no matches for kind "SealedSecret" in version "bitnami.com/v1alpha1"',
  ],
  [
    "encrypted-secret",
    "root",
    "ReconciliationFailed: Secret/a/b is SOPS encrypted, configuring decryption is required for this secret to be reconciled",
  ],
  [
    "encrypted-secret",
    "root",
    "BuildFailed: failed to import 'age.agekey' data from sops decryption Secret 'flux-system/sops-age': invalid checksum",
  ],
  [
    "invalid-object",
    "root",
    "ReconciliationFailed: ConfigMap/a/b dry-run failed: failed to create typed patch object: .dta: field not declared in schema",
  ],
  [
    "missing-namespace",
    "root",
    "ReconciliationFailed: ConfigMap/b namespace not specified: the server could not find the requested resource",
  ],
  [
    "unset-variable",
    "reader",
    `BuildFailed: post build failed for 'ConfigMap.v1.[noGrp]/a.default': envsubst error: variable substitution failed: variable not set (strict mode): "DOMAIN"`,
  ],
  ["build-failed", "root", "BuildFailed: kustomize build failed: accumulating resources"],
  [
    "health-check",
    "root",
    "HealthCheckFailed: health check failed after 30s: timeout waiting for: [Deployment/a/b status: 'NotFound']",
  ],
  ["service-timeout", "log", `${DOWNLOAD} 10.96.0.9:80: i/o timeout`],
  ["service-refused", "log", `${DOWNLOAD} 10.96.0.9:80: connect: connection refused`],
];

test.each(SAMPLES)("names %s", (code, from, text, kind = "Thing") => {
  const { problem } = diagnoseOne(from, text, { subject: `${kind}/flux-system/it` });
  expect(problem.code).toBe(code);
  expect(problem.cause).not.toMatch(/undefined| {2}|^ /);
  expect(problem.evidence![0]).toContain(text.slice(-20));
});

test("every rule has a sample", () => {
  expect(SAMPLES.map(([code]) => code)).toEqual(DIAGNOSIS_RULES.map(({ code }) => code));
});

test("an unknown cause shows all the evidence and waits for the timeout", () => {
  const waiting: Symptom[] = [{ from: "object", subject: "Deployment/a/b", text: "has 0 of 1 pods available" }];
  const { problem } = diagnose(
    waiting,
    [{ from: "event", subject: "Pod/a/b-1", text: "FailedMount: gremlins" }],
    context,
  );
  expect(problem).toMatchObject({ code: "not-ready", retryForSeconds: Infinity });
  expect(problem.evidence).toEqual([
    "Deployment/a/b has 0 of 1 pods available",
    "Pod/a/b-1 event: FailedMount: gremlins",
  ]);
});

test("only a fresh failure of our own objects can end the wait early", () => {
  const text = "BuildFailed: kustomize build failed";
  expect(diagnoseOne("root", text).problem.retryForSeconds).toBe(8);
  expect(diagnoseOne("root", text, { stale: true }).problem.retryForSeconds).toBe(Infinity);
  expect(diagnoseOne("child", text).problem.retryForSeconds).toBe(Infinity);
});

test("a restart is offered at once for a download that times out, later for a refusal, and not for an event", () => {
  const pod = "Thing/flux-system/it";
  const [timeout, refusal] = ["i/o timeout", "connection refused"].map((fault) => `${DOWNLOAD} 10.96.0.9:80: ${fault}`);
  expect(diagnoseOne("log", timeout!).restart).toEqual({ pod, afterSeconds: 0 });
  expect(diagnoseOne("log", timeout!, { stale: true }).restart).toBeUndefined();
  expect(diagnoseOne("log", refusal!).restart).toEqual({ pod, afterSeconds: 25, atMost: 1 });
  const withoutEndpoints = diagnose([{ from: "log", subject: pod, text: refusal! }], [], { ...context, endpoints: {} });
  expect(withoutEndpoints.restart).toBeUndefined();
  const event = diagnoseOne(
    "log",
    'unable to record event: Post "http://notification-controller.flux-system.svc.cluster.local./": i/o timeout',
  );
  expect(event.restart).toBeUndefined();
  expect(event.problem.cause).toContain("notification-controller (no ready endpoints)");
});

test("another tenant's errors in a controller's log are not ours", () => {
  const line = (name: string) =>
    JSON.stringify({ level: "error", msg: `failed ${name}`, reconcileID: "1", name, namespace: "flux-system" });
  const pods = [{ pod: READY_POD, log: `${line("tenant")}\n${line("flux-system")}\n` }];
  const { install } = configOf();
  expect(symptomsIn({ pods, replicaSets: [], events: [] }, [], install).map(({ text }) => text)).toEqual([
    "failed flux-system",
  ]);
});

test("a failed download, which Flux logs at the info level, counts only while the root is still fetching", () => {
  const log = JSON.stringify({ level: "info", msg: "request failed", error: `${DOWNLOAD} 10.96.0.9:80: i/o timeout` });
  const { install } = configOf({ namespace: "n" });
  const background = symptomsIn({ pods: [{ pod: READY_POD, log }], replicaSets: [], events: [] }, [], install);
  const during = (text: string) =>
    diagnose([{ from: "root", subject: "Kustomization/n/n", text }], background, context);
  expect(during("Progressing: Fetching manifests for revision main")).toMatchObject({
    restart: { pod: "Pod/p" },
    problem: { code: "service-timeout" },
  });
  expect(during("Progressing: Detecting drift for revision main").problem.code).toBe("not-ready");
});
