import * as pulumi from "@pulumi/pulumi";
import { stateConfigMapRef } from "../flux/model/stored";
import type { ClusterState } from "../flux/operations/read-cluster";
import { idOf } from "../kube/object";
import { contextOf, type ContextRef } from "../kube/pinned-context";
import { answersAt } from "../kube/server-answers";
import { digest } from "../lib/digest";
import { hasUnknown } from "../lib/unknown";
import type { ComponentContext } from "./context";
import { resolveString, toInput } from "./interop/values";
import { CHILD } from "./names";
import { registerCommand } from "./steps/command";
import { read } from "./steps/read";

/** What earlier runs knew about the cluster. A program can read its earlier state only from a resource's outputs. */
export interface Pin {
  /** Set when a kubeconfig file chooses the context, because `kubectl config use-context` can change that choice. */
  readonly context?: ContextRef;
  /** The server that the same `kubeconfig` and `context` first led to. */
  readonly server: string;
  /** Whether no earlier run has used this API server. */
  readonly isFirstUse: boolean;
}

interface StoredPin extends ContextRef {
  /** A digest of the arguments that chose the context. */
  readonly inputDigest: string;
  /** When the component first used this server, in epoch milliseconds. */
  readonly since: number;
}

/** Pins the kubeconfig's context on first use, and keeps it while `kubeconfig` and `context` stay the same. */
export async function pinContext(context: ComponentContext): Promise<Pin> {
  const { cluster } = context.config;
  const isContents = cluster.kubeconfig?.startsWith("{") ?? false;
  const options = { after: [], environment: { FLUX_BOOTSTRAP_CLUSTER: pulumi.secret(toInput(digest(cluster))) } };
  const { output } = await registerCommand<StoredPin>(context, CHILD.pinContext, options, (_, previous) => {
    // The contents of a kubeconfig stay out of this digest, which the state holds in plain text.
    const inputDigest = digest(isContents ? contextOf(cluster) : cluster);
    if (previous?.inputDigest === inputDigest) return Promise.resolve(previous);
    const current = contextOf(cluster);
    const since = previous?.server === current.server ? previous.since : Date.now();
    return Promise.resolve({ ...current, inputDigest, since });
  });
  const [name, server, since] = await Promise.all([
    resolveString(output.name),
    resolveString(output.server),
    resolveString(output.since.apply(String)),
  ]);
  const isChosenByFile = cluster.context === undefined && !isContents;
  // An update knows no output of a Command that `--target` or `--exclude` has kept from being created.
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
  const { state: answers } = await read(context, "server", server, () => answersAt({ server }));
  return answers ? server : undefined;
}
