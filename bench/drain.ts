import { waitFor } from "../sandbox";
import { Arena, PATH, succeeded } from "./arena";

const KUSTOMIZATIONS = "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations";

/** A Kustomization with a Deployment, a Service and a ConfigMap. The Deployment has no pod, so the node is not measured. */
function filesOf(name: string): [path: string, text: string][] {
  const metadata = { name, namespace: "default" };
  const template = { metadata: { labels: { name } }, spec: { containers: [{ name, image: "example.com/app:1" }] } };
  const objects = [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: 0, selector: { matchLabels: { name } }, template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { clusterIP: "None" } },
    { apiVersion: "v1", kind: "ConfigMap", metadata },
  ];
  const kustomization = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name, namespace: "flux-system" },
    spec: { interval: "1h", path: name, prune: true, sourceRef: { kind: "GitRepository", name: "flux-system" } },
  };
  return [
    [`${PATH}/${name}.yaml`, JSON.stringify(kustomization)],
    [`${name}/all.yaml`, objects.map((object) => JSON.stringify(object)).join("\n---\n")],
  ];
}

/** The seconds from the start of the teardown to the first line of Flux's own removal, and those of the whole destroy. */
export function drainKustomizations(count: number): Promise<{ drain: number; destroy: number }> {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => filesOf(`app-${index}`)).flat());
  return Arena.use({ files, extraArgs: { destroy: { drain: true } } }, async (arena) => {
    await arena.registerKey();
    await succeeded(arena.bootstrap("pulumi"));
    const allApplied = async (): Promise<boolean> =>
      (await arena.sandbox.cluster.list<{ status?: { inventory?: object } }>(KUSTOMIZATIONS)).every(
        ({ status }) => status?.inventory,
      );
    await waitFor("Flux to apply every Kustomization", allApplied, { seconds: 600 });

    const marks = [/teardown deleting/, /Waiting for (the controllers to stop|Flux's)/];
    const times: number[] = [];
    const onOutput = (text: string): void => {
      while (marks[times.length]?.test(text)) times.push(performance.now() / 1000);
    };
    const { seconds } = await succeeded(arena.stack.run(["destroy", "--yes", "--skip-preview"], { onOutput }));
    const [start = NaN, end = NaN] = times;
    return { drain: end - start, destroy: seconds };
  });
}
