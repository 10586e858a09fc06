import type * as pulumi from "@pulumi/pulumi";
import type { ManagedFiles } from "../../flux/render/managed-files";
import type { SecretData } from "../../flux/render/secrets";
import type { Source, SourceState, SourceStateRequest, SyncKey } from "../../flux/sources/source";
import type { Step } from "../../lib/step";
import type { ReadResult } from "../../plan/inputs";
import type { GitFiles } from "../../teardown/destroy";
import type { Dependencies } from "../context";

/**
 * The Pulumi resources of the source that Flux syncs from. There is one implementation for each kind of source. How
 * steps read a source is in flux/sources.
 */
export interface SourceResources {
  /** The URL that the cluster fetches from. */
  readonly url: string;
  /** For the warning of a preview that cannot read the source. */
  readonly unread: { readonly name: string; readonly consequence: string };
  readonly pushPublicKey?: pulumi.Output<string | undefined>;
  readonly syncPublicKey?: pulumi.Output<string | undefined>;
  /** Whether we make the Secret that the cluster fetches with. */
  readonly hasSecret: boolean;
  /** Resolves once the credentials are generated and registered. */
  readonly credentials: Promise<SourceCredentials>;
  /** An update waits until the source accepts our credentials. */
  read(request: SourceStateRequest): Promise<ReadResult<SourceState>>;
  /** Shows the files that a commit is going to hold. */
  registerFiles?(files: ManagedFiles): pulumi.Resource[];
}

export interface SourceCredentials {
  /** False in a preview that does not know the address or a credential. */
  readonly isKnown: boolean;
  readonly open: (step: Step) => Source;
  /** The resources that make up the credentials. A destroy revokes them only after the teardown has run. */
  readonly resources: Dependencies;
  readonly secretData?: SecretData;
  readonly syncKey?: SyncKey;
  /** Inputs of the sync gate, so that the gate proves a credential before Pulumi revokes the old one. */
  readonly gateEnvironment?: Record<string, pulumi.Input<string>>;
  /** Whether a destroy revokes deploy keys on a forge. */
  readonly hasDeployKeys?: boolean;
  /** Set when a destroy deletes our files from Git. */
  readonly gitFiles?: GitFiles;
}
