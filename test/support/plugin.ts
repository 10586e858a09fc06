import { mkdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { version } from "../../package.json";
import { program, type Sandbox } from "../../sandbox";
import { CHECKOUT } from "./consumer";

export const TOKEN = "flux-bootstrap:index:FluxBootstrap";

async function pluginFolder(sandbox: Sandbox, name: string): Promise<string> {
  const folder = join(sandbox.env.PULUMI_HOME!, "plugins", name);
  await mkdir(folder, { recursive: true });
  return folder;
}

/**
 * Installs the checkout as the plugin `flux-bootstrap`, and returns its path. The sandbox's Node language host may be
 * too old to launch a plugin from source, so a shim starts the SDK's entry point as a current host does.
 */
export async function installPlugin(sandbox: Sandbox): Promise<string> {
  const shim = join(
    await pluginFolder(sandbox, `resource-flux-bootstrap-v${version}`),
    "pulumi-resource-flux-bootstrap",
  );
  const command = [process.execPath, require.resolve("@pulumi/pulumi/cmd/run-plugin"), CHECKOUT];
  await writeFile(shim, `#!/bin/sh\nexec ${command.map((word) => `'${word}'`).join(" ")} "$@"\n`, { mode: 0o755 });
  return shim;
}

export async function installYaml(sandbox: Sandbox): Promise<void> {
  const folder = await pluginFolder(sandbox, "language-yaml-v1.25.0");
  await symlink(await program("pulumi-language-yaml"), join(folder, "pulumi-language-yaml"));
}
