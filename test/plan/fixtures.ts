import { NEVER_PRUNED } from "../../src/flux/model/kinds";
import { FIELD_MANAGER, REPLACE_TOKEN } from "../../src/flux/model/metadata";
import { parseRelease } from "../../src/flux/release/parse";
import { renderInstall } from "../../src/flux/render/install";
import { renderSecrets } from "../../src/flux/render/secrets";
import { idOf, refOf } from "../../src/kube/object";
import { sha256 } from "../../src/lib/digest";
import type { Desired, Observed } from "../../src/plan/inputs";
import { plan, type Plan } from "../../src/plan/plan";
import { NO_CHANGES } from "../../src/prune/proof";
import { configOf } from "../support/arguments";
import { TINY_RELEASE } from "../support/releases";

export const OWNER = { stack: "acme/infra/prod", urn: "urn:pulumi:prod::infra::flux" };
export const CRD = "things.source.toolkit.fluxcd.io";

export const ID = {
  crd: `CustomResourceDefinition/${CRD}`,
  namespace: "Namespace/flux-system",
  deployment: "Deployment/flux-system/kustomize-controller",
  secret: "Secret/flux-system/flux-system",
  source: "GitRepository/flux-system/flux-system",
  root: "Kustomization/flux-system/flux-system",
  state: "ConfigMap/flux-system/flux-bootstrap",
};

const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: CRD },
  spec: { group: "source.toolkit.fluxcd.io", versions: [{ name: "v1", storage: true }] },
};
const release = parseRelease({ ...TINY_RELEASE, "crds.yaml": JSON.stringify(crd) });

export function desiredOf(args: object = {}, newToken = "new"): Desired {
  const config = configOf({ components: ["source-controller", "kustomize-controller"], ...args });
  const rendered = renderInstall(config, { ...release, version: config.version! });
  return { config, rendered, secrets: renderSecrets(config, { password: "token" }), owner: OWNER, newToken };
}

export const emptyCluster = (): any => ({
  server: "https://cluster",
  context: "prod",
  kubernetesVersion: "v1.34.3",
  objects: {},
  unreadable: [],
  controllers: [],
  kustomizations: [],
  servesPolicies: true,
  omittedComponents: {},
  omittedShards: {},
  readers: {},
  removable: [],
  denied: [],
});

export function planFor(desired: Desired, cluster: any, observed: Partial<Observed> = {}) {
  const source = { state: { changes: [] } };
  return plan(desired, {
    cluster: { state: cluster },
    source,
    patchedObjects: desired.rendered.objects,
    pruneProof: NO_CHANGES,
    ...observed,
  });
}

export function accepted(result: ReturnType<typeof plan>): Plan {
  if ("refusals" in result) throw new Error(`Refused: ${result.refusals.map(({ cause }) => cause).join("; ")}`);
  return result;
}

/** The cluster after a successful first update, in which every token was "old". */
export function installedCluster(args: object = {}): any {
  const cluster = emptyCluster();
  const first = accepted(planFor(desiredOf(args, "old"), emptyCluster()));
  for (const { manifest, liveAnnotations } of [...first.objects, first.stateConfigMap]) {
    const live: any = JSON.parse(JSON.stringify(manifest));
    live.metadata.annotations = { ...liveAnnotations };
    const fieldsV1 = { "f:metadata": { "f:annotations": { [`f:${REPLACE_TOKEN}`]: {} } } };
    live.metadata.managedFields = [{ manager: FIELD_MANAGER, operation: "Apply", fieldsV1 }];
    cluster.objects[idOf(manifest)] = live;
    if (![...NEVER_PRUNED, "ConfigMap"].includes(live.kind)) cluster.removable.push(refOf(manifest));
    if (live.kind !== "Deployment") continue;
    live.status = { replicas: 1, updatedReplicas: 1, availableReplicas: 1 };
    cluster.controllers.push(live);
  }
  const { objects } = cluster;
  const conditions = () => [{ type: "Ready", status: "True", reason: "Succeeded" }];
  objects[ID.source].status = { conditions: conditions(), artifact: { revision: "main@sha1:1" } };
  objects[ID.root].status = {
    conditions: conditions(),
    lastAppliedRevision: "main@sha1:1",
    inventory: { entries: [] },
  };
  objects[ID.secret].data.password = sha256(objects[ID.secret].data.password);
  Object.assign(objects[ID.state].data, { owner: OWNER.stack, holder: OWNER.urn, claimStamp: "old" });
  cluster.kustomizations.push(objects[ID.root]);
  return cluster;
}
