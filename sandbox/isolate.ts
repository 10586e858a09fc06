// Usage: tsx sandbox/isolate.ts COMMAND [ARGUMENT]...
// Runs a command in namespaces of its own, with no route outside. Only there can a sandbox start the real node.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Child } from "./host/child";
import { Scope } from "./host/scope";
import { install, program, PROGRAM_GROUPS } from "./programs";
import { CONTAINERS_CGROUP } from "./real-node/isolation";
import { BRIDGE, NODE_ADDRESS, SERVICE_RANGE } from "./real-node/network";

const UNSHARE = ["--net", "--mount", "--pid", "--uts", "--cgroup", "--fork", "--kill-child", "--mount-proc"];

async function requireNamespaces(): Promise<void> {
  const hint = "`npm test` and `npm run test:e2e` use the simulated node, which needs neither.";
  if (process.getuid?.() !== 0) throw new Error(`The real node needs root and Linux namespaces. ${hint}`);
  const { ok, output } = await new Child("unshare", [...UNSHARE, "true"]).done;
  if (!ok) throw new Error(`The real node needs root and Linux namespaces, and got: ${output.trim()}\n${hint}`);
}

async function main(command: string[]): Promise<number> {
  if (command.length === 0) throw new Error("Usage: tsx sandbox/isolate.ts COMMAND [ARGUMENT]...");
  await requireNamespaces();
  await install(PROGRAM_GROUPS.node);

  const scope = new Scope();
  try {
    // What a killed command leaves behind is removed from here, since its own janitor ends with the namespaces.
    const TMPDIR = await scope.directory("isolated");
    // The kernel refuses to remove a cgroup that holds a process.
    const cgroups = ["/sys/fs/cgroup", "-depth", "-type", "d", "-path", `*/${CONTAINERS_CGROUP}*`, "-delete"];
    scope.defer(() => new Child("find", cgroups).done);

    const network = [await program("ip"), NODE_ADDRESS, BRIDGE, SERVICE_RANGE];
    const script = join(__dirname, "real-node", "enter.sh");
    const child = spawn("unshare", [...UNSHARE, "bash", script, ...network, ...command], {
      stdio: "inherit",
      env: { ...process.env, TMPDIR, SANDBOX_ADDRESS: NODE_ADDRESS, SANDBOX_ISOLATED: "1" },
    });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill("SIGKILL"));
    const [code] = (await once(child, "exit")) as [number | null];
    return code ?? 1;
  } finally {
    await scope.close();
  }
}

main(process.argv.slice(2)).then(
  (code) => process.exit(code),
  (error: unknown) => {
    console.error(error instanceof Error ? error.message : error);
    process.exit(1);
  },
);
