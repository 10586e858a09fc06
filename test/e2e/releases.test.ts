import { waitFor } from "../../sandbox";
import { highestTags, isRange } from "../../src/flux/model/semver";
import { extended } from "../support/extended";
import { newPgpKey } from "../support/gpg";
import { expectRefusalToDropApp, GIT_REFERENCES, ociReferences } from "../support/references";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { api, APP, configMap, FOLDER, PATH, TWO_CONTROLLERS, World } from "../support/world";

const registry = sharedRegistry();
const world = World.shared();

beforeAll(async () => {
  await world.set(TWO_CONTROLLERS);
  await world.up();
});

describe("a running install", () => {
  test("moves from Git to an artifact of the same repository, with Flux's folder in it", async () => {
    const pods = await world.pods();
    const paths = await world.repository.files();
    const files = await Promise.all(paths.map(async (path) => [path, await world.repository.read(path)]));
    const digest = await registry.push("fleet:mirror", Object.fromEntries(files));
    await world.set({ git: undefined, github: undefined, oci: { ...ociAccess(registry, "basic"), tag: "mirror" } });
    expect(await world.up()).toContain(`The artifact holds Flux's manifests in ${FOLDER}`);
    expect([await world.applied(), await world.pods()]).toEqual([`mirror@${digest}`, pods]);
  });

  test("moves to an artifact without Flux's folder, and keeps running", async () => {
    const pods = await world.pods();
    await registry.push("fleet:apps", { [`${PATH}/shop.yaml`]: APP });
    await world.set({ oci: { ...world.args.oci, tag: "apps" } });
    await world.up();
    expect(await world.pods()).toEqual(pods);
    expect([await world.get(api.source()), await world.get(api.secret())]).toEqual([undefined, undefined]);
    expect(await world.repository.deployKeys()).toEqual([]);
    await world.expectClean();
  });

  test.each(ociReferences(registry))("is refused a release that drops a workload, by %s", (_, release) =>
    expectRefusalToDropApp(world, release),
  );

  test("moves back to Git, where Flux manages itself again", async () => {
    const pods = await world.pods();
    await world.set({ ...world.viaGitHub(), oci: undefined });
    await world.up();
    expect(await world.pods()).toEqual(pods);
    expect(await world.get(api.ociSource)).toBeUndefined();
    const { labels } = (await world.get(api.deployment("source-controller"))).metadata;
    expect(labels["kustomize.toolkit.fluxcd.io/reconcile"]).toBeUndefined();
    await world.expectClean();
  });
});

describe("a move to a tag", () => {
  const patch = '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--concurrent=7"}]';
  const patches = [{ patch, target: { kind: "Deployment", name: "kustomize-controller" } }];
  const RELEASE = "/api/v1/namespaces/default/configmaps/release";
  const release = (name: string) => ({ [`${PATH}/release.yaml`]: `${configMap("release")}data:\n  name: ${name}\n` });
  let pods: string[];
  let head: string;

  beforeAll(async () => {
    const path = `${FOLDER}/kustomization.yaml`;
    const kustomization = `${await world.repository.read(path)}patches: ${JSON.stringify(patches)}\n`;
    await world.repository.tag("v1.0.0", await world.repository.commit({ ...release("old"), [path]: kustomization }));
    await world.repository.tag("v1.1.0", await world.repository.commit(release("new")), "Annotated");
    await world.reconcile();
    await world.up();
    head = await world.repository.commit(release("unreleased"));
    pods = await world.pods();
  });

  test("names a tag that does not exist, and leaves Flux on its branch", async () => {
    await world.set({ sync: { ref: { tag: "v9.9.9" } }, timeout: "5s" });
    expect(await world.upFails()).toMatch(/\[missing-tag\].*tag v9\.9\.9/);
    expect((await world.get(api.source())).spec.ref).toEqual({ branch: "main" });
  });

  test("is refused while a patch is only in Git", async () => {
    await world.set({ sync: { ref: { tag: "v1.1.0" } }, timeout: "3m" });
    expect(await world.upFails()).toMatch(/\[patches-in-git\][^]*kustomize-controller .*args\[--concurrent\]/);
  });

  test("rolls out a tag that exists, with read-only keys, no commit and no restart", async () => {
    await world.set({ patches });
    await world.up();
    expect((await world.get(RELEASE)).data.name).toBe("new");
    expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
    expect((await world.repository.deployKeys()).map((key) => key.readOnly)).toEqual([true, true]);
    await world.expectClean();
  });

  test("rolls back, and the copies in the tag do not undo that", async () => {
    await world.set({ sync: { ref: { tag: "v1.0.0" } } });
    expect(await world.up()).toContain("Lifted the guard");
    const { commit, revision } = await world.stack.outputs();
    expect(revision).toBe(`v1.0.0@sha1:${commit}`);
    expect((await world.sandbox.flux(["reconcile", "kustomization", "flux-system", "--with-source"])).ok).toBe(true);
    await world.expectSynced();
    expect((await world.get(RELEASE)).data.name).toBe("old");
    expect([await world.repository.head(), await world.pods()]).toEqual([head, pods]);
  });

  test("goes back to the branch, where Flux manages itself again", async () => {
    await world.set({ sync: undefined });
    await world.up();
    expect([(await world.get(RELEASE)).data.name, await world.pods()]).toEqual(["unreleased", pods]);
    await world.cluster.kubectl("delete", "networkpolicy", "allow-egress", "-n", "flux-system");
    expect((await world.sandbox.flux(["reconcile", "kustomization", "flux-system"])).ok).toBe(true);
    expect(await world.cluster.kubectl("get", "networkpolicies", "-n", "flux-system")).toContain("allow-egress");
  });

  test("follows the highest tag of a range", async () => {
    await world.set({ sync: { ref: { semver: "1.x" } } });
    await world.up();
    expect(await world.applied()).toMatch(/^v1\.1\.0@/);
  });
});

