import { type Cluster as Sandbox, startCluster } from "../../../sandbox";
import { FIELD_MANAGER, STEP_FIELD_MANAGER } from "../../../src/flux/model/metadata";
import { stateConfigMapRef } from "../../../src/flux/model/stored";
import { applyCrds } from "../../../src/flux/operations/apply-crds";
import { isClaimedBy, writeClaim } from "../../../src/teardown/claim";
import { deleteNamespaceIfOurs, ensureNamespace } from "../../../src/flux/operations/namespace";
import { readCluster } from "../../../src/flux/operations/read-cluster";
import { uninstall } from "../../../src/teardown/uninstall";
import { KubeClient } from "../../../src/kube/client";
import { connect } from "../../../src/kube/connection";
import { type Manifest, refOf } from "../../../src/kube/object";
import { planObject } from "../../../src/plan/objects";
import { configOf } from "../../support/arguments";

const withToken = (newToken: string) => ({ newToken, patchesUnknown: false, fluxAgrees: false });
let sandbox: Sandbox;
let cluster: KubeClient;
const { install } = configOf();
const labels = { "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/instance": "flux-system" };
const context = () => ({ deadline: Date.now() + 60_000, report: () => undefined });
const kubectl = (...args: string[]) => sandbox.kubectl("-n", "flux-system", ...args);

const deployment: Manifest = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "source-controller", namespace: "flux-system", labels },
  spec: {
    replicas: 1,
    selector: { matchLabels: { app: "a" } },
    template: {
      metadata: { labels: { app: "a" } },
      spec: {
        containers: [
          {
            name: "manager",
            image: "a:1",
            args: ["--one"],
            ports: [{ containerPort: 80 }],
            resources: { limits: { cpu: "1000m" } },
          },
        ],
      },
    },
  },
};

