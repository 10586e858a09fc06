import { waitFor } from "../../sandbox";
import { highestTags, isRange } from "../../src/flux/model/semver";
import { extended } from "../support/extended";
import { newPgpKey } from "../support/gpg";
import { expectRefusalToDropApp, GIT_REFERENCES, ociReferences } from "../support/references";
import { ociAccess, sharedRegistry, upAndTag } from "../support/release-sources";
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

test("a running Flux stays on its branch until a tag holds our files, and the next update carries on", async () => {
  await world.repository.tag("v1.0.0");
  await world.set({ sync: { ref: { semver: "1.x" } }, timeout: "15s" });
  const output = await world.upFails();
  const commit = (await world.repository.head())!;
  expect(output).toContain(`[awaiting-tag] tag commit ${commit} as a version in 1.x above v1.0.0`);

  // Our commit on the branch names the range, so Flux would switch itself to v1.0.0 and back.
  await world.reconcile();
  expect((await world.get(api.source())).spec.ref).toEqual({ branch: "main" });

  await world.repository.tag("v1.1.0", commit);
  await world.set({ timeout: "3m" });
  await world.up();
  expect(await world.applied()).toBe(`v1.1.0@sha1:${commit}`);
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

extended.test("Flux verifies our signed commit, and an unsigned one is refused by Flux and named by us", async () => {
  const { secretKey, publicKey } = await newPgpKey();
  const git = { ...world.args.git, signing: { gpgKeyRing: secretKey } };
  await world.set({ git, sync: { ref: { semver: "1.x" }, verify: { publicKeys: [publicKey] } } });
  const signed = await upAndTag(world, "v1.3.0");
  const { status } = await world.get(api.source());
  expect(status.conditions).toContainEqual(expect.objectContaining({ type: "SourceVerified", status: "True" }));
  await world.expectClean();

  const unsigned = await world.repository.commit({ [`${PATH}/unsigned.yaml`]: configMap("unsigned") });
  await world.repository.tag("v1.4.0", unsigned);
  expect((await world.sandbox.flux(["reconcile", "source", "git", "flux-system", "--timeout=10s"])).ok).toBe(false);
  expect(await world.upFails()).toMatch(new RegExp(`\\[verification-failed\\][^\\n]*${unsigned}`));
  expect(await world.applied()).toBe(signed);
});

test.each(GIT_REFERENCES)("a release that drops a workload is refused, by %s", (_, release) =>
  expectRefusalToDropApp(world, release),
);

test("a destroy leaves the workload", async () => {
  await world.destroy();
  await world.expectNoFlux();
  await world.expectApp();
});
