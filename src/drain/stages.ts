import { isHelmRelease, isKustomization } from "../flux/model/kinds";
import { KINDS, type LiveObject } from "../kube/live";
import { groupOf } from "../kube/object";
import { valuesUnder } from "../lib/json";
import { type Deployed } from "./deployed";

/** The order in which the objects of one Kustomization are deleted. */
export const STAGE = {
  /** Objects that a controller has to clean up after. */
  served: 0,
  /** A claim stays for as long as a pod mounts it. A HelmRelease goes here if it holds anything up to `volumes`. */
  volumeUsers: 1,
  volumes: 2,
  /** Any workload may be a controller. A webhook that outlived its server would block the remaining deletions. */
  controllers: 3,
  /** What controllers read, such as accounts, roles and Secrets. */
  others: 4,
  kustomization: 5,
  /** Deleting one of these deletes other objects too, so they wait for everything else in the drain. */
  namespacesAndCrds: 6,
} as const;

const CONTROLLER_KINDS =
  /^(Deployment|StatefulSet|DaemonSet|ReplicaSet|ReplicationController|Job|CronJob|Pod|APIService|\w+WebhookConfiguration)$/;

/** Whether the group is one of Kubernetes' own or Flux's. Flux outlasts the drain, so its objects can go at any time. */
const NEEDS_NO_WORKLOAD =
  /^(\w*|(networking|storage|scheduling|node|discovery|coordination|certificates|resource|rbac\.authorization|flowcontrol\.apiserver|admissionregistration|apiregistration)\.k8s\.io|.*\.fluxcd\.io)$/;

export function isLoadBalancer({ kind, spec }: LiveObject<{ type: string }>): boolean {
  return kind === KINDS.service.kind && spec?.type === "LoadBalancer";
}

export function isNamespaceOrCrd({ kind }: LiveObject): boolean {
  return kind === KINDS.namespace.kind || kind === KINDS.crd.kind;
}

export function stageOf({ live, children }: Deployed): number {
  if (isKustomization(live)) return STAGE.kustomization;
  if (isHelmRelease(live)) {
    // A controller's chart often holds custom resources of its own, so those alone do not count.
    const needsController = children.some((child) => cleanupStageOf(child.live) !== undefined);
    return needsController ? STAGE.volumeUsers : STAGE.controllers;
  }
  if (isNamespaceOrCrd(live)) return STAGE.namespacesAndCrds;
  if (!NEEDS_NO_WORKLOAD.test(groupOf(live.apiVersion))) return STAGE.served;
  return cleanupStageOf(live) ?? (CONTROLLER_KINDS.test(live.kind) ? STAGE.controllers : STAGE.others);
}

/** The stage of an object that visibly holds something outside the cluster. */
function cleanupStageOf(live: LiveObject): number | undefined {
  const { kind, metadata, spec } = live;
  if (kind === KINDS.claim.kind || kind === KINDS.volume.kind) return STAGE.volumes;
  const hasFinalizer = metadata.finalizers?.some((name) => name !== "finalizers.fluxcd.io") ?? false;
  if (hasFinalizer || isLoadBalancer(live) || kind === KINDS.ingress.kind || kind === "Gateway") return STAGE.served;
  const mountsClaim = valuesUnder(spec, /^(persistentVolumeClaim|volumeClaimTemplates?)$/).length > 0;
  return mountsClaim && CONTROLLER_KINDS.test(kind) ? STAGE.volumeUsers : undefined;
}
