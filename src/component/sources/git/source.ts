import type { local } from "@pulumi/command";
import { generatesKeys, type GitSourceConfig } from "../../../args/git-source";
import { gitSecretData } from "../../../flux/render/secrets";
import type { SourceAccess } from "../../../flux/sources/open";
import type { SourceState, SyncKey } from "../../../flux/sources/source";
import { type GitEndpoint, publicKeyIn } from "../../../git/remote";
import { fingerprint } from "../../../git/ssh/key";
import { hasUnknown } from "../../../lib/unknown";
import type { ReadResult } from "../../../plan/inputs";
import type { ComponentContext } from "../../context";
import { githubForge } from "../../forges/github";
import { manualForge } from "../../forges/manual";
import { raiseGuard } from "../../guard";
import { invokeStep, PREVIEW_ATTEMPTS, registerStep, rerunOn } from "../../run-step";
import { showInTerminal } from "../../terminal";
import { resolveRef } from "../resolve-ref";
import type { SourceResources } from "../source";
import { registerCredential } from "./credential";
import { registerFiles } from "./files";
import { registerHostKeys } from "./host-keys";

/** Registers the host keys at once, and the SSH keys once `releaseRendered` has resolved. */
export async function registerGitSource(
  context: ComponentContext,
  source: GitSourceConfig,
  releaseRendered: Promise<unknown>,
): Promise<SourceResources> {
  const { config, preview } = context;
  const { target, keys, syncAccessCheck } = source;
  const forge = source.github ? githubForge(context, source.github, keys) : manualForge;
  const hostKeys = registerHostKeys(context, source, forge);
  // A failure to get the host keys is thrown where they are awaited. Until then it must not count as unhandled.
  void Promise.allSettled(Object.values(hostKeys));
  await releaseRendered;
  const push = registerCredential(context, source, forge, "push", hostKeys.push);
  const sync = source.existingSecret ? undefined : registerCredential(context, source, forge, "sync", hostKeys.sync);
  const syncUrl = source.access.sync.url;
  const accessThrough = (endpoint: GitEndpoint): SourceAccess => ({
    kind: source.kind,
    endpoint,
    branch: target.branch,
    ref: source.ref,
    syncUrl,
  });

  const shownKeys: string[] = [];
  /** One message for each key, because Pulumi shows only the first line of a message until the run ends. */
  const showKeyToRegister = (endpoint: GitEndpoint | undefined): void => {
    const publicKey = endpoint?.keyRegistration === "manual" ? publicKeyIn(endpoint.remote) : undefined;
    if (publicKey === undefined || hasUnknown(endpoint)) return;
    const writes = endpoint?.role === "push" ? target.pushBranch !== false : keys.syncKeyCanWrite;
    const rights = writes ? "with write access" : "read-only";
    const request = `Within ${config.timeout}, add this deploy key, ${rights}:`;
    context.log("info", `${request} ${publicKey}`);
    showInTerminal(publicKey, `${request}\n${publicKey}`);
    shownKeys.push(publicKey);
  };

  return {
    url: syncUrl,
    unread: {
      name: "Git",
      consequence: `${source.ref ? "the revision is" : "patches that are kept only there are"} missing from this preview`,
    },
    pushPublicKey: push.publicKey,
    syncPublicKey: sync?.publicKey,
    hasSecret: sync !== undefined,

    credentials: Promise.all([push.ready, sync?.ready]).then(([{ endpoint, resources }, cluster]) => ({
      access: {
        ...accessThrough(endpoint),
        mirror: source.isMirror ? mirrorEndpoint(endpoint, cluster?.endpoint, syncUrl) : undefined,
      },
      resources: [...resources, ...(cluster?.resources ?? [])],
      secretData: cluster && gitSecretData(cluster.endpoint.remote),
      syncKey: cluster && syncKeyOf(cluster.endpoint),
      gateEnvironment: cluster?.deployKey && { FLUX_BOOTSTRAP_DEPLOY_KEY: cluster.deployKey.id },
      hasDeployKeys: source.github !== undefined && generatesKeys(source.access),
      gitFiles: config.destroy.deleteGitFiles ? { endpoint, target, path: config.path, syncUrl } : undefined,
    })),

    async read(request) {
      const { endpoint } = await push.ready;
      const read = (attempts?: number): Promise<ReadResult<SourceState>> =>
        invokeStep(context, "read-source", { ...request, source: accessThrough(endpoint), attempts });
      if (preview) return read(PREVIEW_ATTEMPTS);
      if (endpoint.keyRegistration !== "manual" && !source.ref) return read();
      const first = await read(PREVIEW_ATTEMPTS);
      if (first.problem?.code === "key-rejected") [endpoint, (await sync?.ready)?.endpoint].forEach(showKeyToRegister);
      if (first.problem?.code === "missing-tag") {
        context.log("info", `Waiting up to ${config.timeout} for a push: ${first.problem.cause}`);
      }
      const result = first.problem ? await read() : first;
      for (const key of shownKeys) showInTerminal(key);
      return result;
    },

    async publish(managedFiles, plan, after) {
      const [{ endpoint, resources }, cluster] = await Promise.all([push.ready, sync?.ready]);
      const credentials = [...resources, ...(cluster?.resources ?? [])];
      // A URL or a key that the cluster cannot use must not reach a working Flux, not even through Git.
      let accessCheck: local.Command | undefined;
      if (cluster && syncAccessCheck) {
        const input = { ...syncAccessCheck, endpoint: viaProxyOf(endpoint, cluster.endpoint), branch: target.branch };
        accessCheck = registerStep(context, "check-sync-access", input, { after: credentials }).resource;
      }
      if (source.ref) return resolveRef(context, plan, accessThrough(endpoint), [...after, accessCheck]);
      await raiseGuard(context, plan, [...after, accessCheck]);
      const input = {
        cluster: plan.cluster,
        install: config.install,
        owner: plan.owner,
        endpoint,
        target,
        managedFiles,
      };
      const { resource, output } = registerStep(context, "commit", input, {
        ...rerunOn(plan.rerunTokens.commit, plan),
        after: [...after, ...credentials, ...registerFiles(context, managedFiles), accessCheck],
      });
      return { resource, published: output.commit, commit: output.commit };
    },
  };
}

function syncKeyOf({ remote, keyRegistration }: GitEndpoint): SyncKey | undefined {
  const publicKey = publicKeyIn(remote);
  return publicKey === undefined ? undefined : { publicKey, fingerprint: fingerprint(publicKey), keyRegistration };
}

/** Without the cluster's credentials, the mirror is tried with our own. Those are never sent to another server. */
function mirrorEndpoint(push: GitEndpoint, sync: GitEndpoint | undefined, url: string): GitEndpoint {
  if (sync) return viaProxyOf(push, sync);
  const server = (address: string): string => address.split("/", 3).join("/");
  if (server(url) === server(push.remote.url)) return { ...push, remote: { ...push.remote, url } };
  return {
    remote: { transport: "http", url: url.replace(/^ssh:\/\/([^@/]*@)?([^:/]+)(:\d+)?/, "https://$2") },
    role: "sync",
  };
}

/** The cluster's endpoint as this machine reaches it, which is through the proxy for our pushes. */
function viaProxyOf({ remote: push }: GitEndpoint, sync: GitEndpoint): GitEndpoint {
  if (push.transport !== "http" || sync.remote.transport !== "http") return sync;
  return { ...sync, remote: { ...sync.remote, proxy: push.proxy } };
}
