import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { program, run, type Stack } from "../../sandbox";
import { isolatedEnvironment } from "../../sandbox/host/environment";
import { resources, types } from "../../schema.json";
import { publicKeyOf } from "../../src/git/ssh/key";
import { CHECKOUT } from "../support/consumer";
import { installPlugin, installYaml, TOKEN } from "../support/plugin";
import { api, expectRun, World } from "../support/world";

describe("as a Pulumi package, started through a shim over the SDK's run-plugin", () => {
  const world = World.shared();
  let plugin: string;
  let key: { url: string; ssh: { privateKey: string } };

  beforeAll(async () => {
    plugin = await installPlugin(world.sandbox);
    await installYaml(world.sandbox);
    key = (await world.viaKey()).git;
  });

  test("the CLI binds the schema that the plugin serves", async () => {
    const env = { ...isolatedEnvironment(), ...world.sandbox.env };
    const options = { env, cwd: world.sandbox.directory };
    const served = JSON.parse(await run(await program("pulumi-latest"), ["package", "get-schema", plugin], options));
    expect(Object.keys(served.types).sort()).toEqual(Object.keys(types).sort());
    expect(Object.keys(served.resources[TOKEN].inputProperties).sort()).toEqual(
      Object.keys(resources[TOKEN].inputProperties).sort(),
    );
  });

  test("a generated public key reaches the program too late to be registered", async () => {
    const stack = await world.sandbox.program(`
      const pulumi = require("@pulumi/pulumi");
      const git = { url: ${JSON.stringify(key.url)} };
      const args = { version: "v2.8.8", context: "sandbox", git, path: "a", timeout: "30s", pushPublicKey: undefined };
      const flux = new pulumi.ComponentResource("${TOKEN}", "flux", args, {}, true);
      flux.pushPublicKey.apply(() => console.log("The program has the key"));`);
    const output = expectRun(await stack.up(), false);
    expect(output).toContain("[key-rejected]");
    expect(output).not.toContain("The program has the key");
  });

  describe("Gitea's YAML example", () => {
    let stack: Stack;
    let before: unknown[];

    test("previews, and bootstraps Flux with a read-only key in the cluster", async () => {
      const { repository } = world;
      const SSL_CERT_FILE = join(world.sandbox.directory, "ca.pem");
      await writeFile(SSL_CERT_FILE, world.git.caCertificate);
      const earlier = (before = await repository.deployKeys());
      stack = await world.sandbox.stack({
        dir: join(CHECKOUT, "examples", "gitea-yaml"),
        name: "prod",
        cli: "latest",
        config: { context: "sandbox", baseUrl: world.git.baseUrl, repository: repository.fullName },
        secrets: { token: world.git.token },
        env: { SSL_CERT_FILE },
      });
      expectRun(await stack.preview(), true);
      expectRun(await stack.up(), true);
      expect(await stack.outputs()).toEqual({ revision: `main@sha1:${await repository.head()}` });
      await world.expectApp();

      const added = (await repository.deployKeys()).filter(({ id }) => !earlier.some((key) => key.id === id));
      expect(added.map(({ readOnly }) => readOnly).sort()).toEqual([false, true]);
      const inCluster = publicKeyOf({ privateKey: (await world.secretValue("identity"))! });
      expect(added.find(({ readOnly }) => readOnly)?.key).toContain(inCluster);
    });

    test("then previews no change, and revokes both keys on destroy", async () => {
      expectRun(await stack.preview("--expect-no-changes", "--diff"), true);
      expectRun(await stack.destroy(), true);
      expect(await world.repository.deployKeys()).toEqual(before);
      expect(await world.get(api.deployment("source-controller"))).toBeUndefined();
      await world.namespaceGone();
    });
  });

  describe("the YAML example", () => {
    let stack: Stack;

    test("bootstraps Flux, and keeps its key out of the state", async () => {
      stack = await world.sandbox.stack({
        dir: join(CHECKOUT, "examples", "yaml"),
        name: "prod",
        cli: "latest",
        config: { context: "sandbox", url: key.url },
        secrets: { privateKey: key.ssh.privateKey },
      });
      expectRun(await stack.up(), true);
      expect(await stack.outputs()).toEqual({ revision: `main@sha1:${await world.repository.head()}` });
      await world.expectApp();
      expect(await stack.export()).not.toContain(key.ssh.privateKey.split("\n")[3]);
    });

    test("then previews no change", async () => {
      expectRun(await stack.preview("--expect-no-changes", "--diff"), true);
    });
  });
});
