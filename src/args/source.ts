import type { Reference } from "../flux/model/reference";
import type { JsonObject } from "../lib/json";

/** What the rest of the component knows about a source, whatever its kind. */
export interface SourceConfig {
  /** The kind of Flux's source object. */
  readonly kind: string;
  /** The Secret that the cluster fetches with, whoever provides it. */
  readonly secretName?: string;
  /** The arguments that set the source's `spec.url` and `spec.ref`, for messages. */
  readonly argumentNames: Readonly<Record<"url" | "ref", string>>;
  /** Whether the component registers keys on a forge, and so revokes them in a destroy. */
  readonly hasDeployKeys?: boolean;
  /** Whether the component pushes straight to the branch, without a signature. */
  readonly commitsUnsigned?: boolean;
  /**
   * Set when the cluster follows a tag, a semver range or a digest. Pulumi alone manages Flux's objects then. On a branch,
   * Flux manages itself from our commit.
   */
  readonly ref?: Reference;
  /** Whether the cluster fetches from another repository than the one that we push to. */
  readonly isMirror: boolean;
  /** Describes the SSH keys that the component generates, if there are any. */
  readonly generatedKeys?: string;
  readonly usesCloudIdentity: boolean;
  /** The fields of the source's `spec` that depend on its kind. */
  readonly spec: JsonObject;
  /** A private authority, where the source reads it from a Secret of its own. */
  readonly clusterCa?: string;
  /** The source's `spec.verify`, and the public keys for its Secret by their file names. */
  readonly verification?: { readonly spec: JsonObject; readonly keys: Readonly<Record<string, string>> };
}
