import { gzipSync } from "node:zlib";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { startProxy } from "../../sandbox";
import { filesOf, findArtifact } from "../../src/flux/sources/oci/artifact";
import { ociSource } from "../../src/flux/sources/oci/source";
import { unpackLayer } from "../../src/oci/layer";
import { locationOf, Registry, type RegistryAccess } from "../../src/oci/registry";
import { ociAccess, sharedRegistry } from "../support/release-sources";

const server = sharedRegistry();
const digests: Record<string, string> = {};

beforeAll(async () => {
  for (const tag of ["v1.0.0", "v1.10.0", "v1.9.0", "v2.0.0-rc.1"])
    digests[tag] = await server.push(`fleet:${tag}`, { "apps/tag.yaml": tag });
});

async function pull(access: RegistryAccess, ref: object = { tag: "v1.0.0" }) {
  const registry = new Registry(access);
  const artifact = await findArtifact(registry, ref);
  const files = artifact && (await filesOf(registry, access.url, artifact));
  return { revision: artifact?.revision, text: (await files?.bytes("apps/tag.yaml"))?.toString() };
}

const refusal = (code: string, remedy = "") => ({ problem: { code, remedy: expect.stringContaining(remedy) } });

test.each(["open", "basic", "bearer"] as const)("pulls what flux has pushed, from the %s host", async (host) => {
  expect(await pull(ociAccess(server, host))).toEqual({ revision: `v1.0.0@${digests["v1.0.0"]}`, text: "v1.0.0" });
});

test("an artifact holds a folder whose files flux has left out", async () => {
  await server.push("bare:v1", { "apps/logo.png": "" });
  const access = { ...ociAccess(server, "open"), url: `oci://${server.hosts.open}/bare` };
  const registry = new Registry(access);
  const files = await filesOf(registry, access.url, (await findArtifact(registry, { tag: "v1" }))!);
  expect([await files.list(""), await files.list("apps")]).toMatchObject([[{ path: "apps", kind: "folder" }], []]);
});

test("a redirect to another host never gets the login", async () => {
  server.storageRequests.length = 0;
  for (const host of ["basic", "bearer"] as const) await pull(ociAccess(server, host));
  expect(server.storageRequests.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
});

test("resolves a range and a digest, and finds nothing for a reference that matches nothing", async () => {
  const access = ociAccess(server, "bearer");
  expect((await pull(access, { semver: ">=1" })).revision).toBe(`v1.10.0@${digests["v1.10.0"]}`);
  expect(await pull(access, { digest: digests["v1.9.0"] })).toEqual({ revision: digests["v1.9.0"], text: "v1.9.0" });
  for (const ref of [{ tag: "v9" }, { semver: "3.x" }, { digest: `sha256:${"0".repeat(64)}` }])
    expect((await pull(access, ref)).revision).toBeUndefined();
});

test("names a refused login, an untrusted certificate and a registry without TLS", async () => {
  for (const host of ["basic", "bearer"] as const) {
    for (const password of ["wrong", undefined])
      await expect(pull({ ...ociAccess(server, host), password })).rejects.toMatchObject(
        refusal("credentials-rejected"),
      );
  }
  await expect(pull({ ...ociAccess(server, "basic"), caCertificate: undefined })).rejects.toMatchObject(
    refusal("certificate", "oci.caCertificate"),
  );
  await expect(pull({ ...ociAccess(server, "open"), insecure: false })).rejects.toMatchObject(
    refusal("registry-unreachable", "oci.insecure"),
  );
});

test("pulls through a proxy", async () => {
  const proxy = await startProxy();
  const url = `oci://${server.hosts.bearer.replace(/.*:/, "registry.sandbox.test:")}/fleet`;
  try {
    expect((await pull({ ...ociAccess(server, "bearer"), url, proxy: proxy.url })).text).toBe("v1.0.0");
  } finally {
    await proxy.stop();
  }
});

test("retries failed handshakes, 429 and 5xx", async () => {
  server.faults.resetConnections(1);
  server.faults.httpStatus(429, 1);
  server.faults.httpStatus(503, 1);
  const access = { registry: ociAccess(server, "bearer"), ref: { tag: "v1.0.0" }, onlyClusterLogsIn: false };
  const report = jest.fn();
  const source = ociSource({ kind: "OCIRepository", ...access }, { deadline: Infinity, report });
  expect(await source.resolve(undefined as never, "")).toBe(`v1.0.0@${digests["v1.0.0"]}`);
  expect(server.faults.pending()).toBe(0);
  expect(report.mock.calls.join("\n")).toMatch(/cannot reach the registry[^]*HTTP 429[^]*HTTP 503/);
});

test("spells out Docker Hub's short names", () => {
  expect(locationOf("oci://docker.io/fleet")).toEqual({ host: "index.docker.io", repository: "library/fleet" });
});

describe("a layer", () => {
  async function layerOf(
    entries: [header: { name: string; type?: "symlink" | "directory"; linkname?: string }, Buffer?][],
  ) {
    const tar = pack();
    const bytes = buffer(tar);
    for (const [header, content] of entries) tar.entry(header, content ?? Buffer.alloc(0));
    tar.finalize();
    return gzipSync(await bytes, { level: 1 });
  }
  const unpack = async (layer: Buffer | Promise<Buffer>) => unpackLayer(await layer, "oci://registry/fleet");

  test("gives its files and folders, and no symlinks", async () => {
    const layer = layerOf([
      [{ name: "./a/b.yaml" }],
      [{ name: "c", type: "symlink", linkname: "a" }],
      [{ name: "./d/", type: "directory" }],
    ]);
    expect([...(await unpack(layer)).keys()]).toEqual(["a/b.yaml", "d"]);
  });

  test("is refused if it is no gzipped tar, or has a path that leaves it", async () => {
    for (const layer of [
      Buffer.from("kind: ConfigMap"),
      layerOf([[{ name: "a/../../b" }]]),
      layerOf([[{ name: "/b" }]]),
    ])
      await expect(unpack(layer)).rejects.toMatchObject(refusal("bad-artifact"));
  });

  test("is refused past the limits of size and entries", async () => {
    const many = layerOf(Array.from({ length: 50_001 }, (_, index) => [{ name: `${index}` }]));
    for (const layer of [many, layerOf([[{ name: "a" }, Buffer.alloc(128 * 2 ** 20)]])])
      await expect(unpack(layer)).rejects.toMatchObject(refusal("too-large"));
  });
});
