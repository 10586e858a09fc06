import { Failure } from "../lib/failure";
import { type ClusterAccess, resolveContext } from "./kubeconfig";

export interface ContextRef {
  readonly name: string;
  readonly server: string;
}

export interface PinnedClusterAccess extends ClusterAccess {
  /** The context that was current when the kubeconfig file was first used. Absent when `context` is set. */
  readonly pinned?: ContextRef;
}

export function contextOf(access: ClusterAccess): ContextRef {
  const { name, server } = resolveContext(access);
  return { name, server };
}

/** A rebuilt cluster keeps its context's name, and another machine may have another name for the same server. */
export function hasSameNameOrServer(a: ContextRef, b: ContextRef): boolean {
  return a.name === b.name || a.server === b.server;
}

/** Selects the pinned context, unless the current context leads to the same cluster. */
export function followPin({ pinned, ...access }: PinnedClusterAccess): ClusterAccess {
  if (!pinned) return access;
  try {
    if (hasSameNameOrServer(contextOf(access), pinned)) return access;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  }
  return { ...access, context: pinned.name };
}
