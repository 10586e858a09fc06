import { type Deployed, treeOf } from "../../src/drain/deployed";
import { keptObjects } from "../../src/drain/kept";
import { nextToDelete } from "../../src/drain/order";
import { idOf } from "../../src/kube/object";
import { loadBalancer, object, workload } from "../support/cloud";

// The rules of the order, on trees that the tests with real controllers do not have.

const leaf = (live: any): Deployed => ({
  live: { ...live, metadata: { ...live.metadata, uid: idOf(live) } },
  children: [],
  dependsOn: [],
});

function owner(live: any, children: (Deployed | object)[]): Deployed {
  const parent = leaf(live);
  parent.children.push(
    ...children.map((child) => Object.assign("live" in child ? child : leaf(child), { owner: parent })),
  );
  return parent;
}

const kustomization = (name: string, ...children: object[]) =>
  owner(object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `flux/${name}`, { spec: { prune: true } }), children);
const release = (name: string, ...children: object[]) =>
  owner(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", `flux/${name}`), children);
const configMap = (name: string) => object("v1", "ConfigMap", `a/${name}`);
const custom = (name: string) => object("example.com/v1", "Widget", `a/${name}`);

/** The names that go side by side, in turn, without the Kustomizations. */
function drain(root: Deployed, ...keep: Deployed[]): string[] {
  const refs = keep.map(({ live }) => ({ ...live, ...live.metadata }));
  const turns: string[] = [];
  for (;;) {
    const next = nextToDelete(root, keptObjects(root, refs, new Map()));
    if (next.length === 0) return turns.filter(Boolean);
    turns.push(next.flatMap(({ live }) => (live.kind === "Kustomization" ? [] : live.metadata.name)).join(" "));
    for (const one of next) one.owner!.children.splice(one.owner!.children.indexOf(one), 1);
    const left = treeOf(root);
    for (const { dependsOn } of left) dependsOn.splice(0, Infinity, ...dependsOn.filter((one) => left.includes(one)));
  }
}

test("a controller outlasts an independent object that has to wait for its own dependents", () => {
  const [apps, configs] = [kustomization("apps", workload("a/app")), kustomization("configs", custom("widget"))];
  apps.dependsOn.push(configs);
  const root = kustomization("root", kustomization("operators", workload("a/operator")), apps, configs);
  expect(drain(root)).toEqual(["app", "widget", "operator"]);
});

test("dependsOn holds through a Kustomization that has only a namespace, and namespaces go last", () => {
  const middle = kustomization("middle", object("v1", "Namespace", "namespace"));
  const [top, bottom] = [kustomization("top", configMap("top")), kustomization("bottom", custom("bottom"))];
  top.dependsOn.push(middle);
  middle.dependsOn.push(bottom);
  expect(drain(kustomization("root", bottom, middle, top))).toEqual(["top", "bottom", "namespace"]);
});

test("a cycle of dependsOn falls back to the stages", () => {
  const [one, two] = [kustomization("one", workload("a/one")), kustomization("two", loadBalancer("a/two"))];
  one.dependsOn.push(two);
  two.dependsOn.push(one);
  expect(drain(kustomization("root", one, two))).toEqual(["two", "one"]);
});

test("a release with a load balancer goes before a release whose custom resources have no finalizer", () => {
  const controller = release("controller", workload("a/controller"), custom("settings"));
  expect(drain(kustomization("root", controller, release("ingress", loadBalancer("a/lb"))))).toEqual([
    "ingress",
    "controller",
  ]);
});

test("a kept child that depends on its parent keeps the parent's objects, and not its siblings", () => {
  const cni = kustomization("cni", configMap("cni"));
  const root = kustomization("root", configMap("root"), cni, kustomization("apps", configMap("apps")));
  cni.dependsOn.push(root);
  expect(drain(root, cni)).toEqual(["apps"]);
});

test("a kept workload keeps what it names, and its account's role", () => {
  const rbac = "rbac.authorization.k8s.io/v1";
  const binding = { subjects: [{ name: "account", namespace: "a" }], roleRef: { name: "role" } };
  const spec = { serviceAccountName: "account", volumes: [{ name: "v", configMap: { name: "used" } }] };
  const cni = kustomization("cni", workload("a/cni", spec));
  const shared = [
    ...[object("v1", "ServiceAccount", "a/account"), configMap("used"), configMap("unused")],
    ...[object(rbac, "ClusterRoleBinding", "binding", binding), object(rbac, "ClusterRole", "role")],
  ];
  expect(drain(kustomization("root", cni, ...shared), cni)).toEqual(["unused"]);
});

test("a release stays if its chart holds something that is kept", () => {
  const nested = kustomization("nested", configMap("nested"));
  expect(drain(kustomization("root", release("umbrella", nested), release("other")), nested)).toEqual(["other"]);
});

describe("a release whose chart holds an object", () => {
  const annotated = (annotations: object, kind = "ConfigMap") =>
    object("v1", kind, "a/x", { metadata: { annotations } });
  const labels = { "helm.toolkit.fluxcd.io/name": "other", "helm.toolkit.fluxcd.io/namespace": "flux" };
  const moved = object("v1", "ConfigMap", "a/x", { metadata: { labels } });
  const pruneDisabled = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };

  test.each<[string, object, string[]]>([
    ["that the manifest gives a resource policy goes", { ...leaf(configMap("x")), resourcePolicy: "" }, ["chart"]],
    ["that has the policy only in the cluster stays", annotated({ "helm.sh/resource-policy": "Keep" }), []],
    ["with Flux's annotation goes", annotated(pruneDisabled), ["chart"]],
    ["with Flux's annotation and data stays", annotated(pruneDisabled, "PersistentVolumeClaim"), []],
    ["that has moved to a release that is not under the root stays", moved, []],
    ["of Flux's own install stays", { ...leaf(object("v1", "Namespace", "flux")), reasonToStay: "Flux needs it" }, []],
  ])("%s", (_, held, expected) => {
    expect(drain(kustomization("root", release("chart", held)))).toEqual(expected);
  });

  test("that another release holds too goes or stays with that release", () => {
    const tree = () => kustomization("root", release("chart", moved), release("other", moved));
    expect(drain(tree())).toEqual(["chart other"]);
    const root = tree();
    expect(drain(root, root.children[1]!)).toEqual([]);
  });
});
