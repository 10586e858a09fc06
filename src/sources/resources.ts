import type * as pulumi from "@pulumi/pulumi";
import type { Validation } from "../args/fields";
import type { Arguments } from "../args/schema";
import type { SourceConfig } from "../args/source";
import type { ComponentContext, Dependencies } from "../component/context";
import type { ManagedFiles } from "../flux/render/managed-files";
import type { SecretData } from "../flux/render/secrets";
import type { Forge } from "../forges/forge";
import type { Step } from "../lib/step";
import type { ReadResult } from "../plan/inputs";
import type { GitFiles } from "../teardown/destroy";
import type { Source, SourceState, SourceStateRequest, SyncKey } from "./source";

/** A kind of source that Flux can sync from. index.ts lists each kind. */
export interface SourceType<Source extends SourceConfig = SourceConfig> {
  /** The `kind` that `readConfig` gives. */
  readonly kind: string;
  /** The argument that chooses this kind. */
  readonly argument: keyof Arguments;
  /** `args` are without defaults, so that an argument that was given can be told from one that was not. */
  readConfig(args: Arguments, validation: Validation, forge: Forge | undefined): Source;
  /** A failure to get the release must come before a key is made, so keys wait for `releaseRendered`. */
  register(context: ComponentContext, source: Source, releaseRendered: Promise<unknown>): Promise<SourceResources>;
}

/** The Pulumi resources of a source. */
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
  /** Set when a destroy deletes our files from Git. */
  readonly gitFiles?: GitFiles;
}
