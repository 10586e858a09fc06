import type { OciRegistry } from "../../sandbox";
import { ociAccess } from "./release-sources";
import { APP, configMap, PATH, type World } from "./world";

/** Publishes a release, points the arguments at it, and returns its revision. */
type Release = (world: World, version: string, hasApp: boolean) => Promise<string>;

const marker = (version: string) => `${configMap("release")}data:\n  version: v${version}\n`;
const range = (version: string) => version.replace(/\d+$/, "x");

const inGit =
  (ref: (version: string) => object, message?: string): Release =>
  async (world, version, hasApp) => {
    const files = { [`${PATH}/release.yaml`]: marker(version), [`${PATH}/shop.yaml`]: hasApp ? APP : null };
    const commit = await world.repository.commit(files);
    await world.repository.tag(`v${version}`, commit, message);
    await world.set({ sync: { ref: ref(version) } });
    return `v${version}@sha1:${commit}`;
  };

const inRegistry =
  (
    registry: OciRegistry,
    host: "open" | "basic" | "bearer",
    ref: (version: string, digest: string) => object,
  ): Release =>
  async (world, version, hasApp) => {
    const files = { [`${PATH}/release.yaml`]: marker(version), ...(hasApp && { [`${PATH}/shop.yaml`]: APP }) };
    const digest = await registry.push(`fleet:v${version}`, files);
    const oci = { ...ociAccess(registry, host), ...ref(version, digest) };
    await world.set({ git: undefined, github: undefined, oci });
    return "digest" in oci ? digest : `v${version}@${digest}`;
  };

export const GIT_REFERENCES: [string, Release][] = [
  ["a Git tag", inGit((version) => ({ tag: `v${version}` }))],
  ["a range of annotated Git tags", inGit((version) => ({ semver: range(version) }), "A release")],
];

export const ociReferences = (registry: OciRegistry): [string, Release][] => [
  ["an OCI tag, with a bearer login", inRegistry(registry, "bearer", (version) => ({ tag: `v${version}` }))],
  ["a range of OCI tags, with a basic login", inRegistry(registry, "basic", (version) => ({ semver: range(version) }))],
  ["an OCI digest, over plain HTTP", inRegistry(registry, "open", (_, digest) => ({ digest }))],
];

let major = 1;

export async function expectRefusalToDropApp(world: World, release: Release): Promise<void> {
  const [args, applied] = [world.args, await world.applied()];
  await release(world, `${++major}.0.0`, false);
  const head = await world.repository.head();
  expect(await world.upFails()).toMatch(/\[prune\][^]*Deployment\/shop\/shop/);
  expect([await world.applied(), await world.repository.head()]).toEqual([applied, head]);
  world.args = args;
  await world.set({});
}
