import { startCluster, startSandbox } from "../sandbox";
import { Scope } from "../sandbox/host/scope";
import { succeeded } from "./arena";

export interface Instances {
  readonly seconds: number;
  readonly megabytes: number;
}

/** One `pulumi up` of a stack with `count` clusters and one repository. A machine has one real node, so these are simulated. */
export async function bootstrapInstances(count: number, env: Record<string, string>): Promise<Instances> {
  const scope = new Scope();
  try {
    const sandbox = await scope.adopt(startSandbox({ node: true }));
    const clusters = [sandbox.cluster];
    while (clusters.length < count) clusters.push(await scope.adopt(startCluster({ node: true })));
    const repository = await sandbox.git.createRepository("fleet", { files: { "README.md": "" } });
    const { privateKey, publicKey } = await sandbox.git.newKey();
    await repository.addDeployKey(publicKey);

    const components = clusters.map(({ kubeconfigPath: kubeconfig }, index) => {
      const args = {
        version: "v2.8.8",
        kubeconfig,
        git: { url: repository.sshUrl, ssh: { privateKey } },
        path: `clusters/${index}`,
      };
      return `new (require("@pulumi-gitops/flux-bootstrap").FluxBootstrap)("flux-${index}", ${JSON.stringify(args)});`;
    });
    const stack = await sandbox.program(components.join("\n"));
    const { seconds } = await succeeded(stack.run(["up", "--yes", "--skip-preview"], { env }));
    return { seconds, megabytes: Buffer.byteLength(await stack.export()) / 1e6 };
  } finally {
    await scope.close();
  }
}
