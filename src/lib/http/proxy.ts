import { BlockList, isIP } from "node:net";
import { unescape } from "node:querystring";
import { environment } from "../environment";

/** A URL's host, without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

/** Reads a proxy's address. Like Go, takes a bare `host:port` for an HTTP proxy. */
export function parseProxy(address: string): URL {
  const url = address.includes("://") ? address.trim() : `http://${address.trim()}`;
  if (URL.canParse(url) && /^(?:https?|socks5h?):/i.test(url)) return new URL(url);
  throw new Error("the proxy's address is not an http://, https:// or socks5:// URL");
}

/** The proxy that a Go program would use for `url`, so that we connect in the same way as Pulumi's providers. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = environment().variables): URL | undefined {
  const secure = url.protocol === "https:";
  const address = variable(env, secure ? "HTTPS_PROXY" : "HTTP_PROXY");
  const host = hostOf(url);
  if (!address || host === "localhost" || inSubnet(host, "127.0.0.0", 8) || inSubnet(host, "::1")) return undefined;

  const port = url.port || (secure ? "443" : "80");
  return isExempt(env, host, port) ? undefined : parseProxy(address);
}

/** The proxy for an `ssh://` URL. Like the flux CLI, takes it from ALL_PROXY, and ignores any but a SOCKS5 proxy. */
export function socksProxyFor(url: URL, env: NodeJS.ProcessEnv = environment().variables): URL | undefined {
  const address = variable(env, "ALL_PROXY").trim();
  if (!/^socks5h?:\/\//i.test(address) || !URL.canParse(address)) return undefined;
  return isExempt(env, hostOf(url).toLowerCase(), url.port || "22") ? undefined : new URL(address);
}

function variable(env: NodeJS.ProcessEnv, name: string): string {
  return env[name] || env[name.toLowerCase()] || "";
}

function isExempt(env: NodeJS.ProcessEnv, host: string, port: string): boolean {
  const exemptions = variable(env, "NO_PROXY").toLowerCase().split(",");
  return exemptions.some((entry) => exempts(entry.trim(), host, port));
}

function exempts(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, network, prefix] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network !== undefined) return inSubnet(host, network, Number(prefix));

  const [, name = entry, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === "" || onlyPort !== port) return false;
  if (isIP(name) || isIP(host)) return inSubnet(host, name);
  // A leading dot means subdomains only.
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, prefix?: number): boolean {
  const family = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");
  const bits = isIP(network) === 4 ? 32 : 128;
  if (!isIP(host) || !isIP(network) || (prefix ?? bits) > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, prefix ?? bits, family(network));
  return subnet.check(host, family(host));
}

/** Splits the credentials off a proxy's URL. */
export function splitProxy(text: string): { address: string; username?: string; password?: string } {
  const url = new URL(text);
  const decode = (part: string): string | undefined => (part === "" ? undefined : unescape(part));
  return { address: `${url.protocol}//${url.host}`, username: decode(url.username), password: decode(url.password) };
}
