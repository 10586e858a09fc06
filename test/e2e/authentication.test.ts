import { spawn } from "node:child_process";
import { createPrivateKey } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { run, startGitHubApp, startProxy, waitFor } from "../../sandbox";
import { api, expectRun, TWO_CONTROLLERS, World } from "../support/world";

// The tests share one install, so each also tests a change of credentials.
const world = World.shared();
beforeAll(() => world.set(TWO_CONTROLLERS));
const outputs: string[] = [];
/** Secrets that must not leak. A key is represented by a late line, since the first lines hold its public half. */
const planted: string[] = [];

async function switchTo(args: object, keys: string[]): Promise<void> {
  await world.set({ github: undefined, git: undefined, sync: undefined, ...args });
  outputs.push(await world.up(), await world.stack.export());
  const source = await world.get(api.source());
  expect(source.status.conditions.find((c: any) => c.type === "Ready")).toMatchObject({
    status: "True",
    observedGeneration: source.metadata.generation,
  });
  expect(Object.keys((await world.get(api.secret(source.spec.secretRef.name))).data).sort()).toEqual(keys);
}

const SSH = ["identity", "identity.pub", "known_hosts"];
const ca = () => ({ caCertificate: world.git.caCertificate });

async function key(options: { type?: "rsa" | "ecdsa" }, readOnly = false): Promise<string> {
  const { privateKey, publicKey, privateKeyPath } = await world.git.newKey(options);
  await world.repository.addDeployKey(publicKey, { readOnly });
  if (!options.type) return privateKey;
  await run("ssh-keygen", ["-p", "-N", "", "-m", "PEM", "-f", privateKeyPath]);
  return readFile(privateKeyPath, "utf8");
}

test("an encrypted PEM key to push, and an encrypted PKCS#8 key of the cluster's own", async () => {
  const passphrase = "marker-passphrase";
  const encrypt = async (type: "rsa" | "ecdsa", format: "pkcs1" | "pkcs8") =>
    createPrivateKey(await key({ type }, format === "pkcs8"))
      .export({ type: format, format: "pem", cipher: "aes-256-cbc", passphrase })
      .toString();
  const [push, sync] = [await encrypt("rsa", "pkcs1"), await encrypt("ecdsa", "pkcs8")];
  const ageKey = "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX";
  planted.push(passphrase, push.split("\n")[6]!, sync.split("\n")[2]!, world.cluster.token, ageKey, "marker-registry");
  await world.set({ kubeconfig: world.cluster.kubeconfig, decryption: { ageKey } });
  await world.set({
    imagePullSecret: "pull",
    registryCredentials: { username: "robot", password: "marker-registry" },
    multitenancy: {},
  });
  await switchTo(
    {
      git: {
        url: world.repository.sshUrl,
        ssh: { privateKey: push, passphrase, hostKeyAlgorithms: ["ecdsa-sha2-nistp256"] },
      },
      sync: { ssh: { privateKey: sync, passphrase, hostname: world.git.sshHost.replace("127.0.0.1", "localhost") } },
    },
    SSH,
  );
  expect(await world.secretValue("known_hosts")).toMatch(/^\[localhost\]:\d+ ecdsa-sha2-nistp256 \S+$/);
  expect(await world.secretValue("age.agekey", "sops-age")).toBe(`${ageKey}\n`);
  expect((await world.get(api.root())).spec).toMatchObject({
    decryption: { provider: "sops" },
    serviceAccountName: "kustomize-controller",
  });
  expect((await world.get(api.secret("pull"))).type).toBe("kubernetes.io/dockerconfigjson");
});

test("HTTPS basic with a private CA", async () => {
  planted.push(world.git.password);
  const http = { username: world.git.username, password: world.git.password, ...ca() };
  await switchTo({ git: { url: world.repository.httpsUrl, http } }, ["ca.crt", "password", "username"]);
});

test("a wrong token for the cluster never replaces the one that works", async () => {
  planted.push("marker-wrong-token");
  await world.set({ sync: { http: { password: "marker-wrong-token" } }, timeout: "2s" });
  outputs.push(await world.upFails(), await world.stack.export());
  expect(outputs.at(-2)).toContain("[credentials-rejected]");
  expect(await world.secretValue("password")).toBe(world.git.password);
  await world.set({ timeout: "3m" });
});

