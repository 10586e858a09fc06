import { posix } from "node:path";
import { type Files, waitFor } from "../../sandbox";
import { childKustomization } from "../support/child-kustomization";
import { api, configMap, expectRun, PATH, World } from "../support/world";

const deletion = (name: string) => JSON.stringify(`$patch: delete\n${configMap(name)}`);
const listing = (text = "") => `resources: [app.yaml, other.yaml]\n${text}\n`;
const listed = (name: string) => ({ "other.yaml": configMap(`${name}-other`), "kustomization.yaml": listing() });

/** Each child applies a ConfigMap of its own name from app.yaml. Paths start in the child's folder. */
const CHILDREN: Record<string, { spec?: object; before?: Files; change?: Files; ignore?: string; prunes: boolean }> = {
  submodule: { change: { "app.yaml": null, "": { submodule: "1".repeat(40) } }, prunes: true },
  sparse: {
    spec: { sourceRef: { kind: "GitRepository", name: "sparse" } },
    before: { "app/other.yaml": configMap("sparse-other") },
    prunes: true,
  },
  "hidden-files": { ignore: "/hidden-files/*.yaml", prunes: true },
  "hidden-folder": { ignore: "/hidden-folder/", prunes: false },
  "only-a-readme": { change: { "app.yaml": null, "README.md": "Gone\n" }, ignore: "*.md", prunes: true },
  "last-stars": { ignore: "/last-stars/*/**", prunes: true },
  "stars-in-a-name": { ignore: "stars-in-a-name/**.yaml", prunes: false },
  "exclamation-mark": { ignore: "/exclamation-mark/[!a]pp.yaml", prunes: true },
  "capital-patches": {
    before: listed("capital-patches"),
    change: { "kustomization.yaml": listing(`Patches: [{Patch: ${deletion("capital-patches")}}]`) },
    prunes: true,
  },
  "capital-resources": { change: { "kustomization.yaml": "Resources: [app.yaml]\n" }, prunes: false },
  "numeric-tag": {
    before: listed("numeric-tag"),
    change: { "kustomization.yaml": listing("images: [{name: web, newTag: 1.25}]") },
    prunes: false,
  },
  "unknown-key": {
    before: listed("unknown-key"),
    change: { "kustomization.yaml": "resources: [other.yaml]\nowner: shop\n" },
    prunes: true,
  },
};

const children = Object.entries(CHILDREN);
const inFolder = (name: string, files: Files = {}) =>
  Object.entries(files).map(([path, text]) => [posix.join(name, path), text] as [string, string]);

const world = World.shared(
  Object.fromEntries(
    children.flatMap(([name, { spec, before }]) => [
      [`${PATH}/${name}.yaml`, childKustomization(name, spec)],
      ...inFolder(name, { "app.yaml": configMap(name), ...before }),
    ]),
  ),
);

/** Without a slash at its end, a sparse folder also brings the file app.yaml beside it. */
const sparseSource = (folder: string) => ({
  [`${PATH}/sparse-source.yaml`]: JSON.stringify({
    apiVersion: "source.toolkit.fluxcd.io/v1",
    kind: "GitRepository",
    metadata: { name: "sparse", namespace: "flux-system" },
    spec: {
      interval: "1h",
      url: world.repository.sshUrl,
      secretRef: { name: "flux-system" },
      ref: { branch: "main" },
      sparseCheckout: [folder],
    },
  }),
});

const configMaps = async (): Promise<string[]> =>
  (await world.get("/api/v1/namespaces/default/configmaps")).items.map(({ metadata }: any) => metadata.name);

test("the refusal of a branch lists what Flux deletes when it gets the same files", async () => {
  await world.repository.commit(sparseSource("sparse/app"));
  await world.set({ waitFor: children.map(([name]) => ({ kind: "Kustomization", name })) });
  await world.up();
  const applied = await configMaps();

  const change = {
    ...Object.fromEntries(children.flatMap(([name, { change }]) => inFolder(name, change))),
    ...sparseSource("sparse/app/"),
    ".sourceignore": children.flatMap(([, { ignore }]) => ignore ?? []).join("\n"),
  };
  await world.repository.git(["branch", "next", "main"]);
  await world.repository.commit(change, { branch: "next" });
  await world.set({ branch: "next" });
  const refusal = expectRun(await world.stack.preview(), false);

  const revision = await world.repository.commit(change, { branch: "main" });
  await world.reconcile(revision);
  for (const [name] of children) {
    await waitFor(`${name} to try ${revision}`, async () => {
      const { status } = await world.get(api.root(name));
      const { message } = status.conditions.find(({ type }: any) => type === "Ready");
      return status.lastAppliedRevision.endsWith(revision) || message.includes("path not found");
    });
  }
  const left = await configMaps();
  const deleted = applied.filter((name) => !left.includes(name));

  expect(deleted).toEqual(children.flatMap(([name, { prunes }]) => (prunes ? [name] : [])).sort());
  const named = (pattern: RegExp) => [...new Set([...refusal.matchAll(pattern)].map(([, name]) => name))].sort();
  expect(named(/ConfigMap\/default\/([\w-]+)/g)).toEqual(deleted);
  expect(named(/Kustomization\/flux-system\/([\w-]+)/g)).toEqual(deleted);
});
