import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { type Failure, messageOf } from "../lib/failure";
import type { Tls } from "../lib/http/connection-pool";
import { parseProxy } from "../lib/http/proxy";
import { systemTrust } from "../lib/http/trust";
import { type JsonObject, objectsAt } from "../lib/json";
import type { ExecPlugin } from "./exec-plugin";
import { badKubeconfig, type KubeconfigFile, loadAmbient, loadGiven, readFile } from "./kubeconfig-files";

export interface ClusterAccess {
  /** YAML, JSON or a path. Without it, KUBECONFIG or ~/.kube/config is read and `context` is required. */
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface User {
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly cert?: Buffer;
  readonly key?: Buffer;
  readonly exec?: ExecPlugin;
}

/** One context of a kubeconfig, checked and with its files read. */
export interface KubeContext {
  readonly name: string;
  /** The URL with its path prefix, if any, and without a final slash or credentials. */
  readonly server: string;
  readonly proxy?: string;
  readonly tls: Tls;
  readonly user: User;
  readonly impersonation: Record<string, string | string[]>;
}

/** A named cluster, user or context. */
interface Entry {
  readonly label: string;
  readonly fields: JsonObject;
  readonly base: string;
}

/** Picks the same context as the Kubernetes provider. */
export function resolveContext({ kubeconfig, context }: ClusterAccess): KubeContext {
  if (!kubeconfig && !context) {
    throw badKubeconfig(
      "Neither `kubeconfig` nor `context` is set, and kubectl's current context could be any cluster.",
      "Set at least one of them.",
    );
  }
  const files = kubeconfig ? [loadGiven(kubeconfig)] : loadAmbient();
  if (files.every(({ config }) => Object.keys(config).length === 0)) {
    throw badKubeconfig("The kubeconfig is empty.", "Check the command or the output that it came from.");
  }
  const name = context || text(files[0]?.config, "current-context");
  if (!name)
    throw badKubeconfig("The kubeconfig has no current-context.", "Set `context`.", listNames(files, "context"));

  const { fields } = requireEntry(files, "context", name);
  const cluster = requireEntry(files, "cluster", text(fields, "cluster") ?? "");
  const userName = text(fields, "user");
  const server = serverOf(cluster);
  const proxy = proxyOf(cluster);
  // client-go treats a user that is not defined as anonymous, and sends no credentials over plain HTTP.
  const userEntry = userName === undefined ? undefined : findEntry(files, "user", userName);
  const secure = server.startsWith("https:");
  const tls = secure ? tlsOf(cluster) : {};
  const user = userEntry && secure ? userOf(userEntry, cluster) : {};
  return { name, server, proxy, tls, user, impersonation: userEntry ? impersonationOf(userEntry) : {} };
}

function findEntry(files: KubeconfigFile[], kind: string, name: string): Entry | undefined {
  for (const { config, base } of files) {
    const entry = objectsAt(config, `${kind}s`).findLast((candidate) => text(candidate, "name") === name);
    if (entry) return { label: `the kubeconfig's ${kind} "${name}"`, fields: objectsAt(entry, kind)[0] ?? {}, base };
  }
  return undefined;
}

function requireEntry(files: KubeconfigFile[], kind: "context" | "cluster", name: string): Entry {
  const entry = findEntry(files, kind, name);
  if (entry) return entry;
  const remedy = kind === "context" ? "Set `context` to one that it has." : "Correct the context's cluster.";
  throw badKubeconfig(`The kubeconfig has no ${kind} "${name}".`, remedy, listNames(files, kind));
}

function listNames(files: KubeconfigFile[], kind: string): string[] {
  const names = files.flatMap(({ config }) => objectsAt(config, `${kind}s`).map((entry) => text(entry, "name")));
  return [`Its ${kind}s: ${names.slice(0, 20).join(", ") || "none"}${names.length > 20 ? ", …" : ""}`];
}

function bothSet(settings: string, label: string, remedy = "Remove one of them."): Failure {
  return badKubeconfig(`Both ${settings} are set in ${label}.`, remedy);
}

function text(fields: JsonObject | undefined, key: string): string | undefined {
  const value = fields?.[key];
  return typeof value === "object" || value === undefined || value === "" ? undefined : String(value);
}

function texts(fields: JsonObject, key: string): string[] {
  const value = fields[key];
  return Array.isArray(value) ? value.map((item) => text({ item }, "item") ?? "") : [];
}

/** A certificate or key, given in `<key>-data` or as a path in `<key>`. */
function readPem({ label, fields, base }: Entry, key: string): Buffer | undefined {
  const [data, path] = [text(fields, `${key}-data`), text(fields, key)];
  if (data && path) throw bothSet(`${key} and ${key}-data`, label);
  const bytes = path ? readFile(resolve(base, path), `The ${key} of ${label}`) : data && Buffer.from(data, "base64");
  if (!bytes) return undefined;
  if (bytes.includes("-----BEGIN ")) return bytes;
  throw badKubeconfig(`The ${key} of ${label} is not PEM.`, `Give a PEM file, or put its base64 in ${key}-data.`);
}

function serverOf({ label, fields }: Entry): string {
  const given = text(fields, "server") ?? "";
  const address = given.includes("://") ? given : `http://${given}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    throw badKubeconfig(`The server of ${label} is missing or is not a URL.`, "Set it to https://HOST:PORT.");
  }
  const { origin, pathname } = new URL(address);
  return origin + pathname.replace(/\/+$/, "");
}

function proxyOf({ label, fields }: Entry): string | undefined {
  const address = text(fields, "proxy-url");
  try {
    return address && parseProxy(address).href;
  } catch (error) {
    throw badKubeconfig(`In ${label}, ${messageOf(error)}.`, "Correct its proxy-url.");
  }
}

function tlsOf(cluster: Entry): Tls {
  const ca = readPem(cluster, "certificate-authority");
  const insecure = cluster.fields["insecure-skip-tls-verify"] === true;
  const remedy = "Remove insecure-skip-tls-verify.";
  if (ca && insecure) throw bothSet("a certificate authority and insecure-skip-tls-verify", cluster.label, remedy);
  const servername = text(cluster.fields, "tls-server-name");
  const trust = insecure
    ? { rejectUnauthorized: false }
    : { ...(ca ? { ca } : systemTrust()), allowPartialTrustChain: true };
  return { rejectUnauthorized: true, ...trust, ...(servername ? { servername } : {}) };
}

function userOf(user: Entry, cluster: Entry): User {
  const { label, fields, base } = user;
  const token = text(fields, "token") ?? authProviderToken(user);
  const [username, password] = [text(fields, "username"), text(fields, "password")];
  if (token && (username ?? password)) throw bothSet("a token and a password", label);
  const tokenFile = text(fields, "tokenFile");
  if (tokenFile && !token) readFile(resolve(base, tokenFile), `The tokenFile of ${label}`);
  const certificate = certificateOf(user);
  // As in client-go, any other credential wins over a plugin.
  const exec = (token ?? tokenFile ?? username ?? certificate) ? undefined : pluginOf(user, cluster);
  return { token, tokenFile: tokenFile && resolve(base, tokenFile), username, password, ...certificate, exec };
}

function certificateOf(user: Entry): { cert: Buffer; key: Buffer } | undefined {
  const cert = readPem(user, "client-certificate");
  if (!cert) return undefined;
  const key = readPem(user, "client-key");
  const remedy = "Give the certificate together with its own unencrypted key.";
  if (!key) throw badKubeconfig(`There is a client certificate but no client key in ${user.label}.`, remedy);
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw badKubeconfig(`The client certificate of ${user.label} is unusable: ${messageOf(error)}`, remedy);
  }
  return { cert, key };
}

function authProviderToken({ label, fields }: Entry): string | undefined {
  const [provider] = objectsAt(fields, "auth-provider");
  if (!provider) return undefined;
  const name = text(provider, "name") ?? "";
  const token = name === "oidc" ? text(objectsAt(provider, "config")[0], "id-token") : undefined;
  if (token) return token;
  throw badKubeconfig(
    `The auth-provider "${name}" of ${label} ${name === "oidc" ? "has no id-token" : "is gone from Kubernetes"}.`,
    "Use an exec plugin, such as kubelogin or gke-gcloud-auth-plugin.",
  );
}

function pluginOf({ label, fields, base }: Entry, cluster: Entry): ExecPlugin | undefined {
  const [exec] = objectsAt(fields, "exec");
  if (!exec) return undefined;
  const [command, apiVersion = ""] = [text(exec, "command"), text(exec, "apiVersion")];
  if (!command) throw badKubeconfig(`The exec plugin of ${label} has no command.`, "Set exec.command.");
  if (!/^client\.authentication\.k8s\.io\/v1(?:beta1)?$/.test(apiVersion)) {
    throw badKubeconfig(
      `The exec plugin of ${label} has an apiVersion that Kubernetes does not support: "${apiVersion}".`,
      "Generate the kubeconfig again with a current tool, or use client.authentication.k8s.io/v1beta1.",
    );
  }
  if (exec.interactiveMode === "Always") {
    throw badKubeconfig(
      `The exec plugin of ${label} needs a terminal, which Pulumi does not give it.`,
      "Log in beforehand, and set its interactiveMode to IfAvailable.",
    );
  }
  const env: Record<string, string> = {};
  for (const variable of objectsAt(exec, "env")) env[text(variable, "name") ?? ""] = text(variable, "value") ?? "";
  return {
    apiVersion,
    command: /[/\\]/.test(command) ? resolve(base, command) : command,
    args: texts(exec, "args"),
    env,
    installHint: text(exec, "installHint"),
    cluster: exec.provideClusterInfo === true ? clusterInfo(cluster) : undefined,
  };
}

function clusterInfo(cluster: Entry): JsonObject {
  const { fields } = cluster;
  return {
    server: fields.server,
    "tls-server-name": fields["tls-server-name"],
    "insecure-skip-tls-verify": fields["insecure-skip-tls-verify"],
    "certificate-authority-data": readPem(cluster, "certificate-authority")?.toString("base64"),
    "proxy-url": fields["proxy-url"],
    "disable-compression": fields["disable-compression"],
    config: objectsAt(fields, "extensions").find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function impersonationOf({ label, fields }: Entry): Record<string, string | string[]> {
  const [user, uid, groups] = [text(fields, "as"), text(fields, "as-uid"), texts(fields, "as-groups")];
  const [extra = {}] = objectsAt(fields, "as-user-extra");
  const headers: Record<string, string | string[]> = {};
  if (uid) headers["impersonate-uid"] = uid;
  if (groups.length > 0) headers["impersonate-group"] = groups;
  for (const key of Object.keys(extra)) headers[`impersonate-extra-${encodeURIComponent(key)}`] = texts(extra, key);
  if (user) return { "impersonate-user": user, ...headers };
  if (Object.keys(headers).length === 0) return {};
  throw badKubeconfig(`Groups, a UID or extras are impersonated without a user in ${label}.`, "Set its `as` too.");
}
