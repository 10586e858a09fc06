import { setTimeout as sleep } from "node:timers/promises";
import {
  type ClusterOptions,
  type ProgramStack,
  type Repository,
  type Result,
  type Sandbox,
  startSandbox,
} from "../sandbox";

export const PATH = "clusters/prod";

export type Tool = "pulumi" | "flux";

export interface Setting {
  readonly files?: Record<string, string>;
  /** More arguments for the component. The flux CLI does not get them. */
  readonly extraArgs?: object;
  readonly cluster?: ClusterOptions;
}

const APP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\n  namespace: default\n";

export async function succeeded(run: Promise<Result>): Promise<Result> {
  const result = await run;
  if (!result.ok) throw new Error(result.output);
  return result;
}

const programWith = (args: object): string =>
  `new (require("@pulumi-gitops/flux-bootstrap").FluxBootstrap)("flux", ${JSON.stringify(args)});`;

/** A fresh sandbox in which either tool gets the same repository, the same key and its own default settings. */
export class Arena {
  private constructor(
    readonly sandbox: Sandbox,
    readonly repository: Repository,
    readonly stack: ProgramStack,
    private readonly key: { publicKey: string; privateKeyPath: string },
    private readonly args: object,
  ) {}

  static async use<T>({ files, extraArgs, cluster }: Setting, work: (arena: Arena) => Promise<T>): Promise<T> {
    const sandbox = await startSandbox(cluster);
    try {
      const repository = await sandbox.git.createRepository("fleet", {
        files: { [`${PATH}/app.yaml`]: APP, ...files },
      });
      const key = await sandbox.git.newKey();
      const args = {
        version: "v2.8.8",
        kubeconfig: sandbox.cluster.kubeconfigPath,
        git: { url: repository.sshUrl, ssh: { privateKey: key.privateKey } },
        path: PATH,
        ...extraArgs,
      };
      return await work(new Arena(sandbox, repository, await sandbox.program(programWith(args)), key, args));
    } finally {
      await sandbox.stop();
    }
  }

  /** `before` is source for the start of the program. */
  setArguments(changes: object, before = ""): Promise<void> {
    return this.stack.setSource(before + programWith({ ...this.args, ...changes }));
  }

  registerKey(): Promise<number> {
    return this.repository.addDeployKey(this.key.publicKey);
  }

  /** With `timeline`, prints each line of output with the seconds since the start. */
  bootstrap(tool: Tool, timeline = false): Promise<Result> {
    const started = performance.now();
    const onOutput = (text: string): void => {
      const at = ((performance.now() - started) / 1000).toFixed(1).padStart(6);
      for (const line of timeline ? text.split("\n") : []) if (/\w/.test(line)) console.log(at, line.slice(0, 150));
    };
    if (tool === "pulumi") return this.stack.run(["up", "--yes", "--skip-preview"], { onOutput });
    const flags = [
      `--url=${this.repository.sshUrl}`,
      `--private-key-file=${this.key.privateKeyPath}`,
      `--path=${PATH}`,
    ];
    return this.sandbox.flux(["bootstrap", "git", "--silent", ...flags], { onOutput });
  }
}

/** For its first 10 s, a kubelet delays each new pod's probes by a random time of up to 10 s, whichever tool made the pod. */
export async function nodeToSettle({ sandbox }: Arena): Promise<void> {
  const [node] = await sandbox.cluster.list<{ metadata: { creationTimestamp: string } }>("/api/v1/nodes");
  await sleep(Math.max(0, Date.parse(node?.metadata.creationTimestamp ?? "") + 10_000 - Date.now()));
}