test("a bearer token, through proxies with a login", async () => {
  const proxy = await startProxy({ username: "egress", password: "marker-proxy" });
  planted.push(world.git.token, "marker-proxy");
  const via = proxy.url.replace("//", "//egress:marker-proxy@");
  const url = world.repository.httpsUrl.replace("127.0.0.1", "git.test");
  await switchTo({ git: { url, http: { bearerToken: world.git.token, ...ca() }, proxy: via }, sync: { proxy: via } }, [
    "bearerToken",
    "ca.crt",
  ]);
  expect((await world.get(api.source())).spec.proxySecretRef).toEqual({ name: "flux-system-proxy" });
  await proxy.stop();
});

test("a GitHub App", async () => {
  const app = await startGitHubApp(world.git);
  const githubApp = {
    appId: app.appId,
    installationId: app.installationId,
    privateKey: app.privateKey,
    baseUrl: app.baseUrl,
  };
  const keys = ["ca.crt", "githubAppBaseURL", "githubAppID", "githubAppInstallationID", "githubAppPrivateKey"];
  await switchTo({ git: { url: world.repository.httpsUrl, http: ca(), githubApp } }, keys);
  planted.push(app.privateKey.split("\n").at(-6)!, ...app.tokens);
  expect((await world.get(api.source())).spec.provider).toBe("github");
  expect(await world.get(api.secret("flux-system-proxy"))).toBeUndefined();
  await app.stop();
});

test("plain HTTP by opt-in, under another Secret name", async () => {
  await switchTo(
    {
      git: { url: world.repository.httpUrl, http: { password: world.git.token, allowInsecure: true } },
      secretName: "git",
    },
    ["password", "username"],
  );
  expect(await world.get(api.secret())).toBeUndefined();
});

test("an agent to push, and a generated RSA key that may write", async () => {
  const socket = join(world.stack.dir, "agent");
  const agent = spawn("ssh-agent", ["-D", "-a", socket]);
  process.once("exit", () => agent.kill());
  const privateKey = await key({});
  await waitFor("the agent", () => existsSync(socket));
  await run("ssh-add", ["-"], { input: privateKey, env: { ...process.env, SSH_AUTH_SOCK: socket } });
  const { github, git } = world.viaGitHub();
  await world.set({
    github,
    git: { ssh: { ...git.ssh, agent: true } },
    sync: { readWriteKey: true },
    sshKeyAlgorithm: "rsa",
  });
  outputs.push(
    expectRun(
      await world.stack
        .run(["up", "--yes", "--skip-preview"], { env: { SSH_AUTH_SOCK: socket } })
        .finally(() => agent.kill()),
      true,
    ),
  );
  await world.expectSynced();
  const { syncPublicKey } = await world.stack.outputs();
  expect(syncPublicKey).toMatch(/^ssh-rsa /);
  expect((await world.repository.deployKeys()).find(({ key }) => key.trim() === syncPublicKey)).toMatchObject({
    readOnly: false,
  });
  planted.push((await world.secretValue("identity", "git"))!.split("\n").at(-6)!);
});

test("a Secret of the user's, after which a destroy removes all of ours", async () => {
  const { git } = await world.viaKey();
  const stringData = { identity: git.ssh.privateKey, known_hosts: world.git.knownHosts };
  await world.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "mine", namespace: "flux-system" },
    stringData,
  });
  await world.set({ ...(await world.viaKey()), sync: undefined, secretName: "mine" });
  outputs.push(await world.upFails());
  expect(outputs.at(-1)).toContain("[foreign-secret]");

  await switchTo({ git, sync: { existingSecret: true } }, ["identity", "known_hosts"]);
  outputs.push(await world.preview("--diff", "--expect-no-changes"), await world.destroy());
  expect(await world.cluster.kubectl("get", "secrets", "-n", "flux-system", "-o", "name")).toBe("secret/mine\n");
});

test("no credential is in any output, commit or stored state, of the failed runs either", async () => {
  const everything = [...outputs, await world.repository.git(["log", "--all", "-p"])].join("\n");
  expect(planted.length).toBeGreaterThan(12);
  expect(outputs.length).toBeGreaterThan(12);
  for (const secret of planted) {
    expect(everything.includes(secret) && secret).toBe(false);
    expect(everything.includes(Buffer.from(secret).toString("base64")) && secret).toBe(false);
  }
});
