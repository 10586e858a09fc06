import { waitFor } from "../../sandbox";
import { extended } from "../support/extended";
import { api, expectRun, FOLDER, operations, PATH, programWith, World } from "../support/world";

const world = World.shared();
const kubectl = (...args: string[]) => world.cluster.kubectl("-n", "flux-system", ...args);

beforeAll(() => world.up());

async function patchHelmController(...operations: object[]): Promise<void> {
  const patch = JSON.stringify(operations);
  await kubectl("patch", "--field-manager=webhook", "deployment", "helm-controller", "--type=json", "-p", patch);
  await kubectl("rollout", "status", "deployment/helm-controller");
}

const CONTAINERS = "/spec/template/spec/containers";

extended.test("an appended container and an annotation that others set are not drift", async () => {
  await patchHelmController({ op: "add", path: `${CONTAINERS}/-`, value: { name: "mesh", image: "example.com/mesh" } });
  await kubectl("annotate", "--field-manager=cloud", "serviceaccount", "source-controller", "example.com/role=reader");
  await world.expectClean("--refresh");
});

extended.test("a container that a webhook puts before ours is not drift", async () => {
  await patchHelmController({
    op: "add",
    path: `${CONTAINERS}/0`,
    value: { name: "proxy", image: "example.com/proxy" },
  });
  await world.expectClean("--refresh");
  await patchHelmController({ op: "remove", path: `${CONTAINERS}/0` });
});

test("deleted and altered objects show in the preview with the reason, and are repaired with no commit", async () => {
  const head = await world.repository.head();
  const identity = await world.secretValue("identity");
  await kubectl("scale", "deployment", "kustomize-controller", "--replicas=0");
  await kubectl("delete", "deployment", "notification-controller");
  await kubectl("patch", "secret", "flux-system", "-p", '{"stringData": {"identity": "edited"}}');

  const preview = await world.preview();
  expect(preview).toContain("Deployment/flux-system/notification-controller is missing");
  expect(preview).toContain(
    "Deployment/flux-system/kustomize-controller was changed at spec.replicas by an unknown manager, from 1 to 0",
  );
  expect(preview).toContain(
    "Secret/flux-system/flux-system was changed at data.identity by kubectl-patch; the values are not shown",
  );
  expect(operations(preview).filter((row) => !/Command|ConfigMap/.test(row))).toEqual([
    "replace Deployment flux-notification-controller",
    "update Deployment flux-kustomize-controller",
    "update Secret flux-flux-system",
  ]);

  await world.up();
  expect(await world.secretValue("identity")).toBe(identity);
  expect((await world.get(api.deployment("notification-controller"))).status.availableReplicas).toBe(1);
  expect(await world.repository.head()).toBe(head);
  await world.expectClean();
});

extended.test("an edited CRD and a deleted one are repaired", async () => {
  const [edited, deleted] = ["buckets.source", "alerts.notification"].map((name) => `${name}.toolkit.fluxcd.io`);
  await kubectl("label", "--overwrite", "crd", edited!, "app.kubernetes.io/version=v0");
  await kubectl("delete", "crd", deleted!);
  const preview = await world.preview();
  expect(preview).toContain(`CustomResourceDefinition/${edited} was changed at metadata.labels`);
  expect(preview).toContain(`CustomResourceDefinition/${deleted} is missing`);
  await world.up();
  expect((await world.get(api.crd(edited!))).metadata.labels["app.kubernetes.io/version"]).toBe("v2.8.8");
  expect(await world.get(api.crd(deleted!))).toBeDefined();
  await world.expectClean();
});

extended.test("our files are restored when they are deleted or edited in Git", async () => {
  const [sync, kustomization] = [`${FOLDER}/gotk-sync.yaml`, `${FOLDER}/kustomization.yaml`];
  const original = await world.repository.read(sync);
  await world.repository.commit({ [sync]: original!.replace("10m0s", "9m0s"), [kustomization]: null });
  const preview = await world.preview();
  expect(preview).toContain(`${sync} differs in Git`);
  expect(preview).toContain(`${kustomization} is missing in Git`);
  await world.up();
  expect(await world.repository.read(sync)).toBe(original);
  await world.expectClean();
});

