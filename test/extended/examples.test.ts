import { cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { parse, stringify } from "yaml";
import {
  program,
  type Repository,
  run,
  type Sandbox,
  type Stack,
  type StackOptions,
  startSandbox,
  waitFor,
} from "../../sandbox";
import { CHECKOUT } from "../support/consumer";
import { hooks, merge, pulls } from "../support/forge";
import { ociAccess, sharedRegistry } from "../support/release-sources";
import { api, configMap, expectRun } from "../support/world";

// The YAML examples run in plugin.test.ts, and those that no sandbox can serve in test/component/examples.test.ts.

const registry = sharedRegistry();
let sandbox: Sandbox;
let repository: Repository;

beforeAll(async () => {
  sandbox = await startSandbox({ notificationController: true });
  repository = sandbox.git.repository("fleet");
});
afterAll(() => sandbox?.stop());

async function copy(name: string): Promise<string> {
  const dir = join(sandbox.directory, name);
  await cp(join(CHECKOUT, "examples", name), dir, {
    recursive: true,
    filter: (path) => !path.endsWith("node_modules"),
  });
  return dir;
}

async function example(name: string, { config, env, ...options }: Partial<StackOptions>): Promise<Stack> {
  return sandbox.stack({
    ...options,
    dir: await copy(name),
    name: "prod",
    config: { context: "sandbox", ...config },
    // `npm run lint` checks the types.
    env: { PULUMI_NODEJS_TRANSPILE_ONLY: "true", ...env },
  });
}

/** Each example adopts the Flux that the one before it left running, which is quicker than a new cluster. */
async function up(stack: Stack): Promise<void> {
  await sandbox.cluster.delete(`${api.namespace()}/configmaps/flux-bootstrap`);
  expectRun(await stack.up(), true);
  const revision = `main@sha1:${await repository.head()}`;
  expect(JSON.stringify(await stack.outputs())).toContain(revision);
  expect(await sandbox.cluster.get<any>(api.root())).toMatchObject({ status: { lastAppliedRevision: revision } });
}

async function registeredKey(): Promise<string> {
  const { privateKey, publicKey } = await sandbox.git.newKey();
  await repository.addDeployKey(publicKey);
  return privateKey;
}

test("github", async () => {
  await up(await example("github", { config: { sshHostname: sandbox.git.sshHost } }));
  expect(await repository.deployKeys()).toHaveLength(2);
});

test("any-git-server", async () => {
  const config = { url: repository.sshUrl, knownHosts: sandbox.git.knownHosts };
  await up(await example("any-git-server", { config, secrets: { privateKey: await registeredKey() } }));
});

test("new-cluster, with a kind that hands out the sandbox's cluster", async () => {
  const bin = join(sandbox.directory, "kind-bin");
  await mkdir(bin);
  await writeFile(join(bin, "kind"), '#!/bin/sh\nif [ "$1" = get ]; then cat "$KUBECONFIG"; fi\n', { mode: 0o755 });
  const stack = await example("new-cluster", {
    config: { url: repository.sshUrl },
    secrets: { privateKey: await registeredKey(), statusToken: "throwaway" },
    env: { PATH: bin + delimiter + sandbox.env.PATH },
  });
  const app = "clusters/prod/status-page.yaml";
  await repository.commit({ [app]: await readFile(join(stack.dir, "status-page.yaml"), "utf8") });
  await up(stack);
  const { data } = await sandbox.cluster.get<any>("/api/v1/namespaces/default/secrets/status-page");
  expect([data.target, data.title, data.token].map(atob)).toEqual([
    `${sandbox.cluster.server}/readyz`,
    "Status of prod",
    "throwaway",
  ]);
  expect(await stack.export()).not.toContain(sandbox.cluster.token);

  expectRun(await stack.destroy(), true);
  expect(await sandbox.cluster.get("/api/v1/namespaces/default/secrets/status-page")).toBeUndefined();
  await repository.commit({ [app]: null });
});

test("fleet", async () => {
  const KUBECONFIG = join(sandbox.directory, "fleet.kubeconfig");
  const kubeconfig = parse(sandbox.cluster.kubeconfig);
  kubeconfig.contexts.push({ ...kubeconfig.contexts[0], name: "prod" });
  await writeFile(KUBECONFIG, stringify(kubeconfig));
  const config = { contexts: ["prod"], repository: repository.fullName, sshHostname: sandbox.git.sshHost };
  await up(await example("fleet", { config, env: { KUBECONFIG } }));
});

test("air-gapped", async () => {
  const stack = await example("air-gapped", {
    config: { url: repository.httpsUrl, caCertificate: sandbox.git.caCertificate, registry: "registry.test/fluxcd" },
    secrets: { gitToken: sandbox.git.token, registryPassword: "throwaway" },
  });
  await writeFile(join(stack.dir, "flux.yaml"), (await sandbox.flux(["install", "--export"])).stdout);
  await up(stack);
  const { spec } = (await sandbox.cluster.get<any>(api.deployment("source-controller"))).spec.template;
  expect(spec.containers[0].image).toMatch(/^registry\.test\/fluxcd\/source-controller:/);
  expect(await sandbox.cluster.get(api.secret(spec.imagePullSecrets[0].name))).toBeDefined();
});

test("gitlab", async () => {
  const { baseUrl, caCertificate, token } = sandbox.git;
  const SSL_CERT_FILE = join(sandbox.directory, "ca.pem");
  await writeFile(SSL_CERT_FILE, caCertificate);
  const config = { project: repository.fullName, baseUrl };
  const updating = up(await example("gitlab", { config, env: { GITLAB_TOKEN: token, SSL_CERT_FILE } }));
  const request = await waitFor("the merge request", async () => (await pulls(repository))[0]);
  await merge(repository, request.number, "squash");
  await updating;
});

test("gitea", async () => {
  const { baseUrl, caCertificate, token } = sandbox.git;
  const before = await repository.deployKeys();
  const stack = await example("gitea", {
    config: { baseUrl, repository: repository.fullName, webhookHost: "flux.sandbox.test", caCertificate },
    secrets: { token, statusToken: await sandbox.git.newToken() },
  });
  await up(stack);
  const added = (await repository.deployKeys()).filter(({ id }) => !before.some((key) => key.id === id));
  expect(added.map(({ readOnly }) => readOnly).sort()).toEqual([false, true]);
  const [{ spec }] = await sandbox.cluster.list<any>("/apis/networking.k8s.io/v1/ingresses");
  const [{ path, backend }] = spec.rules[0].http.paths;
  expect((await hooks(repository)).map(({ config }) => config.url)).toEqual([`https://flux.sandbox.test${path}`]);
  expect(await sandbox.cluster.get(`${api.namespace()}/services/${backend.service.name}`)).toBeDefined();

  expectRun(await stack.destroy(), true);
  expect([await repository.deployKeys(), await hooks(repository)]).toEqual([before, []]);
});

test("git-tags", async () => {
  const stack = await example("git-tags", {
    config: { url: repository.sshUrl },
    secrets: { privateKey: await registeredKey() },
  });
  const commit = await repository.commit({ [`clusters/${stack.name}/app.yaml`]: configMap("tagged") });
  await repository.tag("v1.0.0", commit);
  expectRun(await stack.up(), true);
  expect((await stack.outputs()).revision).toBe(`v1.0.0@sha1:${commit}`);
  expectRun(await stack.destroy(), true);
});

test("oci", async () => {
  const digest = await registry.push("fleet:v1.0.0", { "clusters/prod/app.yaml": configMap("from-artifact") });
  const signer = await registry.newSigner();
  await signer.sign(`fleet@${digest}`);
  const { password = "", ...access } = ociAccess(registry, "bearer");
  const stack = await example("oci", {
    config: { ...access, cosignPublicKey: signer.publicKey },
    secrets: { password },
  });
  expectRun(await stack.up(), true);
  expect((await stack.outputs()).revision).toBe(`v1.0.0@${digest}`);
});

test("unit-test", async () => {
  const args = [require.resolve("tsx/cli"), "--test", "--test-reporter=tap"];
  expect(await run(process.execPath, [...args, "test.ts"], { cwd: await copy("unit-test") })).toContain("# pass 3");
});

test.each(["flux.yaml", "fleet.yaml"])("the workflow %s passes actionlint", async (name) => {
  const workflow = join(CHECKOUT, "examples", "github-actions", ".github", "workflows", name);
  await expect(run(await program("actionlint"), [workflow])).resolves.toBe("");
});
