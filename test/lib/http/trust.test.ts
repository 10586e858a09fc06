import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { downloadManifests } from "../../../src/flux/release/download";
import { installationToken } from "../../../src/git/github-app";
import { Registry } from "../../../src/sources/oci/registry/registry";
import { serve, serverCertificate } from "../../support/servers";

const folder = mkdtempSync(join(tmpdir(), "trust-"));
const environment = { ...process.env };
const REPLY = JSON.stringify({ token: "trusted", tags: ["trusted"] });
const privateKey = generateKeyPairSync("rsa", { modulusLength: 2048 })
  .privateKey.export({ type: "pkcs1", format: "pem" })
  .toString();

let server: Awaited<ReturnType<typeof serve>>;
let authority: string;

beforeAll(async () => {
  const identity = await serverCertificate({ intermediate: true });
  authority = identity.ca;
  server = await serve((_, response) => response.end(REPLY), identity);
});
afterEach(() => {
  process.env = { ...environment };
});
afterAll(() => {
  server.stop();
  rmSync(folder, { recursive: true });
});

const CLIENTS = {
  "a registry": (caCertificate?: string) =>
    new Registry({ url: `oci://127.0.0.1:${server.port}/fleet`, caCertificate }).tags(),
  "a GitHub App": (caCertificate?: string) =>
    installationToken({ appId: "1", installationId: "1", privateKey, baseUrl: server.url }, { caCertificate } as never),
  "a download": () => downloadManifests(new URL(server.url), { deadline: 0, report: jest.fn() }),
};

test.each(Object.entries(CLIENTS))("%s trusts an intermediate only when the system's store has it", async (_, call) => {
  await expect(call()).rejects.toThrow(/certificate/);
  process.env.SSL_CERT_FILE = join(folder, "store.pem");
  writeFileSync(process.env.SSL_CERT_FILE, authority);
  expect(String(await call())).toContain("trusted");
});

test.each(["a registry", "a GitHub App"] as const)("%s trusts an intermediate from the arguments", async (client) => {
  expect(String(await CLIENTS[client](authority))).toBe("trusted");
});
