import { setMaxListeners } from "node:events";
import http from "node:http";
import https from "node:https";
import { checkServerIdentity } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { HttpsProxyAgent } from "https-proxy-agent";
import { SocksProxyAgent } from "socks-proxy-agent";
import { cached } from "../batch";
import { hostOf } from "./proxy";

export interface Tls {
  /** Replaces Node's own roots. */
  readonly ca?: string | Buffer;
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  readonly servername?: string;
  readonly rejectUnauthorized?: boolean;
  /** Lets `ca` hold an intermediate certificate without its root. */
  readonly allowPartialTrustChain?: boolean;
}

export interface Outgoing {
  readonly method: string;
  readonly headers: http.OutgoingHttpHeaders;
  readonly tls?: Tls;
}

/** Waiting for an open connection is faster than a new handshake. Watches may hold up to three of the sockets. */
const AGENT_OPTIONS = { keepAlive: true, maxSockets: 6 };

/** Starts requests, directly or through a proxy, and reuses connections. Idle connections never delay exit. */
export class ConnectionPool {
  private readonly agents = new Map<string, http.Agent>();
  private closing = new AbortController();

  /** Aborts when the connections that are open now are closed. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  start(url: URL, proxy: URL | undefined, { method, headers, tls }: Outgoing): http.ClientRequest {
    const secure = url.protocol === "https:";
    const options = { ...urlToHttpOptions(url), method, headers, ...tls };
    if (!proxy) return this.direct(options);

    if (!secure && proxy.protocol.startsWith("http")) {
      // Proxies often allow CONNECT only to port 443, so a plain HTTP request is forwarded without a tunnel.
      const { protocol, hostname, port, auth } = urlToHttpOptions(proxy);
      const login = auth ? { "proxy-authorization": `Basic ${Buffer.from(auth).toString("base64")}` } : {};
      const path = url.origin + url.pathname + url.search;
      const proxyHeaders = { ...headers, host: url.host, ...login };
      return this.direct({ ...options, protocol, hostname, port, path, headers: proxyHeaders });
    }

    return (secure ? https : http).request({
      ...options,
      agent: cached(this.agents, `${url.protocol} ${proxy.href}`, () => this.tunnel(proxy)),
      // In a tunnel to an IP address, Node would check the certificate against the proxy's name.
      checkServerIdentity: (_, certificate) => checkServerIdentity(tls?.servername ?? hostOf(url), certificate),
    });
  }

  /** Closes every connection, including those that wait for a proxy. Later requests open new connections. */
  close(): void {
    this.closing.abort();
    this.closing = new AbortController();
    for (const agent of this.agents.values()) agent.destroy();
    this.agents.clear();
  }

  private direct(options: https.RequestOptions): http.ClientRequest {
    const { Agent, request } = options.protocol === "https:" ? https : http;
    return request({
      ...options,
      agent: cached(this.agents, String(options.protocol), () => new Agent(AGENT_OPTIONS)),
    });
  }

  private tunnel(proxy: URL): http.Agent {
    const signal = this.closed;
    setMaxListeners(0, signal);
    if (proxy.protocol.startsWith("http")) return new HttpsProxyAgent(proxy, { ...AGENT_OPTIONS, signal });
    // Go lets the proxy resolve host names for both socks5 and socks5h. This agent does so only for socks5h.
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), AGENT_OPTIONS);
  }
}
