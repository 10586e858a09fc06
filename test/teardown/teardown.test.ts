import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Cluster, startCluster, waitFor } from "../../sandbox";
import { FIELD_MANAGER, REPLACE_TOKEN, STEP_FIELD_MANAGER } from "../../src/flux/model/metadata";
import { checkOwner, finishTakeover } from "../../src/teardown/claim";
import { deleteLeftovers, deleteLeftoverSyncInputs } from "../../src/flux/operations/leftovers";
import { KubeClient } from "../../src/kube/client";
import { connect } from "../../src/kube/connection";
import { type Manifest, refOf } from "../../src/kube/object";
import { runStep, type Step } from "../../src/lib/step";
import { claimNamespace } from "../../src/teardown/claim-namespace";
import { destroy as runTeardown } from "../../src/teardown/destroy";
import { configOf } from "../support/arguments";
import { problemOf } from "../support/git";

let sandbox: Cluster;
let cluster: KubeClient;
let namespace: string;
let count = 0;
const scratch = mkdtempSync(join(tmpdir(), "teardown-"));

beforeAll(async () => {
  sandbox = await startCluster();
  cluster = new KubeClient(connect({ kubeconfig: sandbox.kubeconfig }), STEP_FIELD_MANAGER);
});
beforeEach(() => {
  namespace = `flux-${++count}`;
});
afterAll(() => {
  rmSync(scratch, { recursive: true });
  cluster.connection.close();
  return sandbox.stop();
});

const install = () => configOf({ namespace }).install;
const ownObjects = (...objects: Manifest[]) => ({ namespace, refs: objects.map(refOf), userProvidedSecrets: [] });
const kubectl = (...args: string[]) => sandbox.kubectl("-n", namespace, ...args);
const liveOwner = () => kubectl("get", "configmap", "flux-bootstrap", "-o", "jsonpath={.data.owner}");
const namespacePhase = async () => (await sandbox.get<any>(`/api/v1/namespaces/${namespace}`))?.status.phase;
const labels = () => ({ "app.kubernetes.io/part-of": "flux", "app.kubernetes.io/instance": namespace });

/** Runs a step, and returns what it has printed too. */
async function run<T>(work: (step: Step) => Promise<T>) {
  const lines: string[] = [];
  const report = (line: string) => lines.push(line);
  const output = await runStep(
    { timeoutSeconds: 120, secrets: () => [], report, log: (_, line) => report(line) },
    work,
  );
  return { output, printed: lines.join("\n") };
}

function runClaim(owner: string, { previous = undefined as any, takeOverFrom = undefined as any } = {}) {
  const claim = { owner, holder: "urn", claimStamp: "token" };
  return run((step) => claimNamespace(cluster, { namespace, claim, takeOverFrom }, previous, step));
}

function runDestroy(input: object, { previous = undefined as any } = {}) {
  const settings = { keepNamespace: false, forgetUnreachable: false, timeoutSeconds: 120 };
  const target = { cluster: { kubeconfig: sandbox.kubeconfig }, install: install(), ownObjects: ownObjects() };
  return run((step) => runTeardown({ ...settings, ...target, ...input }, previous, step));
}

/** Claims the namespace, and returns the function that destroys. */
async function claim(owner = "first", takeOverFrom?: string) {
  const { output: previous } = await runClaim(owner, { takeOverFrom });
  return async (input: object = {}) => (await runDestroy(input, { previous })).printed;
}

const controller = (podSpec: object = {}): Manifest => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "source-controller", namespace, labels: labels() },
  spec: {
    selector: { matchLabels: { app: "a" } },
    template: { metadata: { labels: { app: "a" } }, spec: { containers: [{ name: "a", image: "a" }], ...podSpec } },
  },
});

async function defineKind(kind: string, version: string, group = "example.com"): Promise<void> {
  const plural = `${kind.toLowerCase()}s`;
  await sandbox.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { plural, kind },
      versions: [{ name: version, served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
    },
  });
  await waitFor(`${kind} to be served`, () => sandbox.get(`/apis/${group}/${version}/${plural}`));
}

