import { mkdirSync, mkdtempSync, readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { startProxy } from "../../../sandbox";
import { MAX_BYTES } from "../../../src/flux/release/files";
import { obtainRelease, type ReleaseRequest } from "../../../src/flux/release/obtain";
import { parseRelease } from "../../../src/flux/release/parse";
import { renderComponents } from "../../../src/flux/render/components";
import { archiveOf, assetsOf, DEFAULT_OPTIONS, TINY_RELEASE } from "../../support/releases";
import { serve } from "../../support/servers";

// No CLI has this version, so one that happens to be on PATH is ignored.
const version = "v2.99.0";
const { components } = DEFAULT_OPTIONS;
const RELEASE = Object.fromEntries(
  Object.entries(TINY_RELEASE).map(([name, text]) => [name, text.replace(":v1.0.0", ":v1.99.3")]),
);
const expected = { ...parseRelease(RELEASE), version };
const exported = renderComponents(expected, { ...DEFAULT_OPTIONS, version }).text;
const ARCHIVE = `/download/${version}/manifests.tar.gz`;
const environment = { ...process.env };

let folder: string;
let archive: Buffer;
let assets: Record<string, Buffer | string>;
let server: Awaited<ReturnType<typeof serve>>;
/** Each listener answers one request, before the server starts to serve the assets. */
let interruptions: RequestListener[];
let requests: string[];
let reports: string[];

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "obtain-"));
  process.env = { ...environment, XDG_CACHE_HOME: join(folder, "cache") };
  archive = await archiveOf(RELEASE);
  assets = assetsOf(version, archive);
  [interruptions, requests, reports] = [[], [], []];
  server = await serve((request, response) => {
    requests.push(request.url!);
    const asset = assets[request.url!];
    const answer = interruptions.shift() ?? (() => response.writeHead(asset ? 200 : 404).end(asset));
    answer(request, response);
  });
});

afterEach(() => {
  server.stop();
  rmSync(folder, { recursive: true });
  process.env = environment;
});

function obtain(request: Partial<ReleaseRequest> = {}, { releases = server.url, time = 60_000 } = {}) {
  const context = { deadline: Date.now() + time, report: (line: string) => reports.push(line) };
  return obtainRelease({ version, components, ...request }, context, releases);
}

function file(content: Buffer | string): string {
  writeFileSync(join(folder, "given"), content);
  return join(folder, "given");
}

