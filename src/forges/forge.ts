import type * as pulumi from "@pulumi/pulumi";
import type { Validation } from "../args/fields";
import type { Arguments } from "../args/schema";
import type { ComponentContext } from "../component/context";
import type { KeyRegistration, KeyRole } from "../git/remote";
import type { KeyOptions } from "../sources/git/key-options";

/** A kind of Git hosting service. `Settings` are those of its Pulumi provider. index.ts lists each kind. */
export interface ForgeType<Settings = unknown> {
  /** The argument that names a repository there. */
  readonly argument: keyof Arguments;
  /** Calls no API. With a token or an App on both sides, the provider needs no credentials. */
  readSettings(component: pulumi.ComponentResource, variables: NodeJS.ProcessEnv): Promise<Settings>;
  /** Adds what only the forge's API knows, and only deploy keys need. */
  withAccountDetails(component: pulumi.ComponentResource, settings: Settings): Promise<Settings>;
  /** Gives nothing unless `argument` is set. `renderFiles` has no `settings`. */
  open(args: Arguments, settings: Settings | undefined): Forge | undefined;
}

/** One repository on a forge. Its strings may be unknown in a preview. */
export interface Forge {
  readonly argument: string;
  readonly repository: string;
  cloneUrl(transport: "ssh" | "http"): string;
  /** Where a GitHub App gets its tokens, if that is not github.com. */
  readonly appBaseUrl?: string;
  /** Refuses settings with which the forge could not register deploy keys. */
  checkSettings(validation: Validation): void;
  deployKeys(context: ComponentContext, keys: KeyOptions): DeployKeys;
}

/** Who registers our keys, and whether the server's host keys are published. */
export interface DeployKeys {
  readonly keyRegistration: KeyRegistration;
  /** Registers a generated key as a deploy key. Gives no resource when the user has to register the key. */
  registerKey(role: KeyRole, publicKey: pulumi.Output<string>): Promise<pulumi.CustomResource | undefined>;
  /** The `known_hosts` lines for the server of `url`, if the forge publishes its host keys. */
  hostKeys(url: string): Promise<string | undefined>;
}
