import { installPlugin, TOKEN } from "../support/plugin";
import { expectRun, PATH, TWO_CONTROLLERS, World } from "../support/world";

describe("as a Pulumi package, started through a shim over the SDK's run-plugin", () => {
  const world = World.shared();
  let key: { url: string; ssh: { privateKey: string } };

  beforeAll(async () => {
    await installPlugin(world.sandbox);
    key = (await world.viaKey()).git;
  });

  test("with secret and unknown arguments, a preview lists every child, contacts nothing and leaks nothing", async () => {
    const stack = await world.sandbox.program(`
      const pulumi = require("@pulumi/pulumi");
      const { local } = require("@pulumi/command");
      const later = new local.Command("later", { create: "true" }).stdout;
      const args = {
        version: "v2.8.8",
        kubeconfig: later,
        git: { url: later, ssh: { privateKey: pulumi.secret(${JSON.stringify(key.ssh.privateKey)}) } },
        branch: pulumi.secret("marker-branch"),
        path: "clusters/prod",
        revision: undefined,
      };
      // What a generated SDK does, in any language.
      exports.revision = new pulumi.ComponentResource("${TOKEN}", "flux", args, {}, true).revision;`);
    const output = expectRun(await stack.preview("--diff"), true);
    for (const name of ["flux-commit", "flux-source-controller", "flux-sync-gate"])
      expect(output).toContain(`::${name}]`);
    expect(output).not.toContain("marker-branch");
    expect(output).not.toContain(key.ssh.privateKey.split("\n")[3]);
    expect(world.git.connections()).toBe(0);
  });

  test("bootstraps Flux, and keeps its key out of the output and the state", async () => {
    const args = { version: "v2.8.8", context: "sandbox", path: PATH, ...TWO_CONTROLLERS };
    await world.stack.setSource(`
      const pulumi = require("@pulumi/pulumi");
      const privateKey = pulumi.secret(${JSON.stringify(key.ssh.privateKey)});
      const git = { url: ${JSON.stringify(key.url)}, ssh: { privateKey } };
      const args = { ...${JSON.stringify(args)}, git, revision: undefined };
      exports.revision = new pulumi.ComponentResource("${TOKEN}", "flux", args, {}, true).revision;`);
    const output = expectRun(await world.stack.up("--diff"), true);
    expect(await world.stack.outputs()).toEqual({ revision: `main@sha1:${await world.repository.head()}` });
    await world.expectApp();
    expect(output + (await world.stack.export())).not.toContain(key.ssh.privateKey.split("\n")[3]);
  });
});
