import type { ComponentContext } from "../../../component/context";
import { PREVIEW_ATTEMPTS, read } from "../../../component/steps/read";
import { showInTerminal } from "../../../component/steps/terminal";
import { gitSecretData } from "../../../flux/render/secrets";
import { MANUAL_KEYS } from "../../../forges/manual";
import { type GitEndpoint, publicKeyIn } from "../../../git/remote";
import { fingerprint } from "../../../git/ssh/key";
import { hasUnknown } from "../../../lib/unknown";
import type { ReadResult } from "../../../plan/inputs";
import type { SourceResources } from "../../resources";
import type { SourceState, SyncKey } from "../../source";
import type { GitSourceConfig } from "../config";
import { gitSource, type GitSourceAccess } from "../source";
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
  const forge = source.forge?.deployKeys(context, keys) ?? MANUAL_KEYS;
  const hostKeys = registerHostKeys(context, source, forge);
  // A failure to get the host keys is thrown where they are awaited. Until then it must not count as unhandled.
  void Promise.allSettled(Object.values(hostKeys));
  await releaseRendered;
  const push = registerCredential(context, source, forge, "push", hostKeys.push);
  const sync = source.existingSecret ? undefined : registerCredential(context, source, forge, "sync", hostKeys.sync);
  const syncUrl = source.access.sync.url;
  const accessThrough = (endpoint: GitEndpoint): GitSourceAccess => ({ endpoint, target, ref: source.ref, syncUrl });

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

    credentials: Promise.all([push.ready, sync?.ready]).then(([{ endpoint, resources }, cluster]) => {
      const access = {
        ...accessThrough(endpoint),
        forge: config.forge?.access,
        mirror: source.isMirror ? mirrorEndpoint(endpoint, cluster?.endpoint, syncUrl) : undefined,
        cluster: cluster && syncAccessCheck && { ...syncAccessCheck, endpoint: viaProxyOf(endpoint, cluster.endpoint) },
      };
      return {
        isKnown: !hasUnknown({ ...access, cluster: undefined, forge: undefined }),
        open: (step) => gitSource(access, step),
        resources: [...resources, ...(cluster?.resources ?? [])],
        secretData: cluster && gitSecretData(cluster.endpoint.remote),
        syncKey: cluster && syncKeyOf(cluster.endpoint),
        gateEnvironment: cluster?.deployKey && { FLUX_BOOTSTRAP_DEPLOY_KEY: cluster.deployKey.id },
        gitFiles: config.destroy.deleteGitFiles ? { endpoint, target, path: config.path, syncUrl } : undefined,
      };
    }),

    async read(request) {
      const { endpoint } = await push.ready;
      const access = accessThrough(endpoint);
      const attempt = (attempts?: number): Promise<ReadResult<SourceState>> =>
        read(context, "source", [{ ...access, target: target.branch }, request], (step) =>
          gitSource(access, step).read(request, { attempts }),
        );
      if (preview) return attempt(PREVIEW_ATTEMPTS);
      if (endpoint.keyRegistration !== "manual" && !source.ref) return attempt();
      const first = await attempt(PREVIEW_ATTEMPTS);
      if (first.problem?.code === "key-rejected") [endpoint, (await sync?.ready)?.endpoint].forEach(showKeyToRegister);
      if (first.problem?.code === "missing-tag") {
        context.log("info", `Waiting up to ${config.timeout} for a push: ${first.problem.cause}`);
      }
      const result = first.problem ? await attempt() : first;
      for (const key of shownKeys) showInTerminal(key);
      return result;
    },

    registerFiles: source.ref ? undefined : (files) => registerFiles(context, files),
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
