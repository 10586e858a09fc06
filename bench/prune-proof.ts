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

/** Times a switch to a branch that differs in one file, on a cluster with `count` child Kustomizations. */
export function changeBranch(count: number, runs: number): Promise<BranchChange> {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => appFiles(`app${index}`)).flat());
  return Arena.use({ files }, async (arena) => {
    const { repository, sandbox, stack } = arena;
    await arena.registerKey();
    await succeeded(arena.bootstrap("pulumi"));
    const allApplied = async (): Promise<boolean> => {
      const live = await sandbox.cluster.list<{ status?: { inventory?: object } }>(KUSTOMIZATIONS);
      return live.filter(({ status }) => status?.inventory).length > count;
    };
    await waitFor("every Kustomization to apply", allApplied, { seconds: 600, pauseMs: 3000 });
    await repository.git(["branch", "next", "main"]);
    await repository.commit({ "apps/app0/app0-0.yaml": configMap("app0-0", "new") }, { branch: "next" });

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
