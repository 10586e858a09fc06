import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Child, program } from "../../sandbox";
import type { OpenCheckout } from "../../src/flux/build/artifact";
import { inputsComparer } from "../../src/flux/build/compare";
import { type FileTree, type Leaf, treeOf, unreadableTree } from "../../src/flux/build/file-tree";
import { type BuildFiles, withoutLoadRestriction } from "../../src/flux/build/load-restriction";
import { FLUX_KINDS } from "../../src/flux/model/kinds";
import { variablesIn } from "../../src/flux/model/variables";
import { KINDS } from "../../src/kube/live";
import { groupOf, idOf } from "../../src/kube/object";
import { parseManifests } from "../../src/kube/parse-manifests";
import { sha256 } from "../../src/lib/digest";
import { provePruning, type PruneFinding } from "../../src/prune/proof";
import type { ProofReader } from "../../src/prune/build";
import { walk } from "../../src/prune/walk";
import { isBuildKind } from "../../src/prune/cluster-model";
import { configOf } from "../support/arguments";

/** Text, bytes, objects to write as YAML documents, or `null` to delete. */
export type Files = Record<string, string | Buffer | object | object[] | null>;

const { install } = configOf();
const OWN_SPEC = { url: "ssh://ours", ref: { branch: "main" } };
const ROOT_SPEC = { path: "root", prune: true, sourceRef: { kind: "GitRepository", name: "flux-system" } };

export const configMap = (name: string, data = {}, namespace = "default") => ({
  ...KINDS.configMap,
  metadata: { name, namespace },
  data,
});

export const flux = (kind: keyof typeof FLUX_KINDS, name: string, spec: object) => ({
  ...FLUX_KINDS[kind],
  metadata: { name, namespace: "flux-system" },
  spec,
});

export const child = (name: string, spec: object = {}) =>
  flux("kustomization", name, { ...ROOT_SPEC, path: `./${name}`, ...spec });

export const SUBMODULE = (commit: string) => `submodule ${commit}`;

export function memoryTree(files: Files): FileTree {
  const leaves = new Map<string, Leaf>();
  for (const [path, value] of Object.entries(files)) {
    if (value === null) continue;
    const isText = typeof value === "string" || Buffer.isBuffer(value);
    const bytes = Buffer.from(
      isText
        ? value
        : [value]
            .flat()
            .map((object) => JSON.stringify(object))
            .join("\n---\n"),
    );
    const entry = {
      path,
      id: sha256(bytes),
      kind: bytes.toString().startsWith("submodule ") ? "submodule" : "file",
    } as const;
    leaves.set(path, { entry, tree: { bytes: async () => bytes } as any });
  }
  return treeOf(leaves);
}

/** The real kustomize, with the load restriction that the Kubernetes provider's has. */
export async function kustomize(files: BuildFiles, folder: string) {
  const root = mkdtempSync(join(tmpdir(), "prune-test-"));
  for (const [path, contents] of Object.entries(withoutLoadRestriction(files))) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), contents);
  }
  const { ok, stdout, output } = await new Child(await program("kustomize"), ["build", join(root, folder)]).done;
  rmSync(root, { recursive: true });
  return ok ? { objects: parseManifests(stdout, "the build") } : { error: output };
}

export interface Case {
  before: Files;
  change: Files;
  /** The inventory of each Kustomization by its name, as `Kind/namespace/name`. The root's is called `flux-system`. */
  inventories: Record<string, string[]>;
  /** Sources, ArtifactGenerators, ConfigMaps and Secrets in the cluster that `before` does not define. */
  live?: any[];
  ownSpec?: object;
  /** The stack's ConfigMap and Secret, where the run changes them. */
  variables?: any[];
}

const API_VERSIONS = Object.fromEntries(
  Object.values({ ...KINDS, ...FLUX_KINDS }).map(({ kind, apiVersion }) => [kind, apiVersion]),
);

function entryOf(id: string) {
  const [kind, ...rest] = id.split("/");
  const apiVersion = API_VERSIONS[kind!]!;
  return { id: [rest.at(-2), rest.at(-1), groupOf(apiVersion), kind].join("_"), v: apiVersion.split("/").at(-1) };
}

/** Runs the proof for a change of branch. The cluster holds the objects that `before` spells out, and `live`. */
export async function prove({ before, change, inventories, live = [], ownSpec, variables }: Case) {
  const written = Object.values(before)
    .flat()
    .filter((value: any) => value?.metadata);
  const objects = [flux("kustomization", "flux-system", ROOT_SPEC), ...written, ...live].map((object: any) => {
    if (object.kind === "ArtifactGenerator") return { ...object, status: { inventory: object.spec.artifacts } };
    if (object.kind === "HelmRelease") return { ...object, status: { history: [{ chartName: "web" }] } };
    const entries = object.kind === "Kustomization" ? inventories[object.metadata.name]?.map(entryOf) : undefined;
    return { ...object, status: { inventory: { entries }, conditions: [{ type: "Ready", status: "True" }] } };
  });
  const trees = { before: memoryTree(before), after: memoryTree({ ...before, ...change }) };
  const open: OpenCheckout = async ({ kind, spec, afterOurCommit }) =>
    spec.url === OWN_SPEC.url
      ? trees[afterOurCommit ? "after" : "before"]
      : unreadableTree([kind, spec], "another source");

  const built: string[] = [];
  const checkout = { kind: "GitRepository", spec: { ...OWN_SPEC, ...ownSpec } };
  const own = {
    install,
    before: { ...checkout, revision: "old" },
    after: { ...checkout, afterOurCommit: true },
    managesItself: true,
    rootSpec: ROOT_SPEC,
    variables,
  };
  const fluxObjects = objects.filter((object) => isBuildKind(object) || object.kind === "HelmRelease");
  const reader = {
    compare: inputsComparer(open),
    async variables(ref) {
      const found = objects.find((object) => idOf(object) === idOf(ref));
      return found ? variablesIn(found) : "missing";
    },
    kustomize(files, folder) {
      built.push(folder);
      return kustomize(files, folder);
    },
  } satisfies ProofReader;
  const walked = await walk(fluxObjects, own, reader);
  const { findings } = await provePruning(fluxObjects, [walked], async (ref) => ({ ref, dependents: [] }));
  const describe = ({ kustomization, deletions, doubt }: PruneFinding) =>
    doubt
      ? `${kustomization.name} is in doubt: ${doubt.reason}`
      : `${kustomization.name} prunes ${deletions.map(({ ref }) => ref.name).join(", ")}`;
  const verdicts = findings.filter(({ doubt }) => !doubt?.isTransient).map(describe);
  return {
    verdicts,
    onTheWay: findings.filter(({ doubt }) => doubt?.isTransient).map(describe),
    findings,
    built,
    walked,
  };
}
