import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import type { ComponentContext, Dependencies } from "../../../component/context";
import { resolveString, toInput } from "../../../component/interop/values";
import { CHILD } from "../../../component/names";
import type { DeployKey, DeployKeys } from "../../../forges/forge";
import type { GitEndpoint, KeyRegistration, KeyRole } from "../../../git/remote";
import { publicKeyOf, type SshKey } from "../../../git/ssh/key";
import { orUnknown, whenKnown } from "../../../lib/unknown";
import type { GitSourceConfig } from "../config";
import type { KeyOptions } from "../key-options";
import type { HostKeys } from "./host-keys";

/** The Git credential of one role. */
export interface GitCredential {
  /** Known before the rest, so that another resource of the program can register the key. */
  readonly publicKey?: pulumi.Output<string | undefined>;
  /** Resolves once the key is generated and registered. */
  readonly ready: Promise<{ endpoint: GitEndpoint; resources: Dependencies; deployKey?: DeployKey }>;
}

export function registerCredential(
  context: ComponentContext,
  source: GitSourceConfig,
  forge: DeployKeys,
  role: KeyRole,
  hostKeys: Promise<HostKeys> | undefined,
): GitCredential {
  const access = source.access[role];
  if (access.transport === "http") {
    return {
      ready: Promise.resolve({ endpoint: { remote: access, role, keyRegistration: "existing" }, resources: [] }),
    };
  }
  const sshEndpoint = async (key: SshKey | "agent", keyRegistration: KeyRegistration): Promise<GitEndpoint> => {
    const knownHosts = orUnknown(await (await hostKeys)?.knownHosts);
    return { remote: { ...access, key, knownHosts }, role, keyRegistration };
  };
  const { key } = access;
  if (key !== "generated") {
    return {
      publicKey: key === "agent" ? undefined : pulumi.output(toInput(whenKnown(key, publicKeyOf))),
      ready: sshEndpoint(key, "existing").then(async (endpoint) => ({
        endpoint,
        resources: [(await hostKeys)?.resource],
      })),
    };
  }

  const generated = generateKey(context, role, source.keys);
  const publicKey = generated.publicKeyOpenssh.apply((text) => text.trim());
  const ready = forge.registerKey(role, publicKey).then(async (deployKey) => {
    const generatedKey = await resolveString(generated.privateKeyOpenssh);
    // A preview must not try a key that is not registered yet, so such a key counts as unknown.
    const pendingId = context.preview && deployKey?.isListed ? undefined : deployKey?.id;
    const privateKey = whenKnown(pendingId && (await resolveString(pendingId)), () => generatedKey);
    const endpoint = await sshEndpoint({ privateKey }, forge.keyRegistration);
    return { endpoint, resources: [generated, deployKey?.resource, (await hostKeys)?.resource], deployKey };
  });
  return { publicKey, ready };
}

function generateKey(context: ComponentContext, role: KeyRole, keys: KeyOptions): tls.PrivateKey {
  const args = {
    algorithm: keys.algorithm.toUpperCase(),
    // The provider's default curve is one that SSH does not support.
    ecdsaCurve: keys.algorithm === "ecdsa" ? keys.ecdsaCurve.toUpperCase() : undefined,
    rsaBits: keys.algorithm === "rsa" ? keys.rsaBits : undefined,
  };
  return new tls.PrivateKey(context.childName(CHILD.key(role, keys)), args, context.childOptions());
}
