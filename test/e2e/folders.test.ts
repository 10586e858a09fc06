import { join } from "node:path";
import { waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
import { customizedFolder, patch, SHARDS, WITHOUT_AGGREGATED_ROLES } from "../support/customized-folder";
import { extended } from "../support/extended";
import { api, configMap, expectRun, FOLDER, operations, PATH, World } from "../support/world";

const SYNC = `${FOLDER}/gotk-sync.yaml`;
const COMPONENTS = `${FOLDER}/gotk-components.yaml`;
const APPS = `---\n# Added by hand.\n${childKustomization("apps")}`;
const CHILD_FILES = { "apps/app.yaml": configMap("child") };

const CHILD_OBJECT = "/api/v1/namespaces/default/configmaps/child";
const CLAIM = "/api/v1/namespaces/flux-system/persistentvolumeclaims/artifacts";
const RBAC = "/apis/rbac.authorization.k8s.io/v1";
const VIEW_ROLE = `${RBAC}/clusterroles/flux-view-flux-system`;

/** The sandbox provisions no volumes, and the folder gives source-controller a claim. */
function addVolume(world: World) {
  const spec = { capacity: { storage: "1Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path: "/artifacts" } };
  return world.cluster.apply({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "artifacts" }, spec });
}

describe("a customized folder on an empty cluster", () => {
  const postBuild = {
    substitute: { cluster: "prod" },
    substituteFrom: [
      { kind: "ConfigMap", name: "variables" },
      { kind: "Secret", name: "private", optional: true },
    ],
  };
  const value = "${cluster}-${region}-${account:=none}";
  const withVariables = [
    patch({ kind: "Kustomization", name: "flux-system" }, [{ op: "add", path: "/spec/postBuild", value: postBuild }]),
    patch({ kind: "Deployment", name: "helm-controller" }, [
      { op: "add", path: "/spec/template/spec/containers/0/env/0", value: { name: "PLACE", value } },
    ]),
  ];
  const world = World.shared(
    { ...customizedFolder(...withVariables), ...CHILD_FILES, [COMPONENTS]: "", [SYNC]: APPS },
    { env: { PULUMI_EXPERIMENTAL: "true" } },
  );
  beforeAll(() => addVolume(world));
  const place = async () =>
    (await world.get(api.deployment("helm-controller"))).spec.template.spec.containers[0].env[0];

  test("bootstraps by a saved plan, from a preview that says that it has not read Git", async () => {
    await world.set({ ...(await world.viaKey()), requireDriftCheck: true, destroy: { deleteGitFiles: true } });
    const plan = join(world.stack.dir, "plan.json");
    expect(await world.preview(`--save-plan=${plan}`)).toContain("warning: This preview did not read Git");
    await world.up(`--plan=${plan}`);

    for (const name of SHARDS) expect((await world.get(api.deployment(name))).status.availableReplicas).toBe(1);
    const created = async (path: string) => Date.parse((await world.get(path)).metadata.creationTimestamp);
    for (const path of [CLAIM, `${RBAC}/clusterrolebindings/non-root`]) {
      expect(await created(path)).toBeLessThanOrEqual(await created(api.deployment("source-controller")));
    }
    expect(await place()).toEqual({ name: "PLACE", value: "prod-north-none" });
    await waitFor("the child", () => world.get(CHILD_OBJECT));
  });

  extended.test("previews clean, and Flux alone manages the objects that the folder adds", async () => {
    await world.expectClean("--refresh");
    const { managedFields } = (await world.get("/apis/scheduling.k8s.io/v1/priorityclasses/gitops")).metadata;
    expect(managedFields.map(({ manager }: any) => manager)).toEqual(["kustomize-controller"]);
  });

  test("follows a patch that deletes optional objects, and keeps a Secret's variable out of the plain state", async () => {
    const metadata = { name: "private", namespace: "flux-system" };
    await world.cluster.apply({ apiVersion: "v1", kind: "Secret", metadata, stringData: { account: "hunter2" } });
    await world.repository.commit(customizedFolder(...withVariables, WITHOUT_AGGREGATED_ROLES));
    expect(await world.up("--diff")).not.toContain("hunter2");
    expect(await world.get(VIEW_ROLE)).toBeUndefined();
    expect(await place()).toEqual({ name: "PLACE", value: "prod-north-hunter2" });
    expect(await world.stack.export()).not.toContain("hunter2");
    await world.expectClean();
  });

  test("shows nothing as created or deleted while Git cannot be read", async () => {
    await world.set({ requireDriftCheck: undefined });
    const undo = world.git.faults.cut();
    const output = await world.preview().finally(undo);
    expect(output).toContain("Drift was not checked in Git");
    expect(operations(output).filter((row) => !row.startsWith("update") || row.includes("prerequisites"))).toEqual([]);
  });

  extended.test("fails while a shard cannot start", async () => {
    const unschedulable = patch({ kind: "Deployment", name: SHARDS[0] }, [
      { op: "add", path: "/spec/template/spec/nodeSelector/pool", value: "absent" },
    ]);
    await world.repository.commit(customizedFolder(...withVariables, WITHOUT_AGGREGATED_ROLES, unschedulable));
    await world.set({ timeout: "30s" });
    expect(await world.upFails()).toMatch(/\[unschedulable\] no node takes Pod\/flux-system\/source-controller-blue/);
    await world.set({ timeout: "3m" });
  });

  test("leaves the claim and the added document when it is destroyed", async () => {
    await world.destroy();
    expect(await world.cluster.kubectl("get", "deployments", "-n", "flux-system", "-o", "name")).toBe("");
    expect((await world.get(CLAIM)).metadata.deletionTimestamp).toBeUndefined();
    expect(await world.get(CHILD_OBJECT)).toBeDefined();
    expect([await world.repository.read(SYNC), await world.repository.read(COMPONENTS)]).toEqual([APPS, undefined]);
  });
});

describe("a customized folder that the CLI bootstrapped, with edits in the generated files", () => {
  const world = World.shared({ ...customizedFolder(WITHOUT_AGGREGATED_ROLES), ...CHILD_FILES });
  let sync: string;
  let child: string;

  beforeAll(async () => {
    await addVolume(world);
    const key = await world.git.newKey();
    await world.repository.addDeployKey(key.publicKey);
    const url = world.repository.sshUrl;
    await world.repository.commit({ [COMPONENTS]: "", [SYNC]: "" });
    const flags = ["--silent", `--url=${url}`, `--private-key-file=${key.privateKeyPath}`, `--path=${PATH}`];
    expectRun(await world.sandbox.flux(["bootstrap", "git", ...flags], { version: "2.8.8" }), true);
    await world.cluster.kubectl("wait", "deployments", "--all", "-n", "flux-system", "--for=condition=Available");

    sync = (await world.repository.read(SYNC))!.replace("  url:", "  timeout: 90s # A slow server.\n  url:") + APPS;
    await world.repository.commit({ [SYNC]: sync });
    await world.reconcile();
    child = (await waitFor("the child", () => world.get(CHILD_OBJECT))).metadata.uid;
    const ssh = { privateKey: key.privateKey, knownHosts: world.git.knownHosts };
    await world.set({ github: undefined, git: { url, ssh } });
  });

  test("is adopted with no commit and no restart", async () => {
    const [head, pods] = [await world.repository.head(), await world.pods()];
    expect(await world.up()).not.toContain("warning");
    expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
    expect(await world.get(VIEW_ROLE)).toBeUndefined();
    await world.expectClean();
  });

  test("keeps the edits when an argument changes the same file", async () => {
    await world.set({ interval: "1h" });
    await world.up();
    expect(await world.repository.read(SYNC)).toBe(sync.replace("interval: 1m0s", "interval: 1h0m0s"));
    expect((await world.get(api.source())).spec.timeout).toBe("90s");
    expect((await world.get(CHILD_OBJECT)).metadata.uid).toBe(child);
    await world.expectClean();
  });

  // With an interval of an hour, Flux does not fetch these commits.
  test("is refused for a tag, for an added flag, and for a commit that Flux would not verify", async () => {
    const components = (await world.repository.read(COMPONENTS))!;
    await world.repository.commit({ [SYNC]: sync.replace("branch: main", "tag: v1.0.0") });
    expect(await world.upFails()).toMatch(/\[overlay-conflict\][^]*a spec.ref.tag/);

    const head = await world.repository.commit({
      [SYNC]: sync.replace("  url:", "  verify: { secretRef: { name: keys } }\n  url:"),
      [COMPONENTS]: components.replace("- --log-level=info", "$&\n        - --concurrent=9"),
    });
    const output = await world.upFails();
    expect(output).toMatch(/\[hand-edit\][^]*source-controller \S+args\[--concurrent\]/);
    expect(output).toContain("[unsigned-commit]");
    expect(await world.repository.head()).toBe(head);
  });
});
