import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy } from "../../sandbox";
import { object, yamlOf } from "../support/cloud";
import { Random } from "../support/prune-judge/random";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { expectRun, PATH, programWith, TWO_CONTROLLERS, World } from "../support/world";

const random = new Random(process.env.SECRETS_SEED ?? "secrets");
const PRINTABLE = Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index));
const NAME = [..."abcdefghijklmnopqrstuvwxyz"];
/** These decrypt nothing. An age key has a checksum, so they cannot be random text. */
const AGE_KEYS = [
  "83GJH9N75X7PETLD9D8MS3QVUXLHUM24MPUDF8ATHDQ256EGAM8QH6L4GF",
  "Z3FMNHR9FM9DT7ALMAHN8DRA22RMXP26SZ70KTQ8X5UER6PA0DMS4CDX4H",
];
const markers = new Map<string, string>();

/** Each marker stays planted, so a later run must not show a former value either. */
function plant(what: string, text: string): string {
  markers.set(`${what} (${markers.size})`, text);
  return text;
}
const marker = (what: string, characters = PRINTABLE) =>
  plant(what, random.several(20, 28, () => random.pick(characters)).join(""));

const TMPDIR = mkdtempSync(join(tmpdir(), "secrets-"));
afterAll(() => rmSync(TMPDIR, { recursive: true }));
const registry = sharedRegistry();
const world = World.shared(
  {
    [`${PATH}/login.yaml`]: [
      "apiVersion: v1\nkind: Secret\nmetadata: { name: login, namespace: default }",
      "stringData:\n  password: |-\n    ${PASSWORD}\n  token: |-\n    ${TOKEN}\n",
    ].join("\n"),
    [`${PATH}/named.yaml`]: yamlOf(object("v1", "Secret", "default/of-${TENANT}")),
  },
  { env: { TMPDIR } },
);

/** Sets the arguments, with `variables.values.TOKEN` as a Pulumi secret. */
async function set(changes: object): Promise<void> {
  await world.set(changes);
  const token = `"TOKEN":${JSON.stringify(world.args.variables.values.TOKEN)}`;
  await world.stack.setSource(programWith(world.args).replace(token, () => `"TOKEN":pulumi.secret(${token.slice(8)})`));
}

async function newKey(what: string, { readOnly = false, isRegistered = true } = {}) {
  const passphrase = marker(`the passphrase of ${what}`);
  const { privateKey, publicKey } = await world.git.newKey({ passphrase });
  if (isRegistered) await world.repository.addDeployKey(publicKey, { readOnly });
  // The first lines hold the public half.
  plant(what, privateKey.trim().split("\n").at(-3)!);
  return { privateKey, passphrase };
}

async function newSecrets(tenant: string) {
  const signing = await newKey("git.signing.sshKey", { isRegistered: false });
  return {
    git: {
      url: world.repository.sshUrl,
      ssh: await newKey("git.ssh.privateKey"),
      signing: { sshKey: signing.privateKey, passphrase: signing.passphrase },
    },
    sync: { ssh: await newKey("sync.ssh.privateKey", { readOnly: true }) },
    registryCredentials: { username: "robot", password: marker("registryCredentials.password") },
    decryption: { ageKey: `AGE-SECRET-KEY-1${plant("decryption.ageKey", AGE_KEYS.pop()!)}` },
    variables: {
      values: { TOKEN: marker("a Pulumi secret in variables.values") },
      secrets: { PASSWORD: marker("variables.secrets"), TENANT: tenant },
    },
  };
}

