import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type Cluster, type Identity, startCluster, waitFor } from "../../../sandbox";
import { enforce } from "../../../src/flux/operations/guard/enforce";
import { liftGuard } from "../../../src/flux/operations/guard/lift";
import type { GuardRecord } from "../../../src/flux/operations/guard/record";
import { KubeClient } from "../../../src/kube/client";
import { connect } from "../../../src/kube/connection";
import { object } from "../../support/cloud";
import { POLICY } from "../../support/guard";

// The policy itself, on the real API server. Each request is a dry run.

const account = (name: string, namespace = "flux-system") => `system:serviceaccount:${namespace}:${name}`;
const appliedBy = (group: string, namespace: string) => ({
  labels: { [`${group}.toolkit.fluxcd.io/namespace`]: namespace },
});
const RBAC = "rbac.authorization.k8s.io";
const RELEASE_CRD = object(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "helmreleases.helm.toolkit.fluxcd.io",
  {
    spec: {
      group: "helm.toolkit.fluxcd.io",
      scope: "Namespaced",
      names: { kind: "HelmRelease", plural: "helmreleases" },
      versions: [
        {
          ...{ name: "v2", served: true, storage: true },
          schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
        },
      ],
    },
  },
);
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
  await sandbox.apply(RELEASE_CRD);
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
