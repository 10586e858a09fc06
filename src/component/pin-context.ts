import { stateConfigMapRef } from "../flux/model/install-ref";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf } from "../kube/object";
import type { ContextRef } from "../kube/pinned-context";
import { hasUnknown } from "../lib/unknown";
import type { ComponentContext } from "./context";
import { resolveString } from "./interop/values";
import { invokeStep, registerStep } from "./run-step";

/** What earlier runs knew about the cluster. A program can read its earlier state only from a resource's outputs. */
export interface Pin {
  /** Set when a kubeconfig file chooses the context, because `kubectl config use-context` can change that choice. */
  readonly context?: ContextRef;
  /** The server that the same `kubeconfig` and `context` first led to. */
  readonly server: string;
  /** Whether no earlier run has used this API server. */
  readonly isFirstUse: boolean;
}

export async function pinContext(context: ComponentContext): Promise<Pin> {
  const { cluster } = context.config;
  const { output } = registerStep(context, "pin-context", cluster, { after: [] });
  const [name, server, since] = await Promise.all([
    resolveString(output.name),
    resolveString(output.server),
    resolveString(output.since.apply(String)),
  ]);
  const isChosenByFile = cluster.context === undefined && !cluster.kubeconfig?.startsWith("{");
  // An update knows no output of a step that `--target` or `--exclude` has kept from being created.
  const isPinned = isChosenByFile && (context.preview || !hasUnknown(name));
  return { context: isPinned ? { name, server } : undefined, server, isFirstUse: Number(since) >= context.started };
}

/** A rebuilt cluster and a stranger's can have the same context. Only the stranger's leaves the pinned server answering. */
export async function formerServerOf(
  context: ComponentContext,
  { server }: Pin,
  cluster: ClusterState,
): Promise<string | undefined> {
  const isInstalled = cluster.objects[idOf(stateConfigMapRef(context.config.namespace))] !== undefined;
  if (isInstalled || hasUnknown(server) || server === cluster.server) return undefined;
  const { state } = await invokeStep(context, "read-server", { server });
  return state?.answers ? server : undefined;
}