describe("the claim", () => {
  test.each([
    ["an empty cluster", async () => undefined],
    ["an install that both may take over", () => claim("former")],
  ])("of stacks that race for %s, one wins and the others name it", async (_, prepare) => {
    await prepare();
    const owners = ["a", "b", "c", "d"];
    const results = await Promise.allSettled(owners.map((owner) => claim(owner, "former")));
    const winner = await liveOwner();
    expect(results.map((result) => (result.status === "fulfilled" ? "won" : result.reason.message))).toEqual(
      owners.map((owner) =>
        owner === winner ? "won" : expect.stringContaining(`[other-owner] this Flux belongs to the stack ${winner},`),
      ),
    );
  });

  test("after a takeover, the former owner may neither go on writing nor remove anything", async () => {
    const destroy = await claim("first");
    await checkOwner(cluster, namespace, "first");
    await claim("second", "first");
    expect(await problemOf(checkOwner(cluster, namespace, "first"))).toMatchObject({ code: "other-owner" });
    expect(await destroy()).toContain("Nothing to remove");
    expect(await liveOwner()).toBe("second");
  });

  const applyController = () => {
    const { metadata, ...rest } = controller();
    return cluster.apply({ ...rest, metadata: { ...metadata, annotations: { [REPLACE_TOKEN]: "a" } } }, FIELD_MANAGER);
  };
  const takeOver = (owner: string, from: string) => claim(owner, from);

  test.each([[["second"]], [["second", "third"]]])(
    "after the unfinished takeovers of %j, a destroy gives Flux back to the first stack",
    async (owners) => {
      const destroyFirst = await claim("first");
      await applyController();
      let destroy = destroyFirst;
      for (const owner of owners) destroy = await takeOver(owner, await liveOwner());
      expect(await destroy()).toContain("It belongs to the stack first again");
      expect(await destroy()).toContain("Nothing to remove");
      expect(await kubectl("get", "deployments", "-o", "name")).toBe("deployment.apps/source-controller\n");
      expect(await destroyFirst()).toContain("Removed: Flux's controllers");
    },
  );

  test("a takeover stays unfinished when its claim is written again", async () => {
    await claim("first");
    await applyController();
    const { output: previous } = await runClaim("second", { takeOverFrom: "first" });
    await runClaim("second", { previous });
    expect((await runDestroy({}, { previous })).printed).toContain("It belongs to the stack first again");
  });

  test.each<[string, (destroyer: any) => Promise<(input?: object) => Promise<string>>]>([
    ["has finished its takeover", async (destroy) => (await finishTakeover(cluster, namespace), destroy)],
    ["has taken back what it had", () => takeOver("first", "second")],
  ])("a stack that %s removes Flux", async (_, then) => {
    await claim("first");
    await applyController();
    const destroy = await then(await takeOver("second", "first"));
    expect(await destroy()).toContain("Removed: Flux's controllers");
    expect(await kubectl("get", "deployments", "-o", "name")).toBe("");
  });

  test.each([
    ["not changed", async () => undefined],
    ["changed, but not adopted to the end", applyController],
  ])("on a Flux that we have %s, a destroy removes only the claim", async (_, change) => {
    await sandbox.kubectl("create", "namespace", namespace);
    await cluster.apply(controller(), FIELD_MANAGER);
    const destroy = await claim();
    await change();
    expect(await destroy({ ownObjects: ownObjects(controller()) })).toContain("Leaving Flux as it is");
    expect(await kubectl("get", "deployments", "-o", "name")).toBe("deployment.apps/source-controller\n");
    await expect(liveOwner()).rejects.toThrow("not found");
  });
});

describe("leftovers", () => {
  const annotations = { [REPLACE_TOKEN]: "token", "flux-bootstrap/created": "true" };
  const secret = (name: string): Manifest => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace, annotations },
  });
  const policy = (): Manifest => ({
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    metadata: { name: "ours", namespace, labels: labels(), annotations },
    spec: { podSelector: {} },
  });

  test("a copy stays, even one that was made with the original's managedFields", async () => {
    const destroy = await claim();
    for (const object of [secret("ours"), policy()]) {
      const { metadata, ...body } = (await cluster.apply(object, FIELD_MANAGER)) as any;
      await sandbox.create((await cluster.pathOf({ ...refOf(object), name: undefined }))!, {
        ...body,
        metadata: { ...metadata, name: "copy", uid: undefined, resourceVersion: undefined },
      });
    }
    expect(await deleteLeftovers(cluster, ownObjects())).toEqual([`NetworkPolicy/${namespace}/ours`]);
    expect(await deleteLeftoverSyncInputs(cluster, install(), ownObjects())).toEqual([`Secret/${namespace}/ours`]);
    await destroy();
    expect(await kubectl("get", "secrets,networkpolicies", "-o", "name")).toBe(
      "secret/copy\nnetworkpolicy.networking.k8s.io/copy\n",
    );
  });

  test("a Secret stays while a controller still names it", async () => {
    await claim();
    const user = controller({ imagePullSecrets: [{ name: "pull" }] });
    for (const object of [secret("pull"), secret("unused"), user]) await cluster.apply(object, FIELD_MANAGER);
    expect(await deleteLeftoverSyncInputs(cluster, install(), ownObjects(user))).toEqual([
      `Secret/${namespace}/unused`,
    ]);
  });
});

