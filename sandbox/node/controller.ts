import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { request } from "../host/http";
import { LOOPBACK } from "../host/ports";
import { Scope } from "../host/scope";
import { program } from "../programs";
import type { NodeContext } from "./context";
import { expand, resolveEnvironment } from "./environment";
import type { Log } from "./logs";
import { appOf, type ContainerSpec, type Pod, type Probe } from "./objects";
import { Route } from "./services";
import type { Workload } from "./workload";

export type Controller =
  "source-controller" | "kustomize-controller" | "helm-controller" | "notification-controller" | "source-watcher";

export interface Launch {
  pod: Pod;
  spec: ContainerSpec;
  log: Log;
  crash: boolean;
}

export function realController({ controllers }: NodeContext, pod: Pod, spec: ContainerSpec): Controller | undefined {
  return controllers.find((name) => spec.name === "manager" && (appOf(pod) === name || spec.image.includes(name)));
}

const flagValue = (args: string[], name: string): string | undefined =>
  args.findLast((arg) => arg.startsWith(`--${name}=`))?.slice(name.length + 3);

/** Runs a Flux controller as a host process, with its pod's arguments, environment and service account. */
export function startController(context: NodeContext, name: Controller, launch: Launch): Promise<Workload> {
  const { pod, spec, log, crash } = launch;
  const { plane, services, faults } = context;
  const { namespace, uid } = pod.metadata;

  return Scope.open(async (scope) => {
    // Like an emptyDir, it survives the container and is new for each pod.
    const home = join(plane.directory, "pods", uid);
    for (const volume of ["data", "tmp"]) await mkdir(join(home, volume), { recursive: true });
    const KUBECONFIG = join(home, "kubeconfig");
    await writeFile(KUBECONFIG, plane.kubeconfig(await plane.client.tokenOf(namespace, pod.spec.serviceAccountName)));

    const routes: Route[] = [];
    async function routeTo(host: string): Promise<string> {
      const route = new Route(services, host, namespace, await scope.port());
      scope.defer(() => route.sync("refused"));
      routes.push(route);
      await route.sync(faults.services.interference(pod));
      return route.address;
    }

    const env = await resolveEnvironment(plane.client, pod, spec);
    // The lease's namespace comes from a file that only a real pod has.
    const args = (spec.args ?? [])
      .filter((arg) => !arg.startsWith("--enable-leader-election"))
      .map((arg) => expand(arg, env));
    const [http, health] = await Promise.all([scope.port(), scope.port()]);
    const events = flagValue(args, "events-addr");
    // Of a repeated flag, the last one counts.
    args.push(`--health-addr=${LOOPBACK}:${health}`, "--metrics-addr=0");
    if (events) args.push(`--events-addr=http://${await routeTo(new URL(events).hostname)}/`);
    if (name === "notification-controller") {
      context.receiver.port = await scope.port();
      args.push(`--events-addr=${LOOPBACK}:${http}`, `--receiverAddr=${LOOPBACK}:${context.receiver.port}`);
    }
    if (crash) args.push("--feature-gates=SandboxCrash=true");
    if (name.startsWith("source-"))
      args.push(`--storage-path=${join(home, "data")}`, `--storage-addr=${LOOPBACK}:${http}`);
    const shard = appOf(pod).startsWith(`${name}-`) ? appOf(pod).slice(name.length) : "";
    if (name !== "source-controller" && name !== "notification-controller")
      env.SOURCE_CONTROLLER_LOCALHOST = await routeTo(
        await advertisedHost(context, namespace, `source-controller${shard}`),
      );
    if (name === "kustomize-controller")
      env.SOURCE_WATCHER_LOCALHOST = await routeTo(await advertisedHost(context, namespace, "source-watcher"));

    const folders = { HOME: home, TMPDIR: join(home, "tmp"), TUF_ROOT: join(home, "tmp", ".sigstore") };
    const child = scope.spawn(await program(name), args, {
      cwd: home,
      env: { ...env, ...folders, KUBECONFIG, GODEBUG: "netdns=go" },
      onOutput: (text) => {
        log.write(text, (line) => routes.reduce((result, route) => route.translate(result), line));
      },
    });

    let syncing: Promise<unknown> = Promise.resolve();
    return {
      port: http,
      exited: child.done.then(async ({ code }) => {
        await syncing.catch(() => undefined);
        await scope.close();
        return code;
      }),
      kill: (signal) => child.kill(signal),
      probe: (probe) => httpProbe(probe, ["http", 9090].includes(probe.httpGet?.port ?? "") ? http : health),
      async sync(current) {
        if (child.running)
          await (syncing = Promise.all(routes.map((route) => route.sync(faults.services.interference(current)))));
      },
    } satisfies Workload;
  });
}

/** The host in the URLs of a controller's artifacts. */
async function advertisedHost({ plane, clusterDomain }: NodeContext, namespace: string, name: string): Promise<string> {
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;
  const deployment = await plane.client.get<{ spec: { template: Pod } }>(path);
  const args = deployment?.spec.template.spec.containers.flatMap(({ args = [] }) => args) ?? [];
  const host = flagValue(args, "storage-adv-addr") ?? `${name}.${namespace}.svc.${clusterDomain}.`;
  return expand(host, { RUNTIME_NAMESPACE: namespace });
}

async function httpProbe({ httpGet, timeoutSeconds }: Probe, port: number): Promise<string | undefined> {
  if (!httpGet) return undefined;
  const url = `http://${LOOPBACK}:${port}${httpGet.path ?? "/"}`;
  try {
    const { status } = await request(url, { signal: AbortSignal.timeout(timeoutSeconds * 1000) });
    return status < 400 ? undefined : `HTTP probe failed with statuscode: ${status}`;
  } catch (error) {
    const refused = (error as NodeJS.ErrnoException).code === "ECONNREFUSED";
    return `Get "${url}": ${refused ? `dial tcp ${LOOPBACK}:${port}: connect: connection refused` : "context deadline exceeded"}`;
  }
}
