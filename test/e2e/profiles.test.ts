import { waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
import { extended } from "../support/extended";
import { api, configMap, FOLDER, PATH, World } from "../support/world";

const world = World.shared({ "blue/settings.yaml": configMap("blue") });

const PROFILES = {
  size: "medium",
  storage: { size: "1Gi", storageClass: "local" },
  sharding: { shards: ["blue"] },
  platform: "openshift",
  commonLabels: { team: "platform" },
  commonAnnotations: { "example.com/owner": "Platform team" },
  priorityClassName: "system-node-critical",
  featureGates: { "kustomize-controller": { DisableStatusPollerCache: false } },
};
const NO_PROFILES = Object.fromEntries(Object.keys(PROFILES).map((name) => [name, undefined]));

const namesOf = async (kind: string) =>
  (await world.cluster.kubectl("get", kind, "-n", "flux-system", "-o", "name")).split("\n").filter(Boolean);
const templateOf = async (name: string) => (await world.get(api.deployment(name))).spec.template;

function addVolume(name: string): Promise<unknown> {
  const spec = {
    capacity: { storage: "1Gi" },
    accessModes: ["ReadWriteOnce"],
    storageClassName: "local",
    hostPath: { path: `${world.sandbox.directory}/${name}` },
  };
  return world.cluster.create("/api/v1/persistentvolumes", { metadata: { name }, spec });
}

async function expectProfiles(): Promise<void> {
  for (const name of ["kustomize-controller", "kustomize-controller-blue"]) {
    const { metadata, spec } = await templateOf(name);
    expect(metadata).toMatchObject({ labels: PROFILES.commonLabels, annotations: PROFILES.commonAnnotations });
    expect(spec).toMatchObject({
      priorityClassName: "system-node-critical",
      containers: [
        {
          args: expect.arrayContaining(["--concurrent=10", "--feature-gates=DisableStatusPollerCache=false"]),
          securityContext: { runAsUser: 65534 },
        },
      ],
    });
  }
  expect((await world.get(`${api.namespace()}/persistentvolumeclaims/artifacts-1gi-local`)).status.phase).toBe("Bound");
  await world.expectClean();
}

test("all profiles are in the first apply, so no pod starts twice", async () => {
  await addVolume("first");
  await world.set(PROFILES);
  await world.up();
  await expectProfiles();
  expect(await namesOf("deployments")).toHaveLength(7);
  expect(await namesOf("replicasets")).toHaveLength(7);
});

test("a labelled Kustomization is served by its shard, which is repaired and cannot be removed meanwhile", async () => {
  const labels = { "sharding.fluxcd.io/key": "blue" };
  const { apiVersion, kind, spec } = await world.get(api.source());
  const source = { apiVersion, kind, metadata: { name: "blue", namespace: "flux-system", labels }, spec };
  const child = JSON.parse(childKustomization("blue", { sourceRef: { kind, name: "blue" } }));
  child.metadata.labels = labels;

  await world.cluster.delete(api.deployment("kustomize-controller-blue"));
  await world.repository.commit({
    [`${PATH}/blue.yaml`]: [source, child].map((o) => JSON.stringify(o)).join("\n---\n"),
  });
  await world.set({ waitFor: [{ kind: "Kustomization", name: "blue" }] });
  await world.up();
  expect(await world.get("/api/v1/namespaces/default/configmaps/blue")).toBeDefined();
  expect((await world.get(api.source("blue"))).status.artifact.url).toContain("//source-controller-blue.");

  await world.set({ sharding: undefined, waitFor: undefined });
  expect(await world.upFails()).toMatch(/\[component-removal\][^]*shard blue[^]*Kustomization\/flux-system\/blue/);

  await world.repository.commit({ [`${PATH}/blue.yaml`]: null });
  await world.reconcile();
  await waitFor("the shard to finalize its objects", async () => {
    return !(await world.get(api.root("blue"))) && !(await world.get(api.source("blue")));
  });
});

extended.test("switched off, the profiles leave nothing behind", async () => {
  await world.set(NO_PROFILES);
  await world.up();
  expect(await namesOf("deployments")).toHaveLength(4);
  expect(await namesOf("clusterroles")).not.toContain("clusterrole.rbac.authorization.k8s.io/flux-scc-flux-system");
  await waitFor("the claim to go", async () => (await namesOf("persistentvolumeclaims")).length === 0);
  const templates = JSON.stringify([await templateOf("kustomize-controller"), await templateOf("source-controller")]);
  expect(templates).not.toMatch(/platform|concurrent|sharding|65534|node-critical|feature-gates|artifacts-/i);
  expect(await world.repository.read(`${FOLDER}/kustomization.yaml`)).not.toMatch(/gotk-profiles|patch/);
  expect(await world.repository.files()).not.toContain(`${FOLDER}/gotk-profiles.yaml`);
  await world.expectClean();
});

extended.test("switched on again, a claim that stays Pending is named, and the next update carries on", async () => {
  await world.set({ ...PROFILES, timeout: "40s" });
  expect(await world.upFails()).toMatch(
    /\[claim-pending\] PersistentVolumeClaim\/flux-system\/artifacts-1gi-local.*"local" not found/,
  );
  await addVolume("second");
  await world.set({ timeout: "3m" });
  await world.up();
  await expectProfiles();
});

test("a destroy removes the shards, the claim and the file", async () => {
  await world.set({ destroy: { deleteGitFiles: true } });
  await world.up();
  await world.destroy();
  await world.expectNoFlux();
  await world.namespaceGone();
  expect((await world.repository.files()).filter((path) => path.startsWith(FOLDER))).toEqual([]);
  await world.expectApp();
});
