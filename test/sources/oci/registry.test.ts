import type { RequestListener } from "node:http";
import { gzipSync } from "node:zlib";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { startProxy } from "../../../sandbox";
import { relay } from "../../../sandbox/host/http";
import { artifactOpener } from "../../../src/flux/build/artifact";
import { filesOf, findArtifact } from "../../../src/sources/oci/artifact";
import { ociSource } from "../../../src/sources/oci/source";
import { unpackLayer } from "../../../src/sources/oci/registry/layer";
import { locationOf } from "../../../src/sources/oci/registry/location";
import { Registry, type RegistryAccess } from "../../../src/sources/oci/registry/registry";
import { ociAccess, sharedRegistry } from "../../support/release-sources";
import { archiveOf } from "../../support/releases";
import { serve, serverCertificate } from "../../support/servers";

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
  const source = ociSource(access, { deadline: Infinity, report, addSecrets: jest.fn() });
  expect(await source.resolve(undefined as never, "")).toBe(`v1.0.0@${digests["v1.0.0"]}`);
  expect(server.faults.pending()).toBe(0);
  expect(report.mock.calls.join("\n")).toMatch(/cannot reach the registry[^]*HTTP 429[^]*HTTP 503/);
});

const sourceFor = (repository: string, ref: object) => {
  const registry = { url: `oci://${server.hosts.open}/${repository}`, insecure: true };
  const access = { kind: "OCIRepository", registry, ref, onlyClusterLogsIn: false } as const;
  return { url: registry.url, source: ociSource(access, { deadline: 0, report: jest.fn(), addSecrets: jest.fn() }) };
};

describe("a layerSelector", () => {
  const mediaType = "application/vnd.acme.manifests.tar+gzip";
  const ref = { tag: "v1" };
  const request = (...patches: unknown[]) => ({
    managedFiles: {
      ...{ path: "apps", namespace: "flux-system", components: "", sync: "" },
      patches: patches.map((patch) => ({ patch: JSON.stringify(patch) })),
    },
  });
  const read = (...patches: unknown[]) => sourceFor("layers", ref).source.read(request(...patches), {});

  beforeAll(async () => {
    const manifests = await archiveOf({ "apps/app.yaml": "second", "apps/logo.png": "" });
    await server.pushLayers("layers:v1", { "text/plain": Buffer.from("Notes"), [mediaType]: manifests });
  });

  test.each([
    [{ kind: "OCIRepository", spec: { layerSelector: { mediaType } } }],
    [[{ op: "add", path: "/spec/layerSelector", value: { mediaType } }]],
    [[{ op: "add", path: "/spec/layerSelector/mediaType", value: mediaType }]],
  ])("in the patch %j chooses the layer that is checked", async (patch) => {
    expect(await read(patch)).toMatchObject({ warnings: [] });
  });

  test("is advised when it is missing, and the layers are listed when it matches none", async () => {
    await expect(read()).rejects.toMatchObject(refusal("bad-artifact", "layerSelector"));
    await expect(read({ spec: { layerSelector: { mediaType: "other" } } })).rejects.toThrow(
      `has no layer of the type other, only text/plain, ${mediaType}`,
    );
  });

  test.each([
    ["extract", ["apps/app.yaml"]],
    ["copy", ["apps/app.yaml", "apps/logo.png"]],
  ])("with the operation %s gives the files that Flux builds from", async (operation, expected) => {
    const { url, source } = sourceFor("layers", ref);
    const checkout = { kind: "OCIRepository", spec: { url, ref, layerSelector: { mediaType, operation } } };
    const tree = await source.withCheckouts(request(), (open) => artifactOpener(open)({ checkout, includes: [] }), {});
    expect((await tree!.list("apps")).map(({ path }) => path)).toEqual(expected);
  });
});

describe("two tags of the highest version, among many", () => {
  const push = async (tag: string, text: string) =>
    server.pushLayers(`twins:${tag}`, { "text/plain": Buffer.from(text) });
  beforeAll(() => Promise.all(Array.from({ length: 20 }, (_, patch) => push(`1.0.${patch}`, "old"))));

  test("are both accepted for one digest", async () => {
    const [digest, , other] = [await push("1.9.0", "new"), await push("v1.9.0", "new"), await push("0.1.0", "other")];
    const { source } = sourceFor("twins", { semver: "1.x" });
    const accepts = (revision: string) => source.isAtOrAfter(revision, `1.9.0@${digest}`, undefined as never);
    expect([await accepts(`v1.9.0@${digest}`), await accepts(`v1.9.0@${other}`)]).toEqual([true, false]);
  });

  test("are refused for different digests, since Flux may take either", async () => {
    await Promise.all([push("2.0.0", "one"), push("v2.0.0", "another")]);
    await expect(sourceFor("twins", { semver: "*" }).source.resolve(undefined as never, "")).rejects.toThrow(
      /bad-artifact.*2\.0\.0 and v2\.0\.0/,
    );
  });
});

describe("behind a front of its own", () => {
  const stops: (() => void)[] = [];
  afterEach(() => stops.splice(0).forEach((stop) => stop()));

  /** `guard` may answer in the registry's place. */
  async function front(guard: (...args: Parameters<RequestListener>) => unknown, intermediate = false) {
    const identity = await serverCertificate({ intermediate });
    const [host, port] = server.hosts.open.split(":");
    const { url, stop } = await serve(
      (request, response) => guard(request, response) || relay(request, response, { host: host!, port: Number(port) }),
      identity,
    );
    stops.push(stop);
    return { url: `${url.replace("https", "oci")}/fleet`, caCertificate: identity.ca };
  }

  test.each<[string, (realm: string, scope: string) => string | string[]]>([
    ["in quotes", (realm, scope) => `Bearer realm="${realm}",service="a, b",scope="${scope}"`],
    ["without quotes", (realm, scope) => `bearer Realm=${realm}, service="a, b", scope=${scope}`],
    [
      "after another scheme",
      (realm, scope) => ["Negotiate abc==", `Bearer realm="${realm}",service="a, b",scope="${scope}"`],
    ],
    ["after Basic", (realm, scope) => `Basic realm="x", Bearer realm="${realm}",service="a\\, b",scope="${scope}"`],
  ])("a registry gives a token for the scope that it asks for %s", async (_, challenge) => {
    const access = await front(({ url, headers }, response) => {
      const { pathname, searchParams, origin } = new URL(url!, `https://${headers.host}`);
      // Some registries read only the first scope.
      const token = `${searchParams.get("service")} ${searchParams.get("scope")}`;
      if (pathname === "/token") return response.end(JSON.stringify({ token }));
      const scope = `repository:fleet:${pathname.includes("/tags/") ? "metadata_read" : "pull"}`;
      if (headers.authorization === `Bearer a, b ${scope}`) return undefined;
      return response.writeHead(401, { "www-authenticate": challenge(`${origin}/token`, scope) }).end();
    });
    expect((await pull(access, { semver: ">=1" })).text).toBe("v1.10.0");
  });

  test("its authority may be an intermediate", async () => {
    expect((await pull(await front(() => undefined, true))).text).toBe("v1.0.0");
  });
});

test("`insecure` tries HTTPS first, and checks the certificate only against a given authority", async () => {
  const access = { ...ociAccess(server, "bearer"), insecure: true };
  expect((await pull({ ...access, caCertificate: undefined })).text).toBe("v1.0.0");
  await expect(pull({ ...access, caCertificate: (await serverCertificate()).ca })).rejects.toMatchObject(
    refusal("certificate"),
  );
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
