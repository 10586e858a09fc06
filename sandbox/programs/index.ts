import { report } from "./report";
import { locate } from "./source";
import { PROGRAMS } from "./table";

export type ProgramName = keyof typeof PROGRAMS;

const base: ProgramName[] = [
  "etcd",
  "kube-apiserver",
  "kube-controller-manager",
  "kubectl",
  "gitea",
  "crane",
  "kustomize",
  "flux",
  "flux-2.8.3",
  "openssl",
  "ssh-keygen",
];

const engine: ProgramName[] = [
  "source-controller",
  "kustomize-controller",
  "pulumi-resource-kubernetes",
  "pulumi-language-nodejs",
  "pulumi",
  "pulumi-resource-command",
  "pulumi-resource-tls",
  "pulumi-resource-github",
  "tmux",
  ...base,
];

const node: ProgramName[] = [
  "kubelet",
  "kube-proxy",
  "kube-scheduler",
  "coredns",
  "containerd",
  "ctr",
  "nft",
  "ip",
  "stand-in-container",
  ...engine,
];

const ci: ProgramName[] = [...node, "helm-controller", "notification-controller", "node-22"];

/** Each group adds to the one before it. `base` needs no Go, and `node` is for the real node. */
export const PROGRAM_GROUPS = {
  base,
  engine,
  node,
  ci,
  all: [...ci, "pulumi-latest", "pulumi-language-yaml", "actionlint", "cosign"],
} satisfies Record<string, ProgramName[]>;

export const PROGRAM_NAMES = Object.keys(PROGRAMS) as ProgramName[];

/** The absolute path of a program, which is downloaded or built first if need be. */
export async function program(name: ProgramName): Promise<string> {
  return (await locate(name, PROGRAMS[name])).path;
}

/** Gets programs side by side, and prints where each came from. */
export async function install(names: readonly ProgramName[]): Promise<void> {
  const lines = await Promise.all(
    names.map(async (name) => `${name.padEnd(27)} ${(await locate(name, PROGRAMS[name])).origin}`),
  );
  lines.forEach(report);
}
