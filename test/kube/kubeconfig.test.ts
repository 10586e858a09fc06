import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import { delimiter, join, relative } from "node:path";
import { stringify } from "yaml";
import { type ClusterAccess, resolveContext } from "../../src/kube/kubeconfig";

const SECRET = "hunter2-hunter2";
const PEM = "-----BEGIN CERTIFICATE-----\n";
const folder = mkdtempSync(join(os.tmpdir(), "kubeconfig-"));
const environment = { ...process.env };

beforeEach(() => {
  process.env = { ...environment, KUBECONFIG: "" };
  process.env.HOME = folder;
});
afterAll(() => rmSync(folder, { recursive: true }));

function config(cluster = {}, user: object = { token: SECRET }, top = {}) {
  return {
    "current-context": "prod",
    contexts: [{ name: "prod", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: "https://prod.test", ...cluster } }],
    users: [{ name: "u", user }],
    ...top,
  };
}

const given = (...parts: Parameters<typeof config>): ClusterAccess => ({ kubeconfig: stringify(config(...parts)) });

function save(name: string, content: string | Buffer): string {
  mkdirSync(join(folder, name, ".."), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const yaml = stringify(config());

test.each([
  ["JSON", () => JSON.stringify(config())],
  ["JSON with tabs", () => JSON.stringify(config(), null, "\t")],
  ["a BOM and CRLF", () => `\uFEFF${yaml.replaceAll("\n", "\r\n")}`],
  ["an indent", () => yaml.replace(/^/gm, "    ")],
  ["a path", () => save("a: b", yaml)],
  ["a path under ~", () => save("home", yaml) && "~/home"],
  ["a file in UTF-16", () => save("wide", Buffer.from(`\uFEFF${yaml}`, "utf16le"))],
])("reads %s", (_, kubeconfig) => {
  expect(resolveContext({ kubeconfig: kubeconfig() })).toMatchObject({
    server: "https://prod.test",
    user: { token: SECRET },
  });
});

test("merges KUBECONFIG's files, the first winning, with paths relative to each", () => {
  save("first/ca.pem", PEM);
  const first = save("first/config", stringify({ clusters: config({ "certificate-authority": "ca.pem" }).clusters }));
  const second = save("second/config", stringify(config({ server: "https://other.test" })));
  process.env.KUBECONFIG = [first, join(folder, "absent"), "", second].join(delimiter);
  expect(resolveContext({ context: "prod" })).toMatchObject({
    server: "https://prod.test",
    tls: { ca: Buffer.from(PEM) },
    user: { token: SECRET },
  });
});

test("reads ~/.kube/config, but only for a named context", () => {
  expect(() => resolveContext({ context: "prod" })).toThrow("no kubeconfig at ~/.kube/config");
  save(".kube/config", yaml);
  expect(resolveContext({ context: "prod" }).server).toBe("https://prod.test");
  expect(() => resolveContext({ kubeconfig: "" })).toThrow("Neither `kubeconfig` nor `context`");
});

test("paths in a given kubeconfig start at the working directory, as in the provider", () => {
  const ca = save("given/ca.pem", PEM);
  const naming = (path: string) => save("given/config", stringify(config({ "certificate-authority": path })));
  expect(resolveContext({ kubeconfig: naming(relative(".", ca)) }).tls.ca).toEqual(Buffer.from(PEM));
  expect(() => resolveContext({ kubeconfig: naming("ca.pem") })).toThrow(`relative paths at ${process.cwd()}`);
});

test("sends no credentials over plain HTTP", () => {
  expect(resolveContext(given({ server: "http://prod.test" })).user).toEqual({});
});

const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "login" };

test("a token wins over a plugin", () => {
  expect(resolveContext(given({}, { token: SECRET, exec })).user.exec).toBeUndefined();
});

test.each<[string, ClusterAccess]>([
  ['no context "dev"', { ...given(), context: "dev" }],
  ["no current-context", given({}, undefined, { "current-context": "" })],
  ['no cluster "c"', given({}, undefined, { clusters: null })],
  ["missing or is not a URL", given({ server: "" })],
  ["at line 2", { kubeconfig: `users:\n- token: "${SECRET}` }],
  ["is empty", { kubeconfig: "{}" }],
  ["neither the path", { kubeconfig: SECRET }],
  ["encoded in base64", { kubeconfig: btoa(yaml) }],
  ["is not PEM", given({ "certificate-authority-data": SECRET })],
  ["cannot be read", given({}, { tokenFile: SECRET })],
  ["Remove insecure-skip", given({ "certificate-authority-data": btoa(PEM), "insecure-skip-tls-verify": true })],
  ["proxy's address", given({ "proxy-url": `ftp://me:${SECRET}@proxy.test` })],
  ["no client key", given({}, { "client-certificate-data": btoa(PEM) })],
  ["is unusable", given({}, { "client-certificate-data": btoa(PEM), "client-key-data": btoa(PEM + SECRET) })],
  ["token and a password", given({}, { token: SECRET, username: "me" })],
  ["without a user", given({}, { "as-groups": ["a"] })],
  ["gone from Kubernetes", given({}, { "auth-provider": { name: "gcp" } })],
  ["v1alpha1", given({}, { exec: { ...exec, apiVersion: "client.authentication.k8s.io/v1alpha1" } })],
  ["needs a terminal", given({}, { exec: { ...exec, interactiveMode: "Always" } })],
])("says %j and shows no secret", (reason, access) => {
  const resolving = () => resolveContext(access);
  expect(resolving).toThrow("[bad-kubeconfig]");
  expect(resolving).toThrow(reason);
  expect(resolving).not.toThrow(SECRET);
});
