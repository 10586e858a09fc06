import type { Cluster, Repository } from "../../../sandbox";
import { APP, PATH, type World } from "../world";
import type { Case } from "./case";
import { caseOf, SHARED_NAMESPACES } from "./layout";
import { listKind, listObjects, type LiveObject } from "./live-objects";
import { CHART } from "./render";

export const PATHS = [PATH, "clusters/other"];

export const CONCURRENT = {
  target: { kind: "Deployment", name: "kustomize-controller" },
  patch: JSON.stringify([{ op: "add", path: "/spec/template/spec/containers/0/args/-", value: "--concurrent=12" }]),
};

/** Bootstraps a Flux that can apply any case. Returns the repository of their submodules. */
export async function bootstrapForCases(world: World): Promise<Repository> {
  const library = await world.git.createRepository("library", { files: { "README.md": "Library\n" } });
  const { privateKey, publicKey } = await world.git.newKey();
  await world.repository.addDeployKey(publicKey);
  await library.addDeployKey(publicKey, { readOnly: true });

  const namespaces = SHARED_NAMESPACES.filter((name) => name !== "default")
    .map((name) => `apiVersion: v1\nkind: Namespace\nmetadata:\n  name: ${name}\n`)
    .join("---\n");
  const shared = PATHS.flatMap((path) => [
    [`${path}/namespaces.yaml`, namespaces],
    [`${path}/shop.yaml`, APP],
  ]);
  await world.repository.commit({ ...Object.fromEntries(shared), ...CHART });
  await world.set({
    github: undefined,
    git: { url: world.repository.sshUrl, ssh: { privateKey } },
    branch: "main",
    components: ["source-controller", "kustomize-controller", "helm-controller"],
    patches: [CONCURRENT],
    interval: "1h",
    timeout: "8m",
    sync: { recurseSubmodules: true },
    variables: { values: { unused: "x" }, root: false },
    allow: ["path-change"],
  });
  await world.up();
  return library;
}

/** Puts an object that Flux does not know in each namespace of a case, and sets the annotations that Git lacks. */
export async function changeByHand(cluster: Cluster, cases: Case[]): Promise<void> {
  for (const { id, metadata } of await listKind(cluster, "Namespace")) {
    if (!isOfCase(id, cases)) continue;
    await cluster.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "by-hand", namespace: metadata.name },
    });
  }
  const objects = await liveObjectsOf(cluster, cases);
  for (const { name, liveAnnotations } of cases.flatMap(({ annotated }) => annotated)) {
    const object = objects.find(({ metadata }) => metadata.name.includes(name));
    if (object) await cluster.patch(`${object.path}?fieldManager=test`, { metadata: { annotations: liveAnnotations } });
  }
}

/** Leaves out what is terminating, and what earlier cases have left behind. */
export async function liveObjectsOf(cluster: Cluster, cases: Case[]) {
  const objects = await listObjects(cluster);
  return objects.filter(({ id, metadata }) => !metadata.deletionTimestamp && (!caseOf(id) || isOfCase(id, cases)));
}

const isOfCase = (id: string, cases: Case[]) => cases.some(({ name }) => name === caseOf(id));

/** The id of the object of that kind which has applied this one. */
export function ownerOf({ metadata: { labels = {} } }: LiveObject, kind: "Kustomization" | "HelmRelease"): string {
  const group = `${kind === "HelmRelease" ? "helm" : "kustomize"}.toolkit.fluxcd.io`;
  return `${kind}/${labels[`${group}/namespace`]}/${labels[`${group}/name`]}`;
}