function cacheEntries(): string[] {
  return readdirSync(join(folder, "cache"), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

describe("the download", () => {
  test("outlasts an error and a reset, follows a redirect, and reports each retry", async () => {
    interruptions = [
      (_, response) => response.writeHead(503, { connection: "close" }).end(),
      (_, response) => response.write("a", () => response.destroy()),
      (request, response) => response.writeHead(302, { location: request.url }).end(),
    ];
    expect(await obtain()).toEqual(expected);
    expect(reports).toEqual([expect.stringContaining("HTTP 503"), expect.stringContaining("reset")]);
  });

  test("goes through HTTP_PROXY", async () => {
    const proxy = await startProxy({ username: "me", password: "pass" });
    Object.assign(process.env, { HTTP_PROXY: proxy.url.replace("http://", "me:pass@"), NO_PROXY: "other.test" });
    const releases = `http://releases.test:${server.port}`;
    expect(await obtain({}, { releases }).finally(proxy.stop)).toEqual(expected);
    expect(proxy.requests).toContainEqual({ method: "GET", target: releases + ARCHIVE });
  });

  test("is refused, and not cached, when its checksum differs", async () => {
    assets[ARCHIVE] = await archiveOf({ ...RELEASE, "policies.yaml": "" });
    await expect(obtain({}, { time: 0 })).rejects.toThrow("[checksum-mismatch]");
    expect(readdirSync(folder)).toEqual([]);
  });

  test("of a release that does not exist fails at once", async () => {
    await expect(obtain({ version: "v2.99.1" })).rejects.toThrow(/\[download-failed\].*HTTP 404.*Set `version`/s);
    expect(requests).toHaveLength(1);
  });

  test("ends a redirect loop", async () => {
    interruptions = Array(20).fill(((_, response) =>
      response.writeHead(302, { location: "/" }).end()) as RequestListener);
    await expect(obtain()).rejects.toThrow("redirects more than 10 times");
  });

  test("sends a URL's login and never shows it", async () => {
    let authorization;
    interruptions = [
      (request, response) => {
        authorization = request.headers.authorization;
        response.writeHead(403).end();
      },
    ];
    const error = await obtain({ manifests: `http://me:hunter2@127.0.0.1:${server.port}/m?sig=hunter2` }).catch(String);
    expect(error).toContain(`${server.url}/m: HTTP 403`);
    expect(error).not.toContain("hunter2");
    expect(authorization).toBe(`Basic ${btoa("me:hunter2")}`);
  });
});

describe("the cache", () => {
  test("holds one whole entry after concurrent runs, and then needs no download", async () => {
    await Promise.all([obtain(), obtain(), obtain({ components: ["source-controller"] })]);
    expect(cacheEntries()).toHaveLength(1);
    requests = [];
    expect(await obtain()).toEqual(expected);
    expect(requests).toEqual([]);
  });

  test("is refilled when corrupt", async () => {
    await obtain();
    truncateSync(cacheEntries()[0]!, 200);
    expect([await obtain(), await obtain()]).toEqual([expected, expected]);
    expect(requests.filter((path) => path === ARCHIVE)).toHaveLength(2);
  });

  test("may be unwritable", async () => {
    process.env.XDG_CACHE_HOME = file("not a folder");
    expect(await obtain()).toEqual(expected);
  });

  test("never hides an edit to `manifests`", async () => {
    await obtain({ manifests: file(archive) });
    const edited = await archiveOf({ ...RELEASE, "policies.yaml": "" });
    expect((await obtain({ manifests: file(edited) })).policies).toEqual([]);
  });
});

describe("`manifests`", () => {
  test.each([
    ["a BOM and CRLF", Buffer.from(`\uFEFF${exported.replaceAll("\n", "\r\n")}`)],
    ["PowerShell's UTF-16", Buffer.from(`\uFEFF${exported}`, "utf16le")],
    ["no comments", Buffer.from(exported.replace(/^#.*\n/gm, ""))],
  ])("may be an export with %s, which states the version", async (_, bytes) => {
    const release = await obtain({ version: undefined, manifests: file(bytes) });
    expect(renderComponents(release, { ...DEFAULT_OPTIONS, version: release.version }).text).toBe(exported);
  });

  test("may be an archive that a browser decompressed", async () => {
    expect(await obtain({ manifests: file(gunzipSync(archive)) })).toEqual(expected);
  });

  test("writes nothing, whatever an archive's entries are called", async () => {
    const strayed = Object.entries(RELEASE).map(([name, text]) => [`${folder}/link/../${name}`, text]);
    const link = { name: "extra.yaml", type: "symlink", linkname: folder } as const;
    const manifests = file(await archiveOf({ ...Object.fromEntries(strayed), "._rbac.yaml": "\0" }, link));
    expect(await obtain({ manifests })).toEqual(expected);
    expect(readdirSync(folder).sort()).toEqual(["cache", "given"]);
  });

  test.each<[string, () => Partial<ReleaseRequest>, string]>([
    ["another version", () => ({ manifests: file(exported), version: "v2.8.8" }), "version-mismatch"],
    [
      "an archive of another minor release",
      () => ({ manifests: file(archive), version: "v2.98.0" }),
      "version-mismatch",
    ],
    ["an archive with no version", () => ({ manifests: file(archive), version: undefined }), "version-missing"],
    ["nothing at all", () => ({ version: undefined }), "version-missing"],
    ["an old version", () => ({ version: "v2.7.1" }), "version-unsupported"],
    ["an absent component", () => ({ manifests: file(archive), components: ["x"] }), "missing-component"],
    ["a wrong path", () => ({ manifests: join(folder, "absent") }), "manifests-unreadable"],
    ["contents for a path", () => ({ manifests: exported }), "manifests-unreadable"],
    ["a cut archive", () => ({ manifests: file(archive.subarray(0, 100)) }), "bad-manifests"],
    ["a cut tar", () => ({ manifests: file(gunzipSync(archive).subarray(0, 550)) }), "bad-manifests"],
    ["a web page", () => ({ manifests: file("<!DOCTYPE html>\n<html></html>") }), "bad-manifests"],
  ])("refuses %s", async (_, request, code) => {
    await expect(obtain(request())).rejects.toThrow(`[${code}]`);
  });

  test("is refused past the size limit, in every form", async () => {
    const huge = Buffer.alloc(MAX_BYTES + 1);
    assets["/huge"] = huge;
    mkdirSync(join(folder, "unpacked"));
    writeFileSync(join(folder, "unpacked", "a.yaml"), huge);
    const crowded = await archiveOf(Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [index, ""])));
    for (const given of [`${server.url}/huge`, join(folder, "unpacked"), huge, gzipSync(huge), crowded]) {
      const manifests = typeof given === "string" ? given : file(given);
      await expect(obtain({ manifests })).rejects.toThrow("[manifests-too-large]");
    }
  });
});