extended.test("somebody's later bad manifest is a warning, not a diff, and does not block a repair", async () => {
  await world.repository.commit({ [`${PATH}/notes.yaml`]: "just: notes\n" });
  await world.reconcile();
  expect(await world.preview("--expect-no-changes")).toMatch(
    /warning: Flux has applied main@\S+ but fails on the later main@/,
  );
  await kubectl("delete", "networkpolicy", "allow-scraping");
  expect(await world.up()).toContain("but fails on the later");
  await world.repository.commit({ [`${PATH}/notes.yaml`]: null });
  await world.reconcile();
});

test("a kubeconfig that becomes unknown replaces nothing", async () => {
  const before = `
    const made = new (require("@pulumi/command").local.Command)("cluster", { create: "echo somewhere" });`;
  const source = programWith({ ...world.args, kubeconfig: "UNKNOWN" }, { before });
  await world.stack.setSource(source.replace('"UNKNOWN"', "made.stdout"));
  expect(operations(await world.preview()).filter((row) => /^(replace|delete)/.test(row))).toEqual([]);
  await world.set({});
});

test("a pause that runs again on its own is resumed", async () => {
  await world.repository.commit({ "README.md": "Flux is now past our commit.\n" });
  await world.reconcile();
  const [urn] = /urn:pulumi:[^"]*::flux-commit/.exec(await world.stack.export())!;
  await world.up(`--replace=${urn}`);
  const annotations = await kubectl("get", "deployments,kustomizations", "-o", "jsonpath={..metadata.annotations}");
  expect(annotations).not.toContain("kustomize.toolkit.fluxcd.io/reconcile");
});

test("a newer Flux in Git is never reverted", async () => {
  const path = `${FOLDER}/gotk-components.yaml`;
  const original = (await world.repository.read(path))!;
  const renovated = await world.repository.commit({
    [path]: original.replace("# Flux Version: v2.8.8", "# Flux Version: v2.8.9"),
  });
  expect(await world.upFails()).toMatch(/\[newer-in-git\][^]*Set version to "v2.8.9"/);
  expect(await world.repository.head()).toBe(renovated);
  await world.repository.commit({ [path]: original });
});

test("after the push key is revoked, a preview fails, and one with a refresh shows the repair", async () => {
  const key = (await world.repository.deployKeys()).find(({ readOnly }) => !readOnly)!;
  await world.repository.removeDeployKey(key.id);
  expect(expectRun(await world.stack.preview("--expect-no-changes"), false)).toContain("[key-rejected]");
  expect(await world.preview("--refresh")).toMatch(/flux-push-deploy-key-1 create/);
  await world.up("--refresh");
  await world.expectClean();
});

extended.test("after the sync key is deleted, up fails and names `up --refresh`, which restores the key", async () => {
  const key = (await world.repository.deployKeys()).find(({ readOnly }) => readOnly)!;
  await world.repository.removeDeployKey(key.id);
  await kubectl(
    "annotate",
    "--overwrite",
    "--field-manager=test",
    "gitrepository/flux-system",
    "reconcile.fluxcd.io/requestedAt=now",
  );
  await waitFor("the fetch to fail", async () =>
    JSON.stringify((await world.get(api.source())).status).includes("unable to authenticate"),
  );
  expect(expectRun(await world.stack.preview("--expect-no-changes"), false)).toMatch(
    /To be repaired:\s+GitRepository.*unable to authenticate/,
  );
  await world.set({ timeout: "6s" });
  expect(await world.upFails()).toMatch(/key-rejected\][^]*`pulumi up --refresh` restores it/);
  await world.set({ timeout: "3m" });
  await world.up("--refresh");
  await world.expectClean();
});

extended.test("a cluster that was wiped of Flux is restored, with no commit", async () => {
  const head = await world.repository.head();
  expectRun(await world.sandbox.flux(["uninstall", "--silent"]), true);
  await world.up();
  expect(await world.repository.head()).toBe(head);
  await world.expectClean();
});

test("another stack is refused until it consents, and the old owner's destroy then leaves Flux alone", async () => {
  const other = await world.sandbox.program(programWith(world.args), { name: "other" });
  expect(expectRun(await other.up(), false)).toMatch(
    /\[other-owner\] this Flux belongs to the stack organization\/program\/stack-1/,
  );
  const pods = await world.pods();
  await other.setSource(programWith({ ...world.args, allow: ["other-owner"] }));
  expectRun(await other.up(), true);
  await world.destroy();
  expect(await world.pods()).toEqual(pods);

  world.stack = other;
  await world.expectClean();
  await world.destroy();
  await world.expectNoFlux();
  await world.expectApp();
});