describe("the namespace", () => {
  const configMap = (name: string, owner?: any) =>
    sandbox.apply({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: {
        name,
        namespace,
        ownerReferences: owner && [
          { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.metadata.name, uid: owner.metadata.uid },
        ],
      },
    } as any);
  const ourConfigMap = () => sandbox.get(`/api/v1/namespaces/${namespace}/configmaps/flux-bootstrap`);

  test("goes when it holds only what goes with our objects", async () => {
    const destroy = await claim();
    await configMap("owned", await ourConfigMap());
    await destroy();
    expect(await namespacePhase()).not.toBe("Active");
  });

  test.each<[string, () => Promise<unknown>, string]>([
    [
      "somebody's object follows more than a page of owned ones",
      async () => {
        const owner = await ourConfigMap();
        for (let index = 0; index < 110; index++) await configMap(`owned-${index}`, owner);
        await configMap("users");
      },
      "ConfigMap/\\S+/users",
    ],
    [
      "an object's owner is outside the namespace",
      async () => configMap("synced", await sandbox.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/view")),
      "ConfigMap/\\S+/synced",
    ],
    [
      "an object's kind is not in its group's preferred version",
      async () => {
        await defineKind("Widget", "v1");
        await defineKind("Gadget", "v1alpha1");
        await cluster.apply({ apiVersion: "example.com/v1alpha1", kind: "Gadget", metadata: { name: "a", namespace } });
      },
      "Gadget/\\S+/a",
    ],
  ])("stays when %s", async (_, fill, object) => {
    const destroy = await claim();
    await fill();
    expect(await destroy()).toMatch(new RegExp(`which also holds ${object}$`, "m"));
    expect(await namespacePhase()).toBe("Active");
  });

  test("goes with what OpenShift puts into every namespace, but only on OpenShift", async () => {
    const destroy = await claim();
    for (const name of ["builder", "deployer"]) await kubectl("create", "serviceaccount", name);
    for (const name of ["deployers", "image-builders", "image-pullers"])
      await kubectl("create", "rolebinding", `system:${name}`, "--clusterrole=view", "--group=a");
    for (const name of ["builder-token-x7k2p", "builder-dockercfg-9qz4m"]) {
      const annotations = { "kubernetes.io/service-account.name": "builder" };
      await cluster.apply({ apiVersion: "v1", kind: "Secret", metadata: { name, namespace, annotations } });
    }
    expect(await destroy()).toMatch(/which also holds .*ServiceAccount\/\S+\/deployer/);

    await defineKind("Project", "v1", "project.openshift.io");
    const destroyAgain = await claim();
    await destroyAgain();
    expect(await namespacePhase()).not.toBe("Active");
  });

  test("stays when the discovery of a group fails, and the destroy still succeeds", async () => {
    const destroy = await claim();
    const name = "v1.down.example.com";
    await sandbox.apply({
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name },
      spec: {
        group: "down.example.com",
        version: "v1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { name: "missing", namespace: "default" },
      },
    });
    await waitFor("the group", async () => JSON.stringify(await sandbox.get("/apis")).includes("down.example.com"));
    const printed = await destroy().finally(() => sandbox.kubectl("delete", "apiservice", name));
    expect(printed).toMatch(/whose contents cannot all be listed: GET \/apis\/down.example.com\/v1: 503/);
    expect(await namespacePhase()).toBe("Active");
  });
});

describe.each([
  [
    "an exec plugin whose login has expired",
    () => {
      const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "false", interactiveMode: "Never" };
      writeFileSync(join(scratch, "expired"), sandbox.kubeconfigWith({ exec }));
      return join(scratch, "expired");
    },
    { code: "credentials-failed", remedy: expect.stringContaining("Log in again") },
  ],
  [
    "a kubeconfig that is gone",
    () => join(scratch, "gone"),
    { code: "bad-kubeconfig", remedy: expect.stringContaining("still answers") },
  ],
])("with forgetUnreachable and %s", (_, kubeconfig, problem) => {
  const input = () => ({ cluster: { kubeconfig: kubeconfig() }, forgetUnreachable: true });

  test("a cluster that answers is not forgotten", async () => {
    const destroy = await claim();
    expect(await problemOf(destroy(input()))).toMatchObject(problem);
  });

  test("a cluster that does not answer is forgotten", async () => {
    const destroy = await claim();
    const drain = { timeoutSeconds: 60, keep: [] };
    expect(await destroy({ ...input(), drain }).finally(sandbox.faults.cutApi())).toMatch(
      /Forgot the cluster.* Nothing was drained.*may be left in the cloud/,
    );
  });
});
