import type * as pulumi from "@pulumi/pulumi";
import type { Validation } from "../args/fields";
import type { Arguments } from "../args/schema";
import type { ComponentContext } from "../component/context";
import type { KeyRegistration, KeyRole } from "../git/remote";
import type { KeyOptions } from "../sources/git/key-options";
import type { ForgeAccess, ForgeKind } from "./api/rest-api";

/** A kind of Git hosting service. `Settings` are what the arguments do not say about it. index.ts lists each kind. */
export interface ForgeType<Settings = unknown> {
  /** The argument that names a repository there. */
  readonly argument: ForgeKind;
  /** Calls no API, so that an invalid argument is refused first. */
  readSettings(component: pulumi.ComponentResource, variables: NodeJS.ProcessEnv): Promise<Settings>;
  /** Adds what only the forge's API knows. */
  withDetails(context: ComponentContext, settings: Settings): Promise<Settings>;
  /** Gives nothing unless `argument` is set. `renderFiles` has no `settings`. */
  open(args: Arguments, settings: Settings | undefined, validation: Validation): Forge | undefined;
}

/** One repository on a forge. Its strings may be unknown in a preview. */
export interface Forge {
  readonly argument: string;
  readonly repository: string;
  readonly access: ForgeAccess;
  cloneUrl(transport: "ssh" | "http"): string;
  /** The repository as the `address` of a Provider. */
  readonly providerAddress: string;
  /** The defaults for Git over HTTP. */
  readonly http?: { readonly caCertificate?: string; readonly allowInsecure?: boolean };
  /** Where a GitHub App gets its tokens, if that is not github.com. */
  readonly appBaseUrl?: string;
  /** Refuses settings with which the forge could not register deploy keys. */
  checkSettings?(validation: Validation): void;
  deployKeys(context: ComponentContext, keys: KeyOptions): DeployKeys;
}

/** Who registers our keys, and whether the server's host keys are published. */
export interface DeployKeys {
  readonly keyRegistration: KeyRegistration;
  /** Registers a generated key as a deploy key. Gives nothing when the user has to register the key. */
  registerKey(role: KeyRole, publicKey: pulumi.Output<string>): Promise<DeployKey | undefined>;
  /** The `known_hosts` lines for the server of `url`, if the forge publishes its host keys. */
  hostKeys(url: string): Promise<string | undefined>;
}

export interface DeployKey {
  readonly resource: pulumi.Resource;
  /** Resolves once the key is registered, and changes when it is registered again. */
  readonly id: pulumi.Output<string>;
  /** Set when the forge had the key before this run, so that a preview can use it. */
  readonly isListed?: boolean;
}
