import { type Deployment, KINDS, label } from "../../kube/live";
import type { Manifest } from "../../kube/object";
import { rolloutState } from "../../kube/rollout";
import { objectsAt } from "../../lib/json";
import { COMPONENT } from "./metadata";

/** One of Flux's controllers, as the built objects define it. */
export interface Controller {
  /** Which program runs, such as `source-controller`. */
  readonly component: string;
  readonly deployment: string;
  /** The Service through which other controllers call this one, if there is one. */
  readonly service?: string;
}

/** The controllers whose work grows with the number of objects, and that can be sharded. */
export const RECONCILING_CONTROLLERS: readonly string[] = [
  "source-controller",
  "kustomize-controller",
  "helm-controller",
];

/** These controllers serve artifacts from their own disk, so only the elected leader ever becomes ready. */
const ONLY_LEADER_IS_READY = ["source-controller", "source-watcher"];

/** Why a controller's Deployment is not rolled out, or `undefined` when it is. */
export function controllerRollout(deployment: Deployment): string | undefined {
  return rolloutState(deployment, ONLY_LEADER_IS_READY.includes(label(deployment, COMPONENT) ?? "") ? 1 : undefined);
}

/** A further Deployment of one of the `controllers`, in the same namespace, as in Flux's sharding guide. */
export function isShardOf(controllers: readonly Manifest[], { kind, metadata }: Manifest): boolean {
  return (
    kind === KINDS.deployment.kind &&
    controllers.some(
      (controller) =>
        controller.kind === kind &&
        controller.metadata.namespace === metadata.namespace &&
        controller.metadata.name === metadata.labels?.[COMPONENT],
    )
  );
}

/** The name of each controller's service account, by the name of its Deployment. */
export function serviceAccountsIn(objects: readonly Manifest[]): Record<string, string> {
  const accounts = objects
    .filter(({ kind }) => kind === KINDS.deployment.kind)
    .map((deployment) => {
      const account = objectsAt(deployment, "spec", "template", "spec")[0]?.serviceAccountName;
      return [deployment.metadata.name, typeof account === "string" ? account : "default"] as const;
    });
  return Object.fromEntries(accounts);
}

export function controllersIn(objects: readonly Manifest[]): Controller[] {
  const services = objects.filter(({ kind }) => kind === KINDS.service.kind).map(({ metadata }) => metadata.name);
  return objects
    .filter(({ kind }) => kind === KINDS.deployment.kind)
    .map(({ metadata: { name, labels } }) => ({
      component: labels?.[COMPONENT] ?? name,
      deployment: name,
      service: services.find((service) => service === name),
    }));
}
