import type * as pulumi from "@pulumi/pulumi";
import type { ComponentContext } from "../../../component/context";
import { resolveString } from "../../../component/interop/values";
import { CHILD } from "../../../component/names";
import { type CommandStep, registerCommand } from "../../../component/steps/command";
import type { DeployKeys } from "../../../forges/forge";
import type { KeyRole, SshAccess } from "../../../git/remote";
import { scanHostKey } from "../../../git/ssh/client";
import { fingerprints, knownHostsName } from "../../../git/ssh/known-hosts";
import { digest } from "../../../lib/digest";
import { whenKnown } from "../../../lib/unknown";
import type { GitSourceConfig } from "../config";

export interface HostKeys {
  readonly knownHosts: Promise<string>;
  readonly resource?: pulumi.Resource;
}

/** The host keys for each role that uses SSH. */
export function registerHostKeys(
  context: ComponentContext,
  source: GitSourceConfig,
  forge: DeployKeys,
): Partial<Record<KeyRole, Promise<HostKeys>>> {
  /** The keys that the arguments give, else those that the forge publishes, else the key that the server first shows. */
  const hostKeys = async ({ url, knownHosts, hostKeyAlgorithms }: SshAccess, role: KeyRole): Promise<HostKeys> => {
    const known = knownHosts ?? (await forge.hostKeys(url));
    if (known !== undefined) return { knownHosts: Promise.resolve(known) };
    const input = { url: whenKnown(url, () => `ssh://${new URL(url).host}`), hostKeyAlgorithms };
    const options = { after: [], rerunToken: digest(input) };
    const { resource, output } = await registerCommand(context, CHILD.hostKeys(role), options, pinHostKey(input));
    return { knownHosts: resolveString(output.knownHosts), resource };
  };
  const { access, existingSecret, sharesHostKeys } = source;
  const push = access.push.transport === "ssh" ? hostKeys(access.push, "push") : undefined;
  if (access.sync.transport !== "ssh" || existingSecret) return { push };
  return { push, sync: push && sharesHostKeys ? push : hostKeys(access.sync, "sync") };
}

/** Pins the server's host key on first use, and keeps it for as long as the server is the same. */
function pinHostKey(
  input: Pick<SshAccess, "url" | "hostKeyAlgorithms">,
): CommandStep<{ server: string; knownHosts: string }> {
  return async (step, previous) => {
    const server = [knownHostsName(input.url), ...(input.hostKeyAlgorithms ?? [])].join(" ");
    if (previous?.server === server) return previous;
    const knownHosts = await scanHostKey(input, step);
    const pinned = fingerprints(knownHosts).join(", ");
    step.log("info", `Pinned the host key ${pinned}. Set git.ssh.knownHosts to choose it yourself.`);
    return { server, knownHosts };
  };
}
