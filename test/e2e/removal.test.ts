import { dirname } from "node:path/posix";
import { api, APP, PATH, World } from "../support/world";

const world = World.shared();
const names = async (kind: string) =>
  (await world.cluster.kubectl("get", kind, "-n", "flux-system", "-o", "jsonpath={.items[*].metadata.name}")).split(
    " ",
  );
const toBeRemoved = (output: string) =>
  /To be removed:\n((?: +[A-Z]\w+\/\S+\n)+)/.exec(output)?.[1]!.trim().split(/\s+/);
const POLICIES = ["allow-egress", "allow-scraping", "allow-webhooks"];

beforeAll(async () => {
  await world.set({ components: ["source-controller", "kustomize-controller"], destroy: { deleteGitFiles: true } });
  await world.up();
});

test("copies of our objects outlive a rotation, and the preview names what is removed", async () => {
  const policy = "/apis/networking.k8s.io/v1/namespaces/flux-system/networkpolicies/allow-scraping";
  for (const path of [api.secret(), policy]) {
    const { metadata, ...body } = await world.get(path);
    const { namespace, labels, annotations } = metadata;
    await world.cluster.create(dirname(path), { ...body, metadata: { name: "copy", namespace, labels, annotations } });
  }
  await world.set({ keyGeneration: 2, networkPolicy: false });
  expect(toBeRemoved(await world.preview())).toEqual(POLICIES.map((name) => `NetworkPolicy/flux-system/${name}`));

  await world.up();
  expect([await names("secrets"), await names("networkpolicies")]).toEqual([["copy", "flux-system"], ["copy"]]);
});

test("a renamed Secret stays through a rollout that fails, and goes after the sync gate", async () => {
  const undo = world.cluster.faults.unpullableImage("mirror.example.com");
  await world.set({ secretName: "git", registry: "mirror.example.com/fluxcd", timeout: "20s" });
  const output = await world.upFails().finally(undo);
  expect(output).toContain("Waiting for the controllers");
  expect(output).toMatch(/Diagnostics:[^]*running "controllers-gate":\n +\[image-pull\]/);
  expect(output.match(/Next: /g)).toHaveLength(1);
  expect(output).toContain("Manual: docs/troubleshooting.md");
  expect(await names("secrets")).toEqual(["copy", "flux-bootstrap-guard", "flux-system", "git"]);

  await world.set({ registry: undefined, timeout: "3m" });
  expect(toBeRemoved(await world.up())).toEqual(["Secret/flux-system/flux-system"]);
  expect(await names("secrets")).toEqual(["copy", "git"]);
  await world.expectClean();
});

test("after a change of path that failed, destroy deletes our files from both folders, and leaves the copies", async () => {
  await world.repository.commit({ "clusters/eu/shop.yaml": APP });
  const undo = world.cluster.faults.unpullableImage("mirror.example.com");
  await world.set({
    path: "clusters/eu",
    allow: ["path-change"],
    registry: "mirror.example.com/fluxcd",
    timeout: "20s",
  });
  expect(await world.upFails().finally(undo)).toContain("[image-pull]");
  expect((await world.get(api.root())).spec.path).toBe(`./${PATH}`);
  expect(await world.repository.files()).toContain("clusters/eu/flux-system/gotk-sync.yaml");

  await world.destroy();
  expect((await world.repository.files()).sort()).toEqual(["clusters/eu/shop.yaml", `${PATH}/shop.yaml`]);
  expect([await names("secrets"), await names("networkpolicies")]).toEqual([["copy"], ["copy"]]);
  await world.expectApp();
});
