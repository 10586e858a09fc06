import { ociAccess, sharedRegistry, upAndTag } from "../support/release-sources";
import { api, APP, configMap, PATH, World } from "../support/world";

const registry = sharedRegistry();

/** Publishes a release, points the arguments at it, and returns the `up` that applies it and gives its revision. */
type Release = (world: World, version: string, hasApp: boolean) => Promise<() => Promise<string>>;

const marker = (version: string) => `${configMap("release")}data:\n  version: v${version}\n`;
const range = (version: string) => version.replace(/\d+$/, "x");

const inGit =
  (ref: (version: string) => object, message?: string): Release =>
  async (world, version, hasApp) => {
    const files = { [`${PATH}/release.yaml`]: marker(version), [`${PATH}/shop.yaml`]: hasApp ? APP : null };
    await world.repository.commit(files);
    await world.set({ sync: { ref: ref(version) } });
    return () => upAndTag(world, `v${version}`, message);
  };

const inRegistry =
  (host: "open" | "basic" | "bearer", ref: (version: string, digest: string) => object): Release =>
  async (world, version, hasApp) => {
    const files = { [`${PATH}/release.yaml`]: marker(version), ...(hasApp && { [`${PATH}/shop.yaml`]: APP }) };
    const digest = await registry.push(`fleet:v${version}`, files);
    const oci = { ...ociAccess(registry, host), ...ref(version, digest) };
    await world.set({ git: undefined, github: undefined, oci });
    return async () => {
      await world.up();
      return "digest" in oci ? digest : `v${version}@${digest}`;
    };
  };

describe.each<[string, Release]>([
  ["a Git tag", inGit((version) => ({ tag: `v${version}` }))],
  ["a range of annotated Git tags", inGit((version) => ({ semver: range(version) }), "A release")],
  ["an OCI tag, with a bearer login", inRegistry("bearer", (version) => ({ tag: `v${version}` }))],
  ["a range of OCI tags, with a basic login", inRegistry("basic", (version) => ({ semver: range(version) }))],
  ["an OCI digest, over plain HTTP", inRegistry("open", (_, digest) => ({ digest }))],
])("%s", (_, release) => {
  const world = World.shared();

  async function apply(version: string): Promise<void> {
    const revision = await (await release(world, version, true))();
    expect([await world.applied(), (await world.stack.outputs()).revision]).toEqual([revision, revision]);
    expect((await world.get("/api/v1/namespaces/default/configmaps/release")).data.version).toBe(`v${version}`);
    await world.expectClean();
  }

  test("bootstraps, and previews clean", () => apply("1.0.0"));

  test("moves to a newer release", () => apply("1.1.0"));

  test("refuses a release that drops a workload", async () => {
    const [args, applied] = [world.args, await world.applied()];
    await release(world, "2.0.0", false);
    const head = await world.repository.head();
    expect(await world.upFails()).toMatch(/\[prune\][^]*Deployment\/shop\/shop/);
    expect([await world.applied(), await world.repository.head()]).toEqual([applied, head]);
    await world.set(args);
  });

  test("repairs a deleted source", async () => {
    const [source, applied] = [world.args.oci ? api.ociSource : api.source(), await world.applied()];
    const { kind, metadata } = await world.get(source);
    await world.cluster.kubectl("delete", "-n", "flux-system", `${kind}/flux-system`);
    await world.up();
    expect((await world.get(source)).metadata.uid).not.toBe(metadata.uid);
    expect(await world.applied()).toBe(applied);
  });

  test("is destroyed, and leaves the workload", async () => {
    await world.destroy();
    await world.expectNoFlux();
    await world.namespaceGone();
    await world.expectApp();
  });
});