const crd = (plural: string, names: object = { kind: "Thing" }, applied = "1"): Manifest => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${plural}.toolkit.example.com`, labels, annotations: { "flux-bootstrap/applied": applied } },
  spec: {
    group: "toolkit.example.com",
    scope: "Namespaced",
    names: { plural, ...names },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
});

const defined = (...crds: Manifest[]) => applyCrds(cluster, crds, context());

const look = (on = cluster, checkRights = false) =>
  readCluster(on, { install, refs: [refOf(deployment)], components: ["source-controller"], checkRights });

/** Applies the object as the Pulumi resource would. */
async function apply(): Promise<void> {
  const { liveAnnotations } = planObject(deployment, await look(), withToken("first"));
  await cluster.apply(
    { ...deployment, metadata: { ...deployment.metadata, annotations: liveAnnotations } },
    FIELD_MANAGER,
  );
}

async function claim(claim: string): Promise<void> {
  await ensureNamespace(cluster, "flux-system");
  await writeClaim(cluster, "flux-system", { owner: "o", holder: "h", claim, claimStamp: "s" });
}

beforeAll(async () => {
  sandbox = await startCluster({ node: "simulated" });
  cluster = new KubeClient(connect({ kubeconfig: sandbox.kubeconfig }), STEP_FIELD_MANAGER);
  await claim("one");
});

afterAll(() => {
  cluster.connection.close();
  return sandbox.stop();
});

test("a write that conflicts is not taken for a server that cannot be reached", async () => {
  const stale = cluster.patch(stateConfigMapRef("flux-system"), { metadata: { resourceVersion: "1" } });
  await expect(stale).rejects.toMatchObject({
    problem: { code: "object-changed", evidence: [expect.stringContaining("409")] },
  });
});

describe("drift, as the API server tracks ownership", () => {
  const container = (fields: object) =>
    JSON.stringify({ spec: { template: { spec: { containers: [{ name: "manager", ...fields }] } } } });
  beforeEach(apply);

  test.each([
    ["the server's defaults and spelling", "{}", undefined],
    ["a variable that somebody adds", container({ env: [{ name: "A", value: "b" }] }), undefined],
    ["a sidecar", container({ name: "mesh", image: "mesh" }), undefined],
    ["replicas", '{"spec": {"replicas": 0}}', "was changed at spec.replicas by kubectl-patch, from 1 to 0"],
    [
      "an image",
      container({ image: "a:2" }),
      'was changed at spec.template.spec.containers[0].image by kubectl-patch, from "a:1" to "a:2"',
    ],
    [
      "one more argument",
      container({ args: ["--one", "--two"] }),
      'was changed at spec.template.spec.containers[0].args by kubectl-patch, from ["--one"] to ["--one","--two"]',
    ],
    [
      "a removed label",
      '{"metadata": {"labels": {"app.kubernetes.io/part-of": null}}}',
      'was changed at metadata.labels.app.kubernetes.io/part-of by an unknown manager, from "flux" to nothing',
    ],
    [
      "a removed port",
      container({ ports: null }),
      expect.stringMatching(/containers\[0\].ports by an unknown manager, from \[.*\] to nothing$/),
    ],
  ])("%s", async (_name, patch, repair) => {
    const before = planObject(deployment, await look(), withToken("second"));
    await kubectl("patch", "deployment", "source-controller", "-p", patch);
    const after = planObject(deployment, await look(), withToken("second"));
    expect(after.drift).toEqual(repair);
    expect(after.liveAnnotations["flux-bootstrap/stamp"]).toBe("first");
    expect(after.liveAnnotations["flux-bootstrap/applied"] === before.liveAnnotations["flux-bootstrap/applied"]).toBe(
      repair === undefined,
    );
  });
});

test("only NotFound means missing: a 403 is unreadable, and an outage is a failure", async () => {
  const nobody = new KubeClient(
    connect({ kubeconfig: await sandbox.kubeconfigFor({ user: "nobody" }) }),
    STEP_FIELD_MANAGER,
  );
  const seen = await look(nobody, true).finally(() => nobody.connection.close());
  expect(seen.unreadable).toEqual(["Deployment/flux-system/source-controller"]);
  expect(seen.denied).toContain("get, list, create, patch, delete deployments.apps");

  const undo = sandbox.faults.cutApi();
  await expect(look()).rejects.toMatchObject({ problem: { code: "api-unreachable", retryForSeconds: Infinity } });
  undo();
});

describe("CRDs", () => {
  const path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.toolkit.example.com";
  const shortNames = async () => (await sandbox.get<any>(path)).spec.names.shortNames;

  test("are applied only when their annotations have changed", async () => {
    await defined(crd("widgets", { kind: "Widget", shortNames: ["one"] }));
    await defined(crd("widgets", { kind: "Widget", shortNames: ["two"] }));
    expect(await shortNames()).toEqual(["one"]);
    await defined(crd("widgets", { kind: "Widget", shortNames: ["two"] }, "2"));
    expect(await shortNames()).toEqual(["two"]);
  });

  test("one whose names are taken, or that is being deleted, is named", async () => {
    await sandbox.patch(path, { metadata: { finalizers: ["example.com/never"] } });
    await sandbox.delete(path);
    const crds = [crd("widgets"), crd("gadgets", { kind: "Widget" })];
    await expect(applyCrds(cluster, crds, { ...context(), deadline: Date.now() + 4000 })).rejects.toMatchObject({
      problem: {
        code: "crd-not-served",
        evidence: [
          "CustomResourceDefinition/widgets.toolkit.example.com is being deleted",
          expect.stringMatching(/^CustomResourceDefinition\/gadgets\S+ "Widget\w*" is already in use/),
          expect.stringContaining("Gave up"),
        ],
      },
    });
    await sandbox.patch(path, { metadata: { finalizers: null } });
  });
});

test("only the latest claim may tear down", async () => {
  await claim("two");
  expect([await isClaimedBy(cluster, "flux-system", "one"), await isClaimedBy(cluster, "flux-system", "two")]).toEqual([
    false,
    true,
  ]);
});

test("the teardown clears finalizers, spares what is not ours, and can be run again", async () => {
  await defined(crd("things"));
  await sandbox.apply({
    apiVersion: "toolkit.example.com/v1",
    kind: "Thing",
    metadata: { name: "a", namespace: "default", finalizers: ["finalizers.fluxcd.io"] },
  });
  await kubectl("create", "secret", "generic", "theirs");

  for (let round = 0; round < 2; round++) {
    await uninstall(
      cluster,
      install,
      { namespace: "flux-system", refs: [refOf(deployment)], userProvidedSecrets: [] },
      context(),
    );
    await deleteNamespaceIfOurs(cluster, "flux-system", context());
    await cluster.delete(stateConfigMapRef("flux-system"));
  }
  expect(await kubectl("get", "crds,deployments,secrets,configmaps", "-o", "name")).toBe(
    "secret/theirs\nconfigmap/kube-root-ca.crt\n",
  );
  expect(await kubectl("get", "namespace", "flux-system", "-o", "jsonpath={.status.phase}")).toBe("Active");
});
