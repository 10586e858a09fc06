import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, type Identity, startCluster, waitFor } from "../../sandbox";
import { enforce } from "../../src/guard/enforce";
import { liftGuard } from "../../src/guard/lift";
import { type GuardRequest, raiseGuard } from "../../src/guard/raise";
import { type GuardRecord, readPolicy, readRecord } from "../../src/guard/record";
import { KubeClient } from "../../src/kube/client";
import { connect } from "../../src/kube/connection";
import { configOf } from "../support/arguments";
import { object } from "../support/cloud";
import { POLICY } from "../support/guard";

// The policy itself, on the real API server. Each request is a dry run.

const account = (name: string, namespace = "flux-system") => `system:serviceaccount:${namespace}:${name}`;
const appliedBy = (group: string, namespace: string) => ({
  labels: { [`${group}.toolkit.fluxcd.io/namespace`]: namespace },
});
const KUSTOMIZE = "kustomize.toolkit.fluxcd.io";
const RBAC = "rbac.authorization.k8s.io";
function crd(kind: string, group: string, version: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: version, served: true, storage: true, schema }];
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `${plural}.${group}`, {
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  });
}
const CONFIG_MAPS = {
  plain: {},
  consented: {},
  "of-tenant": appliedBy("kustomize", "default"),
  "of-release": appliedBy("helm", "default"),
  hook: { ...appliedBy("helm", "default"), annotations: { "helm.sh/hook": "pre-upgrade" } },
};

let sandbox: Cluster;
let admin: KubeClient;
let record: GuardRecord;
const clients: Record<string, KubeClient> = {};

const clientFor = async (identity: Identity) =>
  new KubeClient(connect({ kubeconfig: await sandbox.kubeconfigFor(identity) }), "test");
const context = () => ({ deadline: Date.now() + 60_000, report() {} });
const outcome = (request: Promise<unknown>) =>
  request.then(
    () => "allowed",
    (error) =>
      /ValidatingAdmissionPolicy .* the Pulumi stack acme\/fleet\/prod guards/.test(error.problem.evidence)
        ? "denied"
        : error,
  );
const deleteAs = (user: string, name: string) =>
  outcome(clients[user]!.call("DELETE", `/api/v1/namespaces/default/configmaps/${name}?dryRun=All`));

function release(name: string, spec: object, history: object[] = [{ chartName: "web" }]) {
  const chart = { spec: { chart: "./charts/web" } };
  return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `default/${name}`, {
    spec: { chart, ...spec },
    status: { history },
  });
}

beforeAll(async () => {
  sandbox = await startCluster();
  admin = new KubeClient(connect({ kubeconfig: sandbox.kubeconfig }), "test");
  await sandbox.apply(crd("Kustomization", KUSTOMIZE, "v1"));
  await sandbox.apply(crd("HelmRelease", "helm.toolkit.fluxcd.io", "v2"));
  await sandbox.apply(object("v1", "Namespace", "flux-system"));
  await sandbox.apply(object("v1", "ConfigMap", "flux-system/flux-bootstrap"));
  await sandbox.apply(
    object(`${RBAC}/v1`, "ClusterRoleBinding", "all-accounts", {
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ apiGroup: RBAC, kind: "Group", name: "system:serviceaccounts" }],
    }),
  );
  await waitFor("the CRD", () => sandbox.apply(release("installed", {})));
  await sandbox.apply(release("pending", {}, []));
  const uids: Record<string, any> = {};
  for (const [name, metadata] of Object.entries(CONFIG_MAPS))
    uids[name] = (await sandbox.apply(object("v1", "ConfigMap", `default/${name}`, { metadata }))).metadata.uid;

  Object.assign(clients, {
    "an administrator": admin,
    "kustomize-controller": await clientFor({ serviceAccount: "kustomize-controller", namespace: "flux-system" }),
    "helm-controller": await clientFor({ serviceAccount: "helm-controller", namespace: "flux-system" }),
    "a tenant's pod": await clientFor({ serviceAccount: "tenant" }),
    "Flux as the tenant": new KubeClient(admin.connection.impersonating(account("tenant", "default")), "test"),
  });
  const users = { kustomize: [account("kustomize-controller")], helm: [account("helm-controller")] };
  // Too many for one expression.
  const allowed = [...Array.from({ length: 5000 }, () => randomUUID()), uids.consented];
  const policy = {
    namespace: "flux-system",
    owner: "acme/fleet/prod",
    users,
    runs: [],
    since: new Date().toISOString(),
    allowed,
  };
  record = { policy, inventories: {}, settings: {}, mustApply: [], moved: [], formerSecrets: [], isInherited: false };
  expect(await enforce(admin, record, context())).toBeUndefined();
  // Creation times have whole seconds.
  await sleep(1000);
  await sandbox.apply(object("v1", "ConfigMap", "default/newer"));
});
afterAll(() => {
  for (const client of Object.values(clients)) client.connection.close();
  return sandbox.stop();
});

test.each([
  ["kustomize-controller", "plain", "denied"],
  ["kustomize-controller", "consented", "allowed"],
  ["kustomize-controller", "newer", "allowed"],
  ["an administrator", "of-tenant", "allowed"],
  ["a tenant's pod", "of-tenant", "allowed"],
  ["Flux as the tenant", "of-tenant", "denied"],
  ["Flux as the tenant", "of-release", "denied"],
  ["helm-controller", "of-release", "denied"],
  ["helm-controller", "hook", "allowed"],
  // Such as the records of earlier revisions.
  ["helm-controller", "plain", "allowed"],
])("%s deletes the ConfigMap %s: %s", async (user, name, expected) => {
  expect(await deleteAs(user, name)).toBe(expected);
});

