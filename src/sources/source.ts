import type { OverwrittenValue } from "../flux-folder/overwritten";
import type { OpenCheckout } from "../flux/build/artifact";
import type { FileTree } from "../flux/build/file-tree";
import type { FluxObject } from "../flux/model/kinds";
import type { ManagedFiles } from "../flux/render/managed-files";
import type { Merge } from "../git/merge";
import type { KeyRegistration } from "../git/remote";
import type { JsonObject } from "../lib/json";
import type { RetryOptions } from "../lib/retry";

/**
 * How steps read the source that Flux syncs from. There is one implementation for each kind of source.
 * The resources of a source, such as its keys, are its `SourceResources`.
 */
export interface Source {
  read(request: SourceStateRequest, options: RetryOptions): Promise<SourceState>;
  /** Tries the cluster's own credentials, where it has any that this machine can try. */
  checkClusterAccess?(): Promise<void>;
  /** Commits our files, unless the source holds them already, and gives the commit. Absent when the cluster follows a `ref`. */
  push?(request: PushRequest): Promise<string>;
  /** Where `push` commits to, or what `resolve` resolves. */
  readonly location: readonly unknown[];
  /** Waits until the tag, the range or the digest names a revision. That is empty when this machine cannot read it. */
  resolve(): Promise<string>;
  /** Whether a `revision` that Flux reports is the `expected` one, or a later one. Fails if `files` are lost. */
  isAtOrAfter(revision: string, expected: string, files: ManagedFiles): Promise<boolean>;
  /** Describes each setting with which the live source object fetches something else than the arguments name. */
  mismatches(live: FluxObject): string[];
  /** Runs `work` with a way to open other revisions of this source. Any other source opens as unreadable. */
  withCheckouts<T>(
    request: SourceStateRequest,
    work: (open: OpenCheckout) => Promise<T>,
    options: RetryOptions,
  ): Promise<T>;
  /** Like `withCheckouts`, with the merge of `ref` in place of our commit. Absent when the source has no branches. */
  withMerge?<T>(ref: string, work: (merge: Merge, open: OpenCheckout) => Promise<T>, options: RetryOptions): Promise<T>;
  /** Runs `work` on the files that Flux would fetch now. */
  withFiles<T>(work: (files: FileTree) => Promise<T>): Promise<T>;
}

export interface SourceStateRequest {
  readonly managedFiles: ManagedFiles;
  /** The branch from which ours would be created, if ours does not exist. */
  readonly startFrom?: string;
  /** Reads this commit as if it were the tip of our branch, whatever the cluster is to follow. */
  readonly atCommit?: string;
}

export interface PushRequest extends Pick<SourceStateRequest, "managedFiles" | "startFrom"> {
  /** The body of a pull request. */
  readonly summary: string;
}

/** What the source holds now, and what it would hold with our files. */
export interface SourceState {
  /** Set when the branch that Flux should follow does not exist yet, as in `branch main`. */
  readonly missingRef?: string;
  /** What a tag, a semver range or a digest resolves to, as Flux would report it. */
  readonly revision?: string;
  /** Whether an update has to wait for Flux to apply `revision`, even if the arguments are the same. */
  readonly mustBeCurrent?: boolean;
  readonly warnings?: readonly string[];
  readonly changes: readonly FileChange[];
  /** What `changes` would overwrite in gotk-components.yaml and gotk-sync.yaml. */
  readonly overwritten?: readonly OverwrittenValue[];
  /** The Flux release in the source today. */
  readonly version?: string;
  /** The build inputs of Flux's folder. Absent when a build would only return our objects unchanged. */
  readonly overlay?: Record<string, string>;
  /** What the kustomization in the sync path does to the objects of Flux's folder. */
  readonly parentOverlay?: JsonObject;
  /** The path of a kustomization in the sync path that does not lead to Flux's folder. */
  readonly rootWithoutFlux?: string;
}

export interface FileChange {
  readonly path: string;
  readonly action: "add" | "update" | "delete";
  /** The hunks of an update, as `git diff` prints them. gotk-components.yaml has none, since its objects show the change. */
  readonly diff?: string;
}

/** The cluster's SSH key, for error messages. */
export interface SyncKey {
  readonly publicKey: string;
  readonly fingerprint: string;
  readonly keyRegistration?: KeyRegistration;
}