test("the cluster follows a newer tag and not the branch, and that is no drift", async () => {
  const tagged = await world.repository.commit({ [`${PATH}/tagged.yaml`]: configMap("tagged") });
  await world.repository.commit({ [`${PATH}/untagged.yaml`]: configMap("untagged") });
  await world.repository.tag("v1.2.0", tagged);
  await world.expectClean();
  await world.reconcile(tagged);
  expect(await world.applied()).toBe(`v1.2.0@sha1:${tagged}`);
  expect(await world.get("/api/v1/namespaces/default/configmaps/untagged")).toBeUndefined();
  await world.expectClean();
});

extended.test("source-controller picks the tag that we pick", async () => {
  const tags =
    "v0.0.3 0.0.4 v0.2.1 v0.3.0-rc.1 v1.0.0 v1.2.0-alpha v1.2.0-alpha.2 v1.2.0-alpha.10 v1.2.0 v1.2.9+build.5 v1.10.0 v1.11 v2.0.0-rc.1 v2.0.0-rc.01 v3 v03.1.0 v4.0.0 v4.1.0-0 release-5.0.0 latest".split(
      " ",
    );
  const ranges = [
    ...["*", "x", "1.x", "1", "1.2", "1.2.x", "v1.2.0", "=1.2.9", "2.x", "3.x", "0.x", "0.0.x", "1.x.x", "*-0"],
    ...["~1.2", "~1", "~>1.2.0", "~0.0.0", "~0", "^1.2", "^0.2", "^0.0.3", "^0.0", "^0", "^*", "^1.2.0-alpha"],
    ...[">1", ">1.2", ">=1.0.0", ">=1.0.0-0", "<2", "<2.0.0-0", "<=1.2", "<=1", "<1.2.0-alpha.10", "=>1", "=<1.2.0"],
    ...["!=4.0.0", "!=4.x", "!=4.0.x", ">=1.0 <1.10", ">=1.0, <1.10", ">= 1.2.0-0 < 1.2.0", ">=2.0.0-0 <3"],
    ...["1.0 - 1.2", "0.x || 1.2.x", "2.x-0", ">9", "latest", "1.x ||", "1.2.3.4", ">>1"],
  ];
  const repository = await world.git.createRepository("tags", { files: { "a.txt": "a" } });
  for (const tag of tags) await repository.tag(tag);
  const { username, token } = world.git;
  const metadata = (name: string) => ({ name, namespace: "default" });
  const items = [
    { apiVersion: "v1", kind: "Secret", metadata: metadata("login"), stringData: { username, password: token } },
    ...ranges.map((semver, index) => ({
      apiVersion: "source.toolkit.fluxcd.io/v1",
      kind: "GitRepository",
      metadata: metadata(`range-${index}`),
      spec: { url: repository.httpUrl, ref: { semver }, interval: "1h", secretRef: { name: "login" } },
    })),
  ];
  for (const item of items) await world.cluster.apply(item);

  const theirs: Record<string, string> = {};
  for (const [index, range] of ranges.entries()) {
    theirs[range] = await waitFor(`a verdict on ${range}`, async () => {
      const { status } = await world.get(api.source(`range-${index}`).replace("flux-system", "default"));
      const verdict = /no match found|semver parse error/.exec(JSON.stringify(status.conditions ?? []))?.[0];
      return status.artifact?.revision.split("@")[0] ?? verdict;
    });
  }
  await world.cluster.kubectl("delete", "gitrepositories", "-n", "default", "--all", "--wait=false");
  const ours = (range: string) =>
    isRange(range) ? (highestTags(tags, range)[0] ?? "no match found") : "semver parse error";
  expect(Object.fromEntries(ranges.map((range) => [range, ours(range)]))).toEqual(theirs);
});

test.each(GIT_REFERENCES)("a release that drops a workload is refused, by %s", (_, release) =>
  expectRefusalToDropApp(world, release),
);

describe("with sync.verify", () => {
  const upWithNewKey = async () => {
    const { secretKey, publicKey } = await newPgpKey();
    const git = { ...world.args.git, signing: { gpgKeyRing: secretKey } };
    await world.set({ git, sync: { verify: { publicKeys: [publicKey] } } });
    await world.up();
    const { status } = await world.get(api.source());
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: "SourceVerified", status: "True" }));
    return world.applied();
  };

  test("a new key leaves a tip that it has signed", async () => {
    await world.repository.commit({ [`${PATH}/shop.yaml`]: APP });
    const first = await upWithNewKey();
    const second = await upWithNewKey();
    expect(second).not.toBe(first);
    expect(second).toBe(`main@sha1:${await world.repository.head()}`);
  });

  extended.test("an unsigned commit is refused by Flux and named by us", async () => {
    const signed = await world.applied();
    const unsigned = await world.repository.commit({ [`${PATH}/unsigned.yaml`]: configMap("unsigned") });
    expect((await world.sandbox.flux(["reconcile", "source", "git", "flux-system", "--timeout=10s"])).ok).toBe(false);
    expect(await world.upFails()).toMatch(new RegExp(`\\[verification-failed\\][^\\n]*${unsigned}`));
    expect(await world.applied()).toBe(signed);
  });
});

test("a destroy leaves the workload", async () => {
  await world.destroy();
  await world.expectNoFlux();
  await world.expectApp();
});