const otherChart = { chart: { spec: { chart: "./charts/blog" } } };

test.each([
  ["installed", { targetNamespace: "shop" }, "denied"],
  ["installed", { releaseName: "other" }, "denied"],
  ["installed", { storageNamespace: "shop" }, "denied"],
  ["installed", otherChart, "denied"],
  ["installed", { ...otherChart, upgrade: { chartNameChangeStrategy: "InPlaceUpdate" } }, "allowed"],
  ["installed", { chart: { spec: { chart: "./moved/web/" } } }, "allowed"],
  ["installed", { releaseName: "installed", storageNamespace: "default", values: { replicas: 2 } }, "allowed"],
  ["pending", { targetNamespace: "shop" }, "allowed"],
])("kustomize-controller changes the %s HelmRelease to %j: %s", async (name, spec, expected) => {
  const changed = release(name, spec) as any;
  expect(await outcome(clients["kustomize-controller"]!.apply(changed, undefined, { dryRun: true }))).toBe(expected);
});

test("a changed policy is in force when `enforce` returns", async () => {
  await enforce(admin, { ...record, policy: { ...record.policy, allowed: [] } }, context());
  expect(await deleteAs("kustomize-controller", "consented")).toBe("denied");
});

test("a user who may not write policies gets the reason", async () => {
  clients.reader = await clientFor({ user: "reader" });
  expect(await enforce(clients.reader, record, context())).toMatch(
    /cannot patch resource "validatingadmissionpolicies"/,
  );
});

test("once the guard is lifted, Flux deletes again", async () => {
  expect([await liftGuard(admin, "flux-system"), await liftGuard(admin, "flux-system")]).toEqual([true, false]);
  await waitFor("the policy to end", async () => (await deleteAs("kustomize-controller", "plain")) === "allowed");
});

test("deleting the policy by hand leaves nothing behind", async () => {
  await enforce(admin, record, context());
  await sandbox.delete(POLICY);
  const rest = [
    POLICY.replace("policies", "policybindings"),
    "/api/v1/namespaces/flux-system/secrets/flux-bootstrap-guard",
  ];
  const remaining = async () => (await Promise.all(rest.map((path) => sandbox.get(path)))).filter(Boolean);
  await waitFor("the garbage collector", async () => (await remaining()).length === 0);
});

describe("consent to a Kustomization, whose child has applied a ConfigMap", () => {
  const [PARENT, CHILD] = ["Kustomization/default/parent", "Kustomization/default/child"];
  const ownedBy = (name: string) => ({ [`${KUSTOMIZE}/name`]: name, [`${KUSTOMIZE}/namespace`]: "default" });
  const applyKustomization = (name: string, spec: object, applied: string, metadata: object = {}) =>
    sandbox.apply(
      object(`${KUSTOMIZE}/v1`, "Kustomization", `default/${name}`, {
        metadata,
        spec: { prune: true, ...spec },
        status: { inventory: { entries: [{ id: `default_${applied}`, v: "v1" }] } },
      }),
    );

  async function raise(changes: Partial<GuardRequest>): Promise<GuardRecord> {
    const { owner, users } = record.policy;
    const programs = { last: "a", current: "b" };
    const none = { allowPrune: [], mayPrune: [], mustApply: [], moved: [] };
    const request = { install: configOf().install, owner, users, programs, ...none, ...changes };
    expect(await raiseGuard(admin, request, context())).toBeUndefined();
    return (await readRecord(admin, "flux-system", (await readPolicy(admin, "flux-system"))!))!;
  }

  beforeAll(() => sandbox.apply(object("v1", "ConfigMap", "default/leaf", { metadata: { labels: ownedBy("child") } })));
  afterEach(() => liftGuard(admin, "flux-system"));

  const orphans = { deletionPolicy: "Orphan" };
  test.each([
    ["covers it if it would go too", {}, {}, [], "allowed"],
    ["does not cover it if the child is orphaned", orphans, {}, [], "denied"],
    ["does not cover it if the child opts out of pruning", {}, { [`${KUSTOMIZE}/prune`]: "disabled" }, [], "denied"],
    ["does not cover it if the consent is for the parent's pruning", orphans, {}, [PARENT], "denied"],
    ["covers it if the consent is for the child's pruning", orphans, {}, [CHILD], "allowed"],
  ])("%s", async (_, spec, annotations, mayPrune, expected) => {
    await applyKustomization("parent", spec, `child_${KUSTOMIZE}_Kustomization`);
    await applyKustomization("child", {}, "leaf__ConfigMap", { labels: ownedBy("parent"), annotations });
    await raise({ allowPrune: [PARENT], mayPrune });
    expect(await deleteAs("kustomize-controller", "leaf")).toBe(expected);
  });

  test("the next update waits neither for one that was deleted, nor for a missing one that has consent", async () => {
    const missing = "Kustomization/default/missing";
    await raise({ mustApply: [CHILD, missing] });
    await sandbox.delete(`/apis/${KUSTOMIZE}/v1/namespaces/default/kustomizations/child`);
    const { mustApply, inventories } = await raise({ allowPrune: [missing] });
    expect(mustApply.filter((id) => !inventories[id])).toEqual([]);
  });
});