async function expectNoMarker(output: string): Promise<void> {
  const files = readdirSync(TMPDIR, { recursive: true, encoding: "utf8" }).map((name) => join(TMPDIR, name));
  const places = {
    "the output": output,
    Git: await world.repository.git(["log", "--all", "--patch"]),
    "the plain state": await world.stack.export(),
    "a ConfigMap or a policy": await world.cluster.kubectl(
      "get",
      "configmaps,validatingadmissionpolicies",
      "-A",
      "-o",
      "json",
    ),
    "the temporary folder": files.map((path) => (statSync(path).isFile() ? readFileSync(path, "latin1") : "")).join(),
  };
  const leaks = [...markers].flatMap(([what, text]) => {
    const forms = [text, encodeURIComponent(text), Buffer.from(text).toString("base64")];
    const parts = forms.flatMap((form) => [...form.slice(7)].map((_, index) => form.slice(index, index + 8)));
    return Object.entries(places).flatMap(([place, found]) =>
      parts.some((part) => found.includes(part)) ? `${what} in ${place}` : [],
    );
  });
  expect(leaks).toEqual([]);
}

async function expectArrived(): Promise<void> {
  const { data } = await world.get("/api/v1/namespaces/default/secrets/login");
  const { values, secrets } = world.args.variables;
  const arrived = [data.password, data.token].map((value) => Buffer.from(value, "base64").toString());
  expect(arrived).toEqual([secrets.PASSWORD, values.TOKEN]);
}

describe("no eight characters of a secret show", () => {
  test("after a bootstrap", async () => {
    plant("kubeconfig", world.cluster.token);
    const kubeconfig = world.cluster.kubeconfig;
    const secrets = await newSecrets(marker("a secret in a name", NAME));
    await set({ ...TWO_CONTROLLERS, github: undefined, kubeconfig, imagePullSecret: "pull", ...secrets });
    await expectNoMarker(await world.up("--diff"));
    await expectArrived();
  });

  test("after a change of every secret", async () => {
    await set(await newSecrets(world.args.variables.secrets.TENANT));
    await expectNoMarker((await world.preview("--diff")) + (await world.up("--diff")));
    await expectArrived();
    await world.expectClean();
  });

  const login = (what: string, host: string) => `http://robot:${encodeURIComponent(marker(what))}@${host}`;
  const https = (http: object) => ({
    url: world.repository.httpsUrl,
    http: { ...http, caCertificate: world.git.caCertificate },
  });
  const oci = (changes: object) => ({
    git: undefined,
    sync: undefined,
    oci: { ...ociAccess(registry, "bearer"), ...changes },
  });
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  beforeAll(async () => (proxy = await startProxy({ username: "robot", password: "another" })));
  afterAll(() => proxy.stop());

  test.each<[string, RegExp, () => object]>([
    [
      "a secret that renames an object",
      /\[prune\]/,
      () => {
        const { values, secrets } = world.args.variables;
        return { variables: { values, secrets: { ...secrets, TENANT: marker("a secret in a name", NAME) } } };
      },
    ],
    [
      "a wrong passphrase",
      /passphrase/,
      () => ({ git: { ...world.args.git, ssh: { ...world.args.git.ssh, passphrase: marker("git.ssh.passphrase") } } }),
    ],
    [
      "a wrong password",
      /\[credentials-rejected\]/,
      () => ({
        git: https({ password: marker("git.http.password") }),
        sync: { http: { bearerToken: marker("sync.http.bearerToken", NAME) } },
      }),
    ],
    [
      "a wrong login at a proxy",
      /proxy/,
      () => {
        const { host } = new URL(proxy.url);
        const git = {
          ...https({ bearerToken: marker("git.http.bearerToken", NAME) }),
          proxy: login("git.proxy", host),
        };
        return { git, sync: { proxy: login("sync.proxy", host) } };
      },
    ],
    ["a wrong login at a registry", /\[credentials-rejected\]/, () => oci({ password: marker("oci.password") })],
    ["a wrong login at a registry's proxy", /proxy/, () => oci({ proxy: login("oci.proxy", new URL(proxy.url).host) })],
  ])("after a failure from %s", async (_, cause, changes) => {
    const { args } = world;
    await set({ ...changes(), timeout: "4s" });
    const output = await world.upFails("--diff").finally(() => (world.args = args));
    expect(output).toMatch(cause);
    await expectNoMarker(output);
  });

  test("after a destroy", async () => {
    await set({});
    await expectNoMarker(expectRun(await world.stack.destroy(), true));
  });
});
