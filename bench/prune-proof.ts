import { waitFor } from "../sandbox";
import { Arena, PATH, succeeded } from "./arena";
import { peakOfProgram } from "./memory";
import { alternate } from "./samples";

const KUSTOMIZATIONS = "/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations";
const FILES_PER_APP = 3;

export interface BranchChange {
  readonly unchangedPreviews: readonly number[];
  readonly previews: readonly number[];
  readonly update: number;
  /** The peak memory of the program in a preview of the change. */
  readonly megabytes: number;
}

const configMap = (name: string, value: string): string =>
  JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "default" }, data: { value } });

export function appFiles(name: string): [path: string, text: string][] {
  const kustomization = {
    apiVersion: "kustomize.toolkit.fluxcd.io/v1",
    kind: "Kustomization",
    metadata: { name, namespace: "flux-system" },
    spec: {
      interval: "1h",
      prune: true,
      path: `apps/${name}`,
      sourceRef: { kind: "GitRepository", name: "flux-system" },
    },
  };
  const parts = Array.from({ length: FILES_PER_APP }, (_, index) => `${name}-${index}`);
  return [
    [`${PATH}/${name}.yaml`, JSON.stringify(kustomization)],
    ...parts.map((part): [string, string] => [`apps/${name}/${part}.yaml`, configMap(part, "old")]),
  ];
}

/** A cluster with `count` child Kustomizations, and a branch `next` that differs in one file. */
function withFleet<T>(count: number, work: (arena: Arena) => Promise<T>): Promise<T> {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => appFiles(`app${index}`)).flat());
  return Arena.use({ files }, async (arena) => {
    const { repository, sandbox } = arena;
    await arena.registerKey();
    await succeeded(arena.bootstrap("pulumi"));
    const allApplied = async (): Promise<boolean> => {
      const live = await sandbox.cluster.list<{ status?: { inventory?: object } }>(KUSTOMIZATIONS);
      return live.filter(({ status }) => status?.inventory).length > count;
    };
    await waitFor("every Kustomization to apply", allApplied, { seconds: 600, pauseMs: 3000 });
    await repository.git(["branch", "next", "main"]);
    await repository.commit({ "apps/app0/app0-0.yaml": configMap("app0-0", "new") }, { branch: "next" });
    return work(arena);
  });
}

/** Times a preview of that branch as a pull request, and an unchanged preview. */
export function previewRequest(count: number, runs: number): Promise<[request: number[], unchanged: number[]]> {
  return withFleet(count, (arena) => {
    const preview = async (previewRef?: string): Promise<number> => {
      await arena.setArguments({ previewRef });
      const { seconds, output } = await succeeded(arena.stack.preview());
      if (previewRef && !output.includes("add 0, change 1 and delete 0")) throw new Error(output);
      return seconds;
    };
    return alternate(runs, () => preview("next"), preview);
  });
}

/** Times a switch to that branch. */
export function changeBranch(count: number, runs: number): Promise<BranchChange> {
  return withFleet(count, async (arena) => {
    const { stack } = arena;
    const preview = async (branch: string): Promise<number> => {
      await arena.setArguments({ branch });
      return (await succeeded(stack.preview())).seconds;
    };
    const [unchangedPreviews, previews] = await alternate(
      runs,
      () => preview("main"),
      () => preview("next"),
    );
    const megabytes = await peakOfProgram(preview("next"));
    const update = (await succeeded(arena.bootstrap("pulumi"))).seconds;
    return { unchangedPreviews, previews, update, megabytes };
  });
}
